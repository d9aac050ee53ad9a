#pragma once

#include "crosspose/imaging/image.hpp"
#include "crosspose/runtime/instruction_set.hpp"

namespace crosspose {

// A triangle on the screen. Edge k faces corner k, and a[k] x + b[k] y + c[k] is positive on the
// triangle's side of it. No a[k] is 0. The fourth entries are 0.
struct alignas(32) ScreenTriangle {
  double a[4], b[4], c[4];
  double weights[4], depths[4];  // of the corners
  int index;
  int top, bottom;  // its rows, without `bottom`
};

template <InstructionSet>
struct RasterKernels {
  // Left edges own the pixels on them. The buffers are those of a Raster with `cols` columns.
  static void draw(const ScreenTriangle* triangles, int count, Index cols, float* depth,
                   int* triangle, float* barycentric);
};

}  // namespace crosspose
