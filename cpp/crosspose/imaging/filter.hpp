// Separable correlation: out(y, x) = sum of down[v] * across[u] * image(y + v - a, x + u - b),
// where a and b are half the kernels' lengths, rounded down.
#pragma once

#include <vector>

#include "crosspose/imaging/image.hpp"

namespace crosspose {

enum class Border {
  nearest,  // a a | a b
  reflect,  // b a | a b
};

// The position from 0 to length - 1 whose value is found at `position`.
Index inside(Index position, Index length, Border border);

// Cut off at ceil(3 * sigma) pixels, and adding up to 1.
template <class T>
std::vector<T> gaussian_kernel(double sigma);

// T is float or double. `out` has the size of `images` and does not overlap them.
template <class T>
void separable_filter(Stack<const T> images, const std::vector<T>& down,
                      const std::vector<T>& across, Border border, T* out);

}  // namespace crosspose
