#pragma once

#include <cstddef>
#include <cstdint>

#include "crosspose/runtime/instruction_set.hpp"

namespace crosspose {

constexpr std::ptrdiff_t kQuad = 4;  // channels that share a 32-bit lane
constexpr std::ptrdiff_t kCellMultiple = 16;
constexpr std::ptrdiff_t kPlaneGroup = 25;  // whose products are added in 16 bits

// A probe's samples as planes of one quad per cell, and where each finds its partner.
struct PatchProbe {
  const std::int8_t* planes;    // plane_count x cells x kQuad
  const std::int32_t* offsets;  // plane_count x shift_count, in bytes into the packed face
  const std::int16_t* bias;     // per group of planes and half quad: minus its product with zeros
  const float* units;           // per cell: what one step of its samples stands for
  const float* factors;         // per patch, at its top left cell
  std::ptrdiff_t plane_count, shift_count;
  std::ptrdiff_t cells;     // a multiple of kCellMultiple
  std::ptrdiff_t row_step;  // from a cell to the one below
};

template <InstructionSet>
struct PatchKernels {
  // The sum over the patches of factor * max over the shifts of (product / length).
  // `next` is as long as `face` with its lengths, and is fetched meanwhile.
  // `lengths` is shift_count x cells.
  // `scratch` holds (shift_count + 1) * cells + row_step + 1 finite values.
  static float score(const PatchProbe& probe, const std::uint8_t* face, const std::uint8_t* lengths,
                     const std::uint8_t* next, float* scratch);
};

}  // namespace crosspose
