#pragma once

#include "crosspose/imaging/image.hpp"
#include "crosspose/runtime/instruction_set.hpp"
#include "crosspose/runtime/range_simd.hpp"

namespace crosspose {

// Loops over `count` pixels. `out` may be one of the inputs.
template <InstructionSet>
struct PixelKernels {
  // (in - low) / (high - low), limited to [0, 1].
  template <class In>
  static void unit(const In* in, Index count, Range range, double* out);
  // ceil(255 * unit - slack).
  template <class In, class Out>
  static void levels(const In* in, Index count, Range range, double slack, Out* out);
  // The next four are within 1e-12 of the exact values.
  static void log(const double* in, Index count, double* out);
  static void power_of_size(const double* in, Index count, double exponent, double* out);
  static void tanh(const double* in, Index count, double gain, double* out);
  static void atan2(const double* y, const double* x, Index count, double* out);
  // For each x, the weighted mean of those taps[k][x] that are at or above their plain mean.
  // Each tap is read up to 7 values past `count`.
  static void upper_mean(const double* const* taps, const double* weights, Index tap_count,
                         Index count, double* out);
};

}  // namespace crosspose
