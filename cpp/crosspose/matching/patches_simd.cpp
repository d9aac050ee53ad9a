#include "crosspose/matching/patches_simd.hpp"

#include "crosspose/runtime/vector.hpp"

#ifdef __AVX2__
#include <immintrin.h>  // always inlined, so no copy can leak into the baseline
#endif

namespace crosspose {
namespace {

using Index = std::ptrdiff_t;
using Floats = Vector<float>;
using Ints = Vector<std::int32_t>;
constexpr int kStep = kLanes<float>;
constexpr int kShiftGroup = 7;  // that share each load of the probe

using Pairs = Vector<std::uint16_t>;  // unsigned, since sums wrap around on their way

// The dot product of each half of a quad.
inline Pairs pair_products(Vector<std::uint8_t> face, Vector<std::int8_t> probe) {
#if defined(__AVX512BW__)
  return Pairs(_mm512_maddubs_epi16(__m512i(face), __m512i(probe)));
#elif defined(__AVX2__)
  return Pairs(_mm256_maddubs_epi16(__m256i(face), __m256i(probe)));
#else
  using Shorts = Vector<std::int16_t>;
  const Pairs low = Pairs(Shorts(Pairs(probe) << 8) >> 8), high = Pairs(Shorts(probe) >> 8);
  return (Pairs(face) & 255) * low + (Pairs(face) >> 8) * high;
#endif
}

inline Ints sum_halves(Pairs pairs) {
  return (Ints(Vector<std::uint32_t>(pairs) << 16) >> 16) + (Ints(pairs) >> 16);
}

// The products of one vector of cells under `Count` shifts.
template <int Count>
inline void multiply(const PatchProbe& probe, const std::uint8_t* face, Index cell, Index shift,
                     float* products) {
  const std::int8_t* planes = probe.planes + cell * kQuad;
  const std::int32_t* offsets = probe.offsets + shift;
  const std::int16_t* bias = probe.bias + 2 * cell;
  face += cell * kQuad;
  for (Index first = 0; first < probe.plane_count; first += kPlaneGroup, bias += 2 * probe.cells) {
    Pairs sums[Count];
    for (int s = 0; s < Count; ++s) sums[s] = Pairs(load(bias));
    for (Index left = smaller(kPlaneGroup, probe.plane_count - first); left > 0; --left) {
      const Vector<std::int8_t> own = load(planes);
      for (int s = 0; s < Count; ++s) sums[s] += pair_products(load(face + offsets[s]), own);
      planes += probe.cells * kQuad, offsets += probe.shift_count;
    }
    for (int s = 0; s < Count; ++s) {
      float* out = products + (shift + s) * probe.cells + cell;
      const Floats sum = __builtin_convertvector(sum_halves(sums[s]), Floats);
      store(out, sum * load(probe.units + cell) + (first ? load(out) : Floats{}));
    }
  }
}

}  // namespace

template <InstructionSet Set>
float PatchKernels<Set>::score(const PatchProbe& given, const std::uint8_t* face,
                               const std::uint8_t* lengths, const std::uint8_t* next,
                               float* scratch) {
  const PatchProbe probe = given;
  float* __restrict best = scratch, * __restrict products = scratch + probe.cells;
  const Index size = lengths - face + probe.shift_count * probe.cells;
  const Index lines_per_group =
      size / 64 * kStep * kShiftGroup / (probe.cells * probe.shift_count) + 1;
  // A few cells at a time under all shifts, which keeps their samples in the nearest cache.
  for (Index cell = 0, at = 0; cell < probe.cells; cell += kStep) {
    Index shift = 0;
    for (; shift + kShiftGroup <= probe.shift_count; shift += kShiftGroup) {
      for (Index line = 0; line < lines_per_group && at < size; ++line, at += 64) {
        __builtin_prefetch(next + at, 0, 2);
      }
      multiply<kShiftGroup>(probe, face, cell, shift, products);
    }
    for (; shift < probe.shift_count; ++shift) multiply<1>(probe, face, cell, shift, products);
  }
  for (Index cell = 0; cell < probe.cells; ++cell) best[cell] = -1e30f;
  for (Index shift = 0; shift < probe.shift_count; ++shift) {
    const float *above = products + shift * probe.cells, *below = above + probe.row_step;
    const std::uint8_t* __restrict length = lengths + shift * probe.cells;
    for (Index cell = 0; cell < probe.cells; ++cell) {
      const float product = above[cell] + above[cell + 1] + below[cell] + below[cell + 1];
      best[cell] = larger(product / float(length[cell] + 1), best[cell]);
    }
  }
  Floats total{};
  for (Index cell = 0; cell < probe.cells; cell += kStep) {
    total += load(best + cell) * load(probe.factors + cell);
  }
  return sum_lanes<float>(total);
}

template struct PatchKernels<kCompiledFor>;

}  // namespace crosspose
