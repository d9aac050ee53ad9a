#pragma once

#include <cstdint>
#include <type_traits>

#include "crosspose/imaging/image.hpp"
#include "crosspose/runtime/instruction_set.hpp"

namespace crosspose {

// Kernels work in whole vectors: rows of values and of codes need this many spare bytes.
constexpr Index kRowSlack = 64;
constexpr Index kStripRows = 30;  // a 32-bit lane has a bit for each

// Responses that are zero on paper come out as rounding noise. These bounds, relative to the
// image's range, lie between that noise and the smallest real response of an 8-bit image.
constexpr double kLbpTie = 1e-12;
constexpr double kLpqTie = 3.9e-10;

// Rows of an image, and where their codes go. Doubles are scaled to lie in [0, 1]. The narrower
// types hold the levels of an 8-bit image, less a whole number in the middle of their range.
template <class Value>
struct Strip {
  using Code = std::conditional_t<sizeof(Value) == 2, std::int16_t, std::int32_t>;

  const Value* values;  // the top left of the first window
  Code* codes;
  Index stride;      // of both
  Index rows, cols;  // of the codes; at most kStripRows rows
  double span;       // from the image's least value to its greatest
};

// LPQ's mixing is all but a product of these plane rotations, by the window's symmetries.
constexpr int kLpqTurns = 7;
constexpr int kLpqPlanes[kLpqTurns][2] = {{0, 1}, {0, 2}, {2, 3}, {4, 7}, {5, 6}, {4, 5}, {6, 7}};

// Gives a multiple of each response, to within a known error, in under half the products.
struct LpqShortcut {
  float shears[kLpqTurns][2];  // each of a plane's two sums gains this multiple of the other
  int weights[8];    // 2 to the bit that each sum then stands for, with the sign of the multiple
  double errors[2];  // of the first four sums and the others, in float32, for pixels within 1
};

struct LpqFilters {
  int radius;
  const double *cosines, *sines;  // of 2 pi k / window, for k <= radius; sines[1] is scaled to 1
  // 8 x 4. Response j sets bits[j]. The first four mix a window's sums under the filters cos x,
  // cos y, cos x cos y and sin x sin y; the others sin x, sin y, cos x sin y and sin x cos y.
  const double* mixing;
  const int* bits;
  const LpqShortcut* shortcut;
};

constexpr int kMostLpqRadius = 127;
// The largest radii at which the narrow types serve. They give the same codes as doubles do.
constexpr int kNarrowLbpRadius = 2, kNarrowLpqRadius = 6;

template <InstructionSet>
struct CodeKernels {
  // out = (in - origin) * scale, for each row. The spare entries of `out` become 0.
  // For the narrow types, `scale` must be 1.
  template <class T, class Value>
  static void rescale(const T* in, Size size, Value origin, Value scale, Value* out, Index stride);
  static void lbp(const Strip<double>& strip, int radius);
  static void lbp(const Strip<std::int16_t>& strip, int radius);
  template <class Value>
  static void lpq(const Strip<Value>& strip, const LpqFilters& filters);
  // Moves each block's sums to `out`, scaled to add up to 1, or 0 if they are all 0.
  template <class Sum>
  static void take_shares(Sum* sums, Index blocks, int bins, float* out);
};

}  // namespace crosspose
