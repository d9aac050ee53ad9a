// Sums over the entries of every pair of a left and a right row.
#pragma once

#include <cstddef>

#include "crosspose/runtime/instruction_set.hpp"

namespace crosspose {

// What is summed over the entries a, b of two rows.
enum class Term {
  product,             // a b
  squared_difference,  // (a - b)^2
};

constexpr std::ptrdiff_t kTileRows = 4, kTileWidthMultiple = 32, kPanelRows = 6;
// A panel stays in the L1 cache, and its running sums are short enough to keep their digits.
template <class T>
constexpr std::ptrdiff_t kPanelDepth = 32 * sizeof(T);

template <class T>
struct Strided {
  T* data;
  std::ptrdiff_t rows, stride;
};

template <InstructionSet>
struct PairwiseKernels {
  using Index = std::ptrdiff_t;

  // Each row's sum of squares over `width` entries. Returns whether any entry is negative.
  template <class T>
  static bool square_rows(Strided<const T> rows, Index width, double* squares);
  // out = in * scale + shift, then `shift` up to `padded` entries.
  template <class T>
  static void pack(const T* in, Index count, Index padded, T scale, T shift, T* out);

  // Vectors run along the rows, which suits a few long ones. Adds to out[i * out_stride + j] the
  // sum of `term` over row i of `left` and row j of `right`, for i < left_rows and j < kTileRows.
  // Rows are contiguous, and `width` is a multiple of kTileWidthMultiple.
  template <class T>
  static void add_tiles(Term term, const T* left, Index left_rows, const T* right, Index width,
                        T* out, Index out_stride);
  // Vectors run across the right rows, which suits many left ones. Adds the same to `out` for all
  // right rows, each multiplied by its scale, and a `width` of at most kPanelDepth. `out` is padded
  // to a multiple of kPanelRows rows and of kTileWidthMultiple columns.
  template <class T>
  static void add_panels(Term term, Strided<const T> left, Strided<const T> right,
                         const T* right_scales, Index width, T* out, Index out_stride);

  // From sums to distances: 1 - sum within [0, 2], and factor * sqrt(sum).
  template <class T>
  static void complement(const T* sums, Index count, T* out);
  template <class T>
  static void root(const T* sums, Index count, T factor, T* out);
};

}  // namespace crosspose
