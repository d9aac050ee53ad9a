#include "crosspose/scoring/scan_simd.hpp"

#include "crosspose/runtime/vector.hpp"

namespace crosspose {
namespace {

using Index = std::ptrdiff_t;
constexpr Index kStep = kLanes<float>;
constexpr int kSums = 4;        // in flight, to hide the latency of an addition
constexpr Index kAhead = 1024;  // values; the hardware's own prefetcher stops at each page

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

template struct ScanKernels<kCompiledFor>;

}  // namespace crosspose
