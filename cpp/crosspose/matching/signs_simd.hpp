#pragma once

#include <cstddef>
#include <cstdint>

#include "crosspose/runtime/instruction_set.hpp"

namespace crosspose {

constexpr std::ptrdiff_t kSignBatch = 64;   // codes scored at once
constexpr std::ptrdiff_t kSignShifts = 5;   // that share each load of a code
constexpr std::ptrdiff_t kTableBytes = 16;  // one for each pattern of four signs

// For each pixel of a probe, its product with every pattern of signs, from 0 to 255 / cell^2.
struct SignProbe {
  const std::uint8_t* tables;   // of the pixel that meets a code's first when nothing is shifted
  const std::int32_t* offsets;  // per shift, in bytes into the tables
  const bool* needed;           // per cell: whether a patch with a factor covers it
  const float* factors;         // per patch
  std::ptrdiff_t shift_count;   // a multiple of kSignShifts
  std::ptrdiff_t row_step;      // bytes between the tables for two rows of a code
  std::ptrdiff_t cell, cell_rows, cell_cols;
  std::ptrdiff_t code_size;  // at least 16
};

template <InstructionSet>
struct SignKernels {
  // For kSignBatch codes, the sum over the patches of factor * max over the shifts of the mean of
  // its four cells' products. `codes` also points to the next batch, which is fetched meanwhile.
  // `scratch` holds kSignBatch * (code_size + 2 * cell_cols * shift_count) bytes.
  static void score(const SignProbe& probe, const std::uint8_t* const* codes, std::uint8_t* scratch,
                    float* out);
};

}  // namespace crosspose
