#include "crosspose/linalg/passes_simd.hpp"

#include "crosspose/runtime/vector.hpp"

namespace crosspose::linalg {
namespace {

using Size = std::ptrdiff_t;
constexpr int kWidth = kLanes<double>;
// A pass takes a row from each of this many parts of the table, `apart` values from each other.
// Streams that lie far apart are fetched side by side, at up to twice the rate of one.
constexpr int kRowsAtOnce = 4;
constexpr int kLookAhead = 128;  // values by which a prefetch leads its stream

template <int Rows, class T>
void add_row_moments(const T* __restrict rows, Size apart, Size columns,
                     const double* __restrict origin, double* __restrict sums,
                     double* __restrict squares) {
  for (Size j = 0; j < columns; ++j) {
    double sum = 0, square = 0;
    for (int i = 0; i < Rows; ++i) {
      const double value = rows[i * apart + j] - origin[j];
      sum += value;
      square += value * value;
    }
    sums[j] += sum;
    squares[j] += square;
  }
}

template <int Rows, class T>
void centre_rows(const T* rows, Size apart, Size columns, const double* origin, const double* shift,
                 const double* gain, double* out, Size out_apart) {
#pragma GCC ivdep
  for (Size j = 0; j < columns; ++j) {
    const double from = origin[j], by = shift[j], factor = gain[j];
    for (int i = 0; i < Rows; ++i) {
      out[i * out_apart + j] = ((rows[i * apart + j] - from) - by) * factor;
    }
  }
}

// Scores the rows `ahead` while it adds those `behind`, still in cache, into the image. So the
// stream from memory never pauses. `scores` holds those of `behind`, and gets those of `ahead`.
template <int Rows>
void score_and_return_rows(const double* ahead, const double* behind, Size apart, Size columns,
                           const double* direction, double (&scores)[Rows], double* image) {
  Vector<double> dots[Rows] = {};
  double weights[Rows];
  for (int i = 0; i < Rows; ++i) weights[i] = scores[i];
  Size j = 0;
  for (; j + kWidth <= columns; j += kWidth) {
    const auto along = load(direction + j);
    auto sum = load(image + j);
    for (int i = 0; i < Rows; ++i) {
      __builtin_prefetch(ahead + i * apart + j + kLookAhead);
      dots[i] += load(ahead + i * apart + j) * along;
      sum += load(behind + i * apart + j) * weights[i];
    }
    store(image + j, sum);
  }
  for (int i = 0; i < Rows; ++i) {
    scores[i] = sum_lanes<double>(dots[i]);
    for (Size k = j; k < columns; ++k) {
      scores[i] += ahead[i * apart + k] * direction[k];
      image[k] += behind[i * apart + k] * weights[i];
    }
  }
}

// `rows` is a multiple of Rows.
template <int Rows>
void score_and_return_groups(const double* table, Size rows, Size columns, const double* direction,
                             double* scores, double* image) {
  if (rows == 0) return;
  double pending[Rows] = {};
  const double* behind = table;
  const Size part = rows / Rows, apart = part * columns;
  for (Size first = 0; first < part; ++first) {
    const double* ahead = table + first * columns;
    score_and_return_rows<Rows>(ahead, behind, apart, columns, direction, pending, image);
    for (int i = 0; i < Rows; ++i) scores[first + i * part] = pending[i];
    behind = ahead;
  }
  score_and_return_rows<Rows>(behind, behind, apart, columns, direction, pending, image);
}

constexpr int kTileColumns = kWidth == 8 ? 8 : 4;  // by three vectors, that fills the registers

// Adds the products of `Vectors` vectors of columns from i on with a tile's columns from j on.
template <int Vectors>
void add_product_tile(const double* table, Size rows, Size stride, Size i, Size j, double* sums) {
  sums += j * stride + i;
  for (int c = 0; c < kTileColumns; ++c) {
    for (int v = 0; v < Vectors; ++v) __builtin_prefetch(sums + c * stride + v * kWidth);
  }
  Vector<double> tile[kTileColumns][Vectors] = {};
#pragma GCC unroll 2
  for (const double* row = table; row != table + rows * stride; row += stride) {
    Vector<double> values[Vectors];
    for (int v = 0; v < Vectors; ++v) values[v] = load(row + i + v * kWidth);
    for (int c = 0; c < kTileColumns; ++c) {
      for (int v = 0; v < Vectors; ++v) tile[c][v] += values[v] * row[j + c];
    }
  }
#pragma GCC unroll 8
  for (int c = 0; c < kTileColumns; ++c) {
#pragma GCC unroll 3
    for (int v = 0; v < Vectors; ++v) {
      double* target = sums + c * stride + v * kWidth;
      store(target, load(target) + tile[c][v]);
    }
  }
}

}  // namespace

template <InstructionSet Set>
void PassKernels<Set>::add_column_products(const double* table, Size rows, Size columns,
                                           Size stride, Size leading, double* sums) {
  constexpr decltype(&add_product_tile<1>) kByVectors[] = {add_product_tile<1>, add_product_tile<2>,
                                                           add_product_tile<3>};
  for (Size end = (columns + kWidth - 1) / kWidth * kWidth; end > 0; end -= 3 * kWidth) {
    for (Size j = 0; j < smaller(end, leading); j += kTileColumns) {
      const Size i = larger(end - 3 * kWidth, j);  // tiles shrink at the diagonal
      kByVectors[(end - i) / kWidth - 1](table, rows, stride, i, j, sums);
    }
  }
}

template <InstructionSet Set>
template <class T>
void PassKernels<Set>::add_moments(const T* table, Size rows, Size columns, const double* origin,
                                   double* sums, double* squares) {
  const Size part = rows / kRowsAtOnce;
  for (Size i = 0; i < part; ++i) {
    add_row_moments<kRowsAtOnce>(table + i * columns, part * columns, columns, origin, sums,
                                 squares);
  }
  for (Size i = part * kRowsAtOnce; i < rows; ++i) {
    add_row_moments<1>(table + i * columns, 0, columns, origin, sums, squares);
  }
}

template <InstructionSet Set>
template <class T>
void PassKernels<Set>::centre(const T* table, Size rows, Size columns, const double* origin,
                              const double* shift, const double* gain, double* out, Size stride) {
  const Size part = rows / kRowsAtOnce;
  for (Size i = 0; i < part; ++i) {
    centre_rows<kRowsAtOnce>(table + i * columns, part * columns, columns, origin, shift, gain,
                             out + i * stride, part * stride);
  }
  for (Size i = part * kRowsAtOnce; i < rows; ++i) {
    centre_rows<1>(table + i * columns, 0, columns, origin, shift, gain, out + i * stride, 0);
  }
}

template <InstructionSet Set>
void PassKernels<Set>::score_and_return(const double* table, Size rows, Size columns,
                                        const double* direction, double* scores, double* image) {
  const Size grouped = rows - rows % kRowsAtOnce;
  score_and_return_groups<kRowsAtOnce>(table, grouped, columns, direction, scores, image);
  score_and_return_groups<1>(table + grouped * columns, rows - grouped, columns, direction,
                             scores + grouped, image);
}

template <InstructionSet Set>
void PassKernels<Set>::reflect(const double* __restrict tail, Size length, double factor,
                               double* __restrict x, const double* upcoming) {
  constexpr int kChains = 4;  // hide the latency of the additions
  Vector<double> dots[kChains] = {};
  Size j = 0;
  for (; j + kChains * kWidth <= length; j += kChains * kWidth) {
    for (int i = 0; i < kChains; ++i) {
      dots[i] += load(tail + j + i * kWidth) * load(x + 1 + j + i * kWidth);
    }
  }
  double amount = x[0] + sum_lanes<double>(dots[0] + dots[1] + dots[2] + dots[3]);
  for (; j < length; ++j) amount += tail[j] * x[1 + j];
  amount *= factor;
  x[0] -= amount;
  for (j = 0; j + kWidth <= length; j += kWidth) {
    __builtin_prefetch(upcoming + j);
    store(x + 1 + j, load(x + 1 + j) - amount * load(tail + j));
  }
  for (; j < length; ++j) x[1 + j] -= amount * tail[j];
}

using Kernels = PassKernels<kCompiledFor>;
template struct PassKernels<kCompiledFor>;
template void Kernels::add_moments(const float*, Size, Size, const double*, double*, double*);
template void Kernels::add_moments(const double*, Size, Size, const double*, double*, double*);
template void Kernels::centre(const float*, Size, Size, const double*, const double*, const double*,
                              double*, Size);
template void Kernels::centre(const double*, Size, Size, const double*, const double*,
                              const double*, double*, Size);

}  // namespace crosspose::linalg
