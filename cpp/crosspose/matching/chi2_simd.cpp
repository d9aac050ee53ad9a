#include "crosspose/matching/chi2_simd.hpp"

#include "crosspose/matching/pairwise_simd.hpp"
#include "crosspose/runtime/vector.hpp"

namespace crosspose {
namespace {

using Index = std::ptrdiff_t;

constexpr int kLargestCancellation = 8;

// Four reciprocals are multiplied, so a bin under this counts as this.
template <class T>
constexpr T kLeastBin = sizeof(T) == 4 ? 0x1p-30 : 0x1p-250;
// In a sum above this, the error from that is under a rounding error.
template <class T>
constexpr T kLeastSum = kLeastBin<T> * (sizeof(T) == 4 ? 0x1p36 : 0x1p65);

// Two bins share one division: x^2 / u + y^2 / v.
template <class T>
inline T from_differences(const T* a, const T* b, Index width) {
  constexpr int kStep = kLanes<T>;
  Vector<T> sums[2] = {};
  for (Index first = 0; first < width; first += 4 * kStep) {
    for (int half = 0; half < 2; ++half) {
      const Index k = first + 2 * half * kStep, next = k + kStep;
      const Vector<T> x = load(a + k) - load(b + k), y = load(a + next) - load(b + next);
      const Vector<T> u = load(a + k) + load(b + k), v = load(a + next) + load(b + next);
      sums[half] += (x * x * v + y * y * u) / (u * v);
    }
  }
  return sum_lanes<T>(sums[0] + sums[1]);
}

// The sums of 1 / (1 / a + 1 / b). Four bins share one division.
template <class T>
inline void harmonic_sums(const Chi2Row<T>& left, const Chi2Row<T>* right, Index width, T* out) {
  constexpr int kStep = kLanes<T>;
  Vector<T> sums[kTileRows] = {};
  for (Index k = 0; k < width; k += 4 * kStep) {
#pragma GCC unroll 4
    for (int j = 0; j < kTileRows; ++j) {
      const T *a = left.reciprocals + k, *b = right[j].reciprocals + k;
      const auto both = [&](int part) { return load(a + part * kStep) + load(b + part * kStep); };
      const Vector<T> u = both(0), v = both(1), w = both(2), z = both(3), uv = u * v, wz = w * z;
      sums[j] += ((u + v) * wz + (w + z) * uv) / (uv * wz);
    }
  }
#pragma GCC unroll 4
  for (int j = 0; j < kTileRows; ++j) out[j] = sum_lanes<T>(sums[j]);
}

}  // namespace

template <InstructionSet Set>
template <class T>
void Chi2Kernels<Set>::invert(Chi2Row<T>& row, Index width) {
  constexpr int kStep = kLanes<T>;
  const T* bins = row.bins;
  T* reciprocals = row.reciprocals;
  Vector<T> masses[4] = {};
  for (Index first = 0; first < width; first += 4 * kStep) {
    for (int part = 0; part < 4; ++part) {
      const Vector<T> values = load(bins + first + part * kStep);
      masses[part] += values;
      store(reciprocals + first + part * kStep, 1 / larger(values, Vector<T>{} + kLeastBin<T>));
    }
  }
  row.earlier_mass += row.mass;
  row.mass = sum_lanes<T>((masses[0] + masses[1]) + (masses[2] + masses[3]));
}

template <InstructionSet Set>
template <class T>
void Chi2Kernels<Set>::add_tiles(const Chi2Row<T>* left, Index left_rows, const Chi2Row<T>* right,
                                 Index width, bool inverted, T* out, Index out_stride) {
  for (Index i = 0; i < left_rows; ++i, out += out_stride) {
    const Chi2Row<T>& a = left[i];
    // Rows that have been similar so far are not worth the attempt.
    bool distant[kTileRows], any = false;
    for (int j = 0; j < kTileRows; ++j) {
      const T earlier = a.earlier_mass + right[j].earlier_mass;
      any |= distant[j] = inverted && kLargestCancellation * out[j] >= earlier;
    }
    T harmonic[kTileRows] = {};
    if (any) harmonic_sums(a, right, width, harmonic);
    for (int j = 0; j < kTileRows; ++j) {
      const T mass = a.mass + right[j].mass, sum = mass - 4 * harmonic[j];
      const bool sound = distant[j] && kLargestCancellation * sum > mass && sum > kLeastSum<T>;
      out[j] += sound ? sum : from_differences(a.bins, right[j].bins, width);
    }
  }
}

using Kernels = Chi2Kernels<kCompiledFor>;
template void Kernels::invert(Chi2Row<float>&, Index);
template void Kernels::invert(Chi2Row<double>&, Index);
template void Kernels::add_tiles(const Chi2Row<float>*, Index, const Chi2Row<float>*, Index, bool,
                                 float*, Index);
template void Kernels::add_tiles(const Chi2Row<double>*, Index, const Chi2Row<double>*, Index, bool,
                                 double*, Index);

}  // namespace crosspose
