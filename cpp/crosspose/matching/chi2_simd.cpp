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
template <class V>
inline V two_terms(V a, V b, V next_a, V next_b) {
  const V x = a - b, y = next_a - next_b, u = a + b, v = next_a + next_b;
  return (x * x * v + y * y * u) / (u * v);
}

template <int Rows, class T>
inline void add_differences(const T* a, const Chi2Row<T>* gallery, Index width, T* out) {
  constexpr int kStep = kLanes<T>;
  Vector<T> sums[Rows] = {};
  for (Index k = 0, next = kStep; k < width; k += 2 * kStep, next += 2 * kStep) {
#pragma GCC unroll 4
    for (int j = 0; j < Rows; ++j) {
      const T* b = gallery[j].bins;
      sums[j] += two_terms(load(a + k), load(b + k), load(a + next), load(b + next));
    }
  }
  for (int j = 0; j < Rows; ++j) out[j] += sum_lanes<T>(sums[j]);
}

// A gallery row for each lane of two vectors.
template <class T>
struct Panel {
  Vector<T> halves[2];
};

template <class T, class Value>
inline Panel<T> panel_of(const Chi2Row<T>* rows, Value value) {
  return {from_lanes<T>([&](int lane) { return value(rows[lane]); }),
          from_lanes<T>([&](int lane) { return value(rows[kLanes<T> + lane]); })};
}

// The two sides of the subtraction are added up in doubles, since it magnifies their errors.
template <class T>
using WidePanel = double[2 * kLanes<T>];

// Adds 1 / (1 / a + 1 / b) over a probe's filled bins in one segment. Four share one division.
template <class T>
inline void add_harmonic(const Chi2Row<T>& probe, int segment, const Panel<T>* gallery,
                         WidePanel<T>& total) {
  constexpr int kRun = 64;
  for (int k = segment ? probe.ends[segment - 1] : 0; k < probe.ends[segment];) {
    Vector<T> sums[2] = {};
    for (const int end = smaller(k + kRun, probe.ends[segment]); k < end; k += 4) {
      for (int half = 0; half < 2; ++half) {
        const auto both = [&](int n) {
          return probe.reciprocals[k + n] + gallery[probe.places[k + n]].halves[half];
        };
        const Vector<T> u = both(0), v = both(1), w = both(2), z = both(3), uv = u * v, wz = w * z;
        sums[half] += ((u + v) * wz + (w + z) * uv) / (uv * wz);
      }
    }
    T parts[2 * kLanes<T>];
    store(parts, sums[0]), store(parts + kLanes<T>, sums[1]);
    for (int j = 0; j < 2 * kLanes<T>; j += kLanes<double>) {
      store(total + j, load(total + j) + load_as<double>(parts + j));
    }
  }
}

template <class T>
void add_panel(const Chi2Row<T>* probes, Index probe_count, const Chi2Row<T>* gallery, Index width,
               T* out, Index out_stride) {
  constexpr int kStep = kLanes<T>;
  WidePanel<T> masses;
  for (int j = 0; j < 2 * kStep; ++j) masses[j] = gallery[j].mass;
  const Panel<T> earlier = panel_of(gallery, [](auto& row) { return row.earlier_mass; });
  // Rows that have been similar so far are not worth the attempt.
  const auto distant = [&](Index i, int half) {
    return T(kLargestCancellation) * load(out + i * out_stride + half * kStep) >=
           T(probes[i].earlier_mass) + earlier.halves[half];
  };
  const auto count = [](auto first, auto second) {
    return -sum_lanes<decltype(first[0] + 0)>(first + second);
  };
  Index hopeful[kChi2MostProbes], hopes = 0;
  WidePanel<T> harmonic[kChi2MostProbes];
  Panel<T> reciprocals[kSegmentBins];
  for (Index i = 0; i < probe_count; ++i) {
    for (double& sum : harmonic[i]) sum = 0;
    if (count(distant(i, 0), distant(i, 1))) hopeful[hopes++] = i;
  }
  for (int segment = 0, first = 0; hopes && first < width; ++segment, first += kSegmentBins) {
    for (int k = 0; k < smaller<Index>(kSegmentBins, width - first); ++k) {
      reciprocals[k] = panel_of(gallery, [&](auto& row) { return row.reciprocals[first + k]; });
    }
    for (Index n = 0; n < hopes; ++n) {
      add_harmonic(probes[hopeful[n]], segment, reciprocals, harmonic[hopeful[n]]);
    }
  }
  const Panel<T> rough_masses = panel_of(gallery, [](auto& row) { return row.mass; });
  for (Index i = 0; i < probe_count; ++i) {
    T sums[2 * kStep];
    for (int j = 0; j < 2 * kStep; j += kLanes<double>) {
      const auto sum = probes[i].mass + load(masses + j) - 4 * load(harmonic[i] + j);
      store(sums + j, __builtin_convertvector(sum, Vector<T, kLanes<double>>));
    }
    for (int half = 0; half < 2; ++half) {
      T* target = out + i * out_stride + half * kStep;
      const Vector<T> mass = T(probes[i].mass) + rough_masses.halves[half];
      const Vector<T> sum = load(sums + half * kStep);
      const auto sound =
          distant(i, half) & (T(kLargestCancellation) * sum > mass) & (sum > kLeastSum<T>);
      store(target, load(target) + (sound ? sum : Vector<T>{}));
      if (count(sound, sound) == 2 * kStep) continue;
      for (int lane = 0; lane < kStep; ++lane) {
        if (sound[lane]) continue;
        add_differences<1>(probes[i].bins, gallery + half * kStep + lane, width, target + lane);
      }
    }
  }
}

}  // namespace

template <InstructionSet Set>
template <class T>
void Chi2Kernels<Set>::invert(Chi2Row<T>& row, Index width, bool is_probe) {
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
  row.mass = 0;
  for (int lane = 0; lane < kStep; ++lane) {
    row.mass +=
        (double(masses[0][lane]) + masses[1][lane]) + (double(masses[2][lane]) + masses[3][lane]);
  }
  if (!is_probe) return;

  unsigned char* places = row.places;
  int listed = 0;
  for (int segment = 0, first = 0; first < width; ++segment, first += kSegmentBins) {
    const int start = listed, length = smaller<Index>(kSegmentBins, width - first);
    for (int k = 0; k < length; ++k) {
      places[listed] = k;
      listed += bins[first + k] > kLeastBin<T>;
    }
    for (int n = start; n < listed; ++n) reciprocals[n] = reciprocals[first + places[n]];
    for (; listed % 4; ++listed) places[listed] = 0, reciprocals[listed] = 1 / kLeastBin<T>;
    row.ends[segment] = listed;
  }
}

template <InstructionSet Set>
template <class T>
void Chi2Kernels<Set>::add_plainly(const Chi2Row<T>* probes, Index probe_count,
                                   const Chi2Row<T>* gallery, Index width, T* out,
                                   Index out_stride) {
  for (Index i = 0; i < probe_count; ++i, out += out_stride) {
    add_differences<kTileRows>(probes[i].bins, gallery, width, out);
  }
}

template <InstructionSet Set>
template <class T>
void Chi2Kernels<Set>::add_inverted(const Chi2Row<T>* probes, Index probe_count,
                                    const Chi2Row<T>* gallery, Index width, T* out,
                                    Index out_stride) {
  for (int j = 0; j < kChi2TileRows; j += 2 * kLanes<T>) {
    add_panel(probes, probe_count, gallery + j, width, out + j, out_stride);
  }
}

template <InstructionSet Set>
template <class T>
bool Chi2Kernels<Set>::add_unpacked(const T* probe, const T* const* gallery, Index length, T scale,
                                    T shift, T* out) {
  constexpr int kStep = kLanes<T>;
  constexpr Index kChunk = kChunkBytes / sizeof(T);
  Vector<T> low{}, high{};
  for (Index first = 0; first < length; first += kChunk) {
    Vector<T> sums[kTileRows] = {};
    const auto add = [&](auto read) {
      const Vector<T> a = read(probe, 0) * scale + shift,
                      next_a = read(probe, kStep) * scale + shift;
#pragma GCC unroll 4
      for (int j = 0; j < kTileRows; ++j) {
        const Vector<T> b = read(gallery[j], 0), next_b = read(gallery[j], kStep);
        low = smaller(low, smaller(b, next_b)), high = larger(high, larger(b, next_b));
        sums[j] += two_terms(a, b * scale + shift, next_a, next_b * scale + shift);
      }
    };
    const Index end = smaller(first + kChunk, length);
    Index k = first;
    for (; k + 2 * kStep <= end; k += 2 * kStep) {
      add([&](const T* row, int at) { return load(row + k + at); });
    }
    if (k < end) {
      add([&](const T* row, int at) {
        return from_lanes<T>(
            [&](int lane) { return k + at + lane < end ? row[k + at + lane] : 0; });
      });
    }
    for (int j = 0; j < kTileRows; ++j) out[j] += sum_lanes<T>(sums[j]);
  }
  bool sound = true;
  for (int lane = 0; lane < kStep; ++lane) sound &= low[lane] >= 0 && high[lane] * scale < 0x1p30;
  for (int j = 0; j < kTileRows; ++j) sound &= !__builtin_isnan(out[j]);
  return sound;
}

#define INSTANTIATE(T)                                                                        \
  template bool Kernels::add_unpacked(const T*, const T* const*, Index, T, T, T*);            \
  template void Kernels::invert(Chi2Row<T>&, Index, bool);                                    \
  template void Kernels::add_plainly(const Chi2Row<T>*, Index, const Chi2Row<T>*, Index, T*,  \
                                     Index);                                                  \
  template void Kernels::add_inverted(const Chi2Row<T>*, Index, const Chi2Row<T>*, Index, T*, \
                                      Index);

using Kernels = Chi2Kernels<kCompiledFor>;
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace crosspose
