#pragma once

#include <cstddef>

#include "crosspose/runtime/instruction_set.hpp"

namespace crosspose {

template <InstructionSet>
struct ScanKernels {
  // out[i] is the inner product of `query` and the `width` values from rows + i * stride on.
  // It does not depend on the row's position, so equal rows tie.
  static void inner_products(const float* query, std::ptrdiff_t width, const float* rows,
                             std::ptrdiff_t stride, std::ptrdiff_t count, float* out);
};

}  // namespace crosspose
