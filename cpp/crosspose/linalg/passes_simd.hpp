// Passes over a table of rows that BLAS has no single call for.
#pragma once

#include <cstddef>

#include "crosspose/runtime/instruction_set.hpp"

namespace crosspose::linalg {

template <InstructionSet>
struct PassKernels {
  using Size = std::ptrdiff_t;

  // Adds each column's (x - origin) to `sums` and the squares of that to `squares`.
  template <class T>
  static void add_moments(const T* table, Size rows, Size columns, const double* origin,
                          double* sums, double* squares);

  // out = ((row - origin) - shift) * gain, for each row. Those of `out` are `stride` apart.
  template <class T>
  static void centre(const T* table, Size rows, Size columns, const double* origin,
                     const double* shift, const double* gain, double* out, Size stride);

  // sums[j * stride + i] += the product of columns i and j, for j < leading and i >= j. Entries
  // near those change too. `stride` is a multiple of kPadding, and so is the height of `sums`.
  static constexpr Size kPadding = 8;
  static void add_column_products(const double* table, Size rows, Size columns, Size stride,
                                  Size leading, double* sums);

  // x -= factor v (v'x), where v is a 1 followed by the `length` entries of `tail`.
  // Meanwhile as many entries from `upcoming` on are fetched into the cache.
  static void reflect(const double* tail, Size length, double factor, double* x,
                      const double* upcoming);

  // scores = X direction and image += X' scores, reading X from memory once.
  static void score_and_return(const double* table, Size rows, Size columns,
                               const double* direction, double* scores, double* image);
};

}  // namespace crosspose::linalg
