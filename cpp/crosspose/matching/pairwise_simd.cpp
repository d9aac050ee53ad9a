#include "crosspose/matching/pairwise_simd.hpp"

#include "crosspose/runtime/vector.hpp"

namespace crosspose {
namespace {

using Index = std::ptrdiff_t;

// AVX-512 has 32 vector registers, the others 16.
constexpr int kLeftRows = kCompiledFor == InstructionSet::avx512 ? 4 : 3;

template <Term kTerm, class A, class B>
inline B term_of(A a, B b) {
  return kTerm == Term::product ? a * b : (b - a) * (b - a);
}

template <Term kTerm, int LeftRows, class T>
inline void add_tile(const T* left, const T* right, Index width, T* out, Index out_stride) {
  Vector<T> sums[LeftRows][kTileRows] = {};
  for (Index k = 0; k < width; k += kLanes<T>) {
#pragma GCC unroll 4
    for (int j = 0; j < kTileRows; ++j) {
#pragma GCC unroll 4
      for (int i = 0; i < LeftRows; ++i) {
        sums[i][j] += term_of<kTerm>(load(left + i * width + k), load(right + j * width + k));
      }
    }
  }
#pragma GCC unroll 4
  for (int i = 0; i < LeftRows; ++i) {
#pragma GCC unroll 4
    for (int j = 0; j < kTileRows; ++j) out[i * out_stride + j] += sum_lanes<T>(sums[i][j]);
  }
}

template <Term kTerm, class T>
void add_column(const T* left, Index left_rows, const T* right, Index width, T* out, Index stride) {
  Index i = 0;
  for (; i + kLeftRows <= left_rows; i += kLeftRows) {
    add_tile<kTerm, kLeftRows>(left + i * width, right, width, out + i * stride, stride);
  }
  for (; i < left_rows; ++i) {
    add_tile<kTerm, 1>(left + i * width, right, width, out + i * stride, stride);
  }
}

// Puts a right row in each lane, from row `first` on. The last row fills the spare lanes.
template <int Vectors, class T>
void transpose(Strided<const T> right, const T* scales, Index first, Index width,
               Vector<T> (*panel)[Vectors]) {
  for (int v = 0; v < Vectors; ++v) {
    const T* rows[kLanes<T>];
    Vector<T> gains;
    for (int lane = 0; lane < kLanes<T>; ++lane) {
      const Index row = smaller<Index>(first + v * kLanes<T> + lane, right.rows - 1);
      rows[lane] = right.data + row * right.stride;
      gains[lane] = scales[row];
    }
    for (Index k = 0; k < width; ++k) {
      panel[k][v] = gains * from_lanes<T>([&](int lane) { return rows[lane][k]; });
    }
  }
}

template <Term kTerm, int Vectors, class T>
void add_panel(Strided<const T> left, Strided<const T> right, const T* scales, Index first,
               Index width, T* out, Index out_stride) {
  Vector<T> panel[kPanelDepth<T>][Vectors];
  transpose<Vectors>(right, scales, first, width, panel);
  for (Index top = 0; top < left.rows; top += kPanelRows) {
    const T* rows[kPanelRows];
    Vector<T> sums[kPanelRows][Vectors];
#pragma GCC unroll 6
    for (int i = 0; i < kPanelRows; ++i) {
      rows[i] = left.data + smaller(top + i, left.rows - 1) * left.stride;
      for (int v = 0; v < Vectors; ++v) sums[i][v] = Vector<T>{};
    }
#pragma GCC unroll 2
    for (Index k = 0; k < width; ++k) {
#pragma GCC unroll 6
      for (int i = 0; i < kPanelRows; ++i) {
        for (int v = 0; v < Vectors; ++v) sums[i][v] += term_of<kTerm>(rows[i][k], panel[k][v]);
      }
    }
#pragma GCC unroll 6
    for (int i = 0; i < kPanelRows; ++i) {
      for (int v = 0; v < Vectors; ++v) {
        T* target = out + (top + i) * out_stride + first + v * kLanes<T>;
        store(target, load(target) + sums[i][v]);
      }
    }
  }
}

template <Term kTerm, class T>
void add_all_panels(Strided<const T> left, Strided<const T> right, const T* scales, Index width,
                    T* out, Index stride) {
  for (Index first = 0; first < right.rows; first += 2 * kLanes<T>) {
    const auto add =
        right.rows - first > kLanes<T> ? add_panel<kTerm, 2, T> : add_panel<kTerm, 1, T>;
    add(left, right, scales, first, width, out, stride);
  }
}

}  // namespace

template <InstructionSet Set>
template <class T>
bool PairwiseKernels<Set>::square_rows(Strided<const T> rows, Index width, double* squares) {
  constexpr int kStep = kLanes<double>, kChains = 4;  // hide the latency of the additions
  Vector<T> lows{};
  T low = 0;
  for (Index i = 0; i < rows.rows; ++i) {
    const T* row = rows.data + i * rows.stride;
    const auto squared = [&](Index k) {
      const auto value = load_as<double>(row + k);
      return value * value;
    };
    Vector<double> sums[kChains] = {};
    Index k = 0;
    for (; k + kChains * kStep <= width; k += kChains * kStep) {
      for (int c = 0; c < kChains; ++c) sums[c] += squared(k + c * kStep);
      Vector<T> least = load(row + k);
      for (int c = kLanes<T>; c < kChains * kStep; c += kLanes<T>) {
        least = smaller(least, load(row + k + c));
      }
      lows = smaller(least, lows);
    }
    double sum = sum_lanes<double>(sums[0] + sums[1] + sums[2] + sums[3]);
    for (; k < width; ++k) sum += double(row[k]) * row[k], low = smaller(row[k], low);
    squares[i] = sum;
  }
  for (int lane = 0; lane < kLanes<T>; ++lane) low = smaller<T>(lows[lane], low);
  return low < 0;
}

template <InstructionSet Set>
template <class T>
void PairwiseKernels<Set>::pack(const T* __restrict in, Index count, Index padded, T scale, T shift,
                                T* __restrict out) {
  for (Index k = 0; k < count; ++k) out[k] = in[k] * scale + shift;
  for (Index k = count; k < padded; ++k) out[k] = shift;
}

template <InstructionSet Set>
template <class T>
void PairwiseKernels<Set>::add_tiles(Term term, const T* left, Index left_rows, const T* right,
                                     Index width, T* out, Index out_stride) {
  const auto add = term == Term::product ? add_column<Term::product, T>
                                         : add_column<Term::squared_difference, T>;
  add(left, left_rows, right, width, out, out_stride);
}

template <InstructionSet Set>
template <class T>
void PairwiseKernels<Set>::add_panels(Term term, Strided<const T> left, Strided<const T> right,
                                      const T* right_scales, Index width, T* out,
                                      Index out_stride) {
  const auto add = term == Term::product ? add_all_panels<Term::product, T>
                                         : add_all_panels<Term::squared_difference, T>;
  add(left, right, right_scales, width, out, out_stride);
}

template <InstructionSet Set>
template <class T>
void PairwiseKernels<Set>::complement(const T* __restrict sums, Index count, T* __restrict out) {
  Index k = 0;
  const auto bounded = [](auto sum, auto zero) { return smaller(larger(1 - sum, zero), zero + 2); };
  for (; k + kLanes<T> <= count; k += kLanes<T>)
    store(out + k, bounded(load(sums + k), Vector<T>{}));
  for (; k < count; ++k) out[k] = bounded(sums[k], T{});
}

template <InstructionSet Set>
template <class T>
void PairwiseKernels<Set>::root(const T* __restrict sums, Index count, T factor,
                                T* __restrict out) {
  for (Index k = 0; k < count; ++k) out[k] = factor * T(__builtin_sqrt(sums[k]));
}

#define INSTANTIATE(T)                                                                             \
  template bool Kernels::square_rows(Strided<const T>, Index, double*);                            \
  template void Kernels::pack(const T*, Index, Index, T, T, T*);                                   \
  template void Kernels::add_tiles(Term, const T*, Index, const T*, Index, T*, Index);             \
  template void Kernels::add_panels(Term, Strided<const T>, Strided<const T>, const T*, Index, T*, \
                                    Index);                                                        \
  template void Kernels::complement(const T*, Index, T*);                                          \
  template void Kernels::root(const T*, Index, T, T*);

using Kernels = PairwiseKernels<kCompiledFor>;
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace crosspose
