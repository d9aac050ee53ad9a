// The sum of (a - b)^2 / (a + b), one chunk of the bins at a time.
//
// That is also a + b - 4 / (1 / a + 1 / b), which takes half the time from stored reciprocals but
// cancels on similar rows. A pair uses it only for the chunks in which it loses under three bits.
#pragma once

#include <cstddef>

#include "crosspose/runtime/instruction_set.hpp"

namespace crosspose {

constexpr std::ptrdiff_t kChi2WidthMultiple = 64;

// Bins are positive and under 2^21, and a product of two is a normal number.
template <class T>
struct Chi2Row {
  T *bins, *reciprocals;
  T mass = 0, earlier_mass = 0;  // the sums of this chunk's bins and of those before it
};

template <InstructionSet>
struct Chi2Kernels {
  using Index = std::ptrdiff_t;

  // Brings the reciprocals and masses up to date with a new chunk of bins.
  template <class T>
  static void invert(Chi2Row<T>& row, Index width);
  // Adds to out[i * out_stride + j] the sum for left[i] and right[j], for j < kTileRows. `out`
  // holds the earlier chunks' sums. Without `inverted`, only the rows' bins are read.
  template <class T>
  static void add_tiles(const Chi2Row<T>* left, Index left_rows, const Chi2Row<T>* right,
                        Index width, bool inverted, T* out, Index out_stride);
};

}  // namespace crosspose
