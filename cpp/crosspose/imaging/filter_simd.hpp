#pragma once

#include "crosspose/imaging/image.hpp"
#include "crosspose/runtime/instruction_set.hpp"

namespace crosspose {

template <InstructionSet>
struct FilterKernels {
  // out[x] = sum over k < taps of kernel[k] * lines[k][x], for x < width.
  template <class T>
  static void combine(const T* const* lines, const T* kernel, Index taps, Index width, T* out);
};

}  // namespace crosspose
