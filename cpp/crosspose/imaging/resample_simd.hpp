#pragma once

#include <cstdint>

#include "crosspose/imaging/image.hpp"
#include "crosspose/runtime/instruction_set.hpp"

namespace crosspose {

// A sample along one axis: the pixel before it, and the shares of that and the next one.
struct Tap {
  Index before;
  float shares[2];
};

template <InstructionSet>
struct ResampleKernels {
  // Adds bilinear samples of an RGB image along a line to `sums`: `count` reds, then as many greens
  // and blues. Sample i is at start + i * step. `count` is a multiple of 16, and the image has at
  // least 2 x 2 and under 2^29 pixels. Past the edge, the edge repeats.
  static void add_line(Image<const std::uint8_t> image, const float start[2], const float step[2],
                       Index count, float* sums);
  // `count` RGB pixels from `share` times such sums, whose colours lie `plane` apart.
  static void write_means(const float* sums, float share, Index plane, Index count,
                          std::uint8_t* out);
  // One RGB row from `bytes` of rows that lie `stride` apart, with 1 or 2 taps a pixel each way.
  // `line` holds bytes + 1 values.
  static void resize_row(const std::uint8_t* source, Index stride, Index bytes, const Tap* down,
                         const Tap* across, int samples, Index cols, float* line,
                         std::uint8_t* out);
  static void grey(const std::uint8_t* rgb, Index count, const float weights[3], float* out);
  // One row of 2 x 2 means from two rows of RGB pixels.
  static void halve_row(const std::uint8_t* upper, const std::uint8_t* lower, Index cols,
                        std::uint8_t* out);
};

}  // namespace crosspose
