#include "crosspose/imaging/filter_simd.hpp"

#include "crosspose/runtime/vector.hpp"

namespace crosspose {
namespace {

template <int Vectors, class T>
void combine_vectors(const T* const* lines, const T* kernel, Index taps, Index width, T* out) {
  constexpr Index kStep = Vectors * kLanes<T>;
  for (Index next = 0; next < width; next += kStep) {
    const Index x = smaller(next, width - kStep);  // the last step overlaps the one before
    Vector<T> sums[Vectors] = {};
    for (Index k = 0; k < taps; ++k) {
      for (int v = 0; v < Vectors; ++v) sums[v] += kernel[k] * load(lines[k] + x + v * kLanes<T>);
    }
    for (int v = 0; v < Vectors; ++v) store(out + x + v * kLanes<T>, sums[v]);
  }
}

}  // namespace

template <InstructionSet Set>
template <class T>
void FilterKernels<Set>::combine(const T* const* lines, const T* kernel, Index taps, Index width,
                                 T* out) {
  if (width >= 8 * kLanes<T>) return combine_vectors<8>(lines, kernel, taps, width, out);
  if (width >= 4 * kLanes<T>) return combine_vectors<4>(lines, kernel, taps, width, out);
  if (width >= kLanes<T>) return combine_vectors<1>(lines, kernel, taps, width, out);
  for (Index x = 0; x < width; ++x) {
    T sum = 0;
    for (Index k = 0; k < taps; ++k) sum += kernel[k] * lines[k][x];
    out[x] = sum;
  }
}

using Kernels = FilterKernels<kCompiledFor>;
template void Kernels::combine(const float* const*, const float*, Index, Index, float*);
template void Kernels::combine(const double* const*, const double*, Index, Index, double*);

}  // namespace crosspose
