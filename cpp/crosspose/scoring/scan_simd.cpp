#include "crosspose/scoring/scan_simd.hpp"

#include "crosspose/runtime/vector.hpp"

#ifdef __AVX2__
#include <immintrin.h>  // always inlined, so no copy can leak into the baseline
#endif

namespace crosspose {
namespace {

using Index = std::ptrdiff_t;
constexpr Index kStep = kLanes<float>;
constexpr int kSums = 4;        // in flight, to hide the latency of an addition
constexpr Index kAhead = 1024;  // values; the hardware's own prefetcher stops at each page

// The inner product of `width` codes with the query. Memory is the limit, so AVX-512 would not
// gain.
inline std::int32_t code_product(const std::int16_t* query, const std::int8_t* row, Index width) {
#ifdef __AVX2__
  Vector<std::int32_t, 8> sums = {};
  for (Index j = 0; j < width; j += kCodeGroup) {
    const __m256i codes = _mm256_cvtepi8_epi16(__m128i(load<std::int8_t, kCodeGroup>(row + j)));
    const __m256i weights = __m256i(load<std::int16_t, kCodeGroup>(query + j));
    sums += Vector<std::int32_t, 8>(_mm256_madd_epi16(codes, weights));
  }
  return sum_lanes<std::int32_t, 8>(sums);
#else
  std::int32_t sum = 0;
  for (Index j = 0; j < width; ++j) sum += query[j] * std::int16_t(row[j]);
  return sum;
#endif
}

}  // namespace

template <InstructionSet Set>
void ScanKernels<Set>::inner_products(const float* query, Index width, const float* rows,
                                      Index stride, Index count, float* out) {
  for (Index i = 0; i < count; ++i) {
    const float* row = rows + i * stride;
    const Index ahead = (count - 1 - i) * stride >= kAhead ? kAhead : 0;
    Vector<float> sums[kSums] = {};
    Index j = 0;
    for (; j + kSums * kStep <= width; j += kSums * kStep) {
      for (int line = 0; line < kSums * kStep; line += 16)
        __builtin_prefetch(row + j + line + ahead);
      for (int s = 0; s < kSums; ++s) {
        sums[s] += load(row + j + s * kStep) * load(query + j + s * kStep);
      }
    }
    for (; j + kStep <= width; j += kStep) sums[0] += load(row + j) * load(query + j);
    float sum = sum_lanes<float>((sums[0] + sums[1]) + (sums[2] + sums[3]));
    for (; j < width; ++j) sum += row[j] * query[j];
    out[i] = sum;
  }
}

template <InstructionSet Set>
void ScanKernels<Set>::code_products(const std::int16_t* query, float unit, Index width,
                                     const std::int8_t* rows, Index stride, Index count,
                                     float* out) {
  constexpr Index kBytesAhead = kAhead * sizeof(float);
  for (Index i = 0; i < count; ++i) {
    const std::int8_t* row = rows + i * stride;
    if ((count - 1 - i) * stride >= kBytesAhead) {
      for (Index line = 0; line < width; line += 64) __builtin_prefetch(row + line + kBytesAhead);
    }
    float step;
    __builtin_memcpy(&step, row + width - sizeof step, sizeof step);
    out[i] = float(code_product(query, row, width)) * (unit * step);
  }
}

template struct ScanKernels<kCompiledFor>;

}  // namespace crosspose
