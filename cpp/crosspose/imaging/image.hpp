// Views of row-major pixels that the caller owns. Pixel centres are at whole coordinates.
#pragma once

#include <cstddef>

namespace crosspose {

using Index = std::ptrdiff_t;

struct Size {
  Index rows, cols;
};

// One image whose channels are interleaved.
template <class T>
struct Image {
  T* data;
  Index rows, cols, channels;
};

// Grey images of one size, one after another.
template <class T>
struct Stack {
  T* data;
  Index count, rows, cols;
};

}  // namespace crosspose
