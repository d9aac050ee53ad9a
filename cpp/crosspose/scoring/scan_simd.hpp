#pragma once

#include <cstddef>
#include <cstdint>

#include "crosspose/runtime/instruction_set.hpp"

namespace crosspose {

constexpr std::ptrdiff_t kCodeGroup = 16;

template <InstructionSet>
struct ScanKernels {
  // out[i] is the inner product of `query` and the `width` values from rows + i * stride on.
  // It does not depend on the row's position, so equal rows tie.
  static void inner_products(const float* query, std::ptrdiff_t width, const float* rows,
                             std::ptrdiff_t stride, std::ptrdiff_t count, float* out);

  // The same for rows of `width` codes, a multiple of kCodeGroup. Each product is multiplied by
  // `unit`, and by the float in the row's last four bytes, where the query must be 0.
  static void code_products(const std::int16_t* query, float unit, std::ptrdiff_t width,
                            const std::int8_t* rows, std::ptrdiff_t stride, std::ptrdiff_t count,
                            float* out);
};

}  // namespace crosspose
