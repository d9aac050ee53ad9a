#include "crosspose/linalg/table.hpp"

#include <climits>

#include "crosspose/linalg/passes_simd.hpp"
#include "crosspose/runtime/checks.hpp"

namespace crosspose::linalg {
namespace {

// The solvers take fourth powers of the data, which must neither overflow nor vanish.
constexpr double kSmallestNorm = 1e-60, kLargestNorm = 1e60;

}  // namespace

void require_of(const Table& table, bool condition, const char* complaint) {
  if (!condition) throw std::invalid_argument(table.name + complaint);
}

void require_finite(const Table& table) {
  std::visit(
      [&](auto* values) { finite_range(values, table.rows * table.columns, table.name.c_str()); },
      table.values);
}

void Table::centre(Index row, Index first, Index count, const double* origin, const double* shift,
                   const double* gain, double* out) const {
  std::visit(
      [&](auto* start) {
        dispatch<PassKernels>([&](auto simd) {
          simd.centre(start + row * columns + first, 1, count, origin, shift, gain, out, 0);
        });
      },
      values);
}

CentredTable::CentredTable(Table table, bool unit_variance) : table_(std::move(table)) {
  const Index rows = table_.rows, columns = table_.columns;
  require_of(table_, rows >= 2, " must have at least 2 samples, but has 1 sample or none");
  require_of(table_, columns >= 1, " must have at least 1 column");
  require_of(table_, std::max(rows, columns) <= INT_MAX, " is too large for BLAS's 32-bit sizes");

  const auto [sums, squares] = read_moments();
  const double count = total_weight_;
  if (!std::isfinite(squares.sum())) {
    require_finite(table_);
    require_of(table_, false, " holds values too large to square: rescale it");
  }
  shift_ = sums / count;

  gain_.setOnes(columns);
  varying_.reserve(columns);
  double spread = 0, rounding = 0;
  for (Index j = 0; j < columns; ++j) {
    const double scatter = squares[j] - count * shift_[j] * shift_[j];
    const double last_digit = kEpsilon * origin_[j];
    if (scatter <= count * last_digit * last_digit || scatter < 1e-300) continue;
    if (unit_variance) gain_[j] = std::sqrt((count - 1) / scatter);
    spread += scatter * gain_[j] * gain_[j];
    varying_.push_back(j);
    rounding += count * (last_digit * gain_[j]) * (last_digit * gain_[j]);
  }
  norm_ = std::sqrt(spread);
  negligible_ = std::max(1e-13 * norm_, std::min(std::sqrt(rounding), 1e-6 * norm_));
  require_of(table_, varying_.empty() || (norm_ > kSmallestNorm && norm_ < kLargestNorm),
             " varies by more than 1e60 or less than 1e-60: rescale it");
}

std::pair<Vector, Vector> CentredTable::read_moments() {
  const Index rows = table_.rows, columns = table_.columns;
  const double* weights = table_.weights;
  const Index heaviest = weights ? std::max_element(weights, weights + rows) - weights : 0;
  origin_.resize(columns);
  std::visit(
      [&](auto* values) { std::copy_n(values + heaviest * columns, columns, origin_.data()); },
      table_.values);
  Vector sums = Vector::Zero(columns), squares = sums;
  if (!weights) {
    total_weight_ = double(rows);
    std::visit(
        [&](auto* values) {
          dispatch<PassKernels>([&](auto simd) {
            simd.add_moments(values, rows, columns, origin_.data(), sums.data(), squares.data());
          });
        },
        table_.values);
    return {std::move(sums), std::move(squares)};
  }
  const Eigen::Map<const Vector> all(weights, rows);
  total_weight_ = all.sum();
  require(all.minCoeff() >= 0 && total_weight_ > 1 && std::isfinite(total_weight_),
          "weights must not be negative, and must add up to more than 1 sample");
  const Vector zeros = sums, ones = Vector::Ones(columns);
  Vector row(columns);
  for (Index i = 0; i < rows; ++i) {
    table_.centre(i, 0, columns, origin_.data(), zeros.data(), ones.data(), row.data());
    sums += weights[i] * row;
    squares += weights[i] * row.cwiseAbs2();
  }
  return {std::move(sums), std::move(squares)};
}

Standardization CentredTable::standardization() const {
  return {origin_ + shift_, gain_.cwiseInverse()};
}

Matrix CentredTable::samples() const {
  Matrix result = large_matrix(feature_count(), sample_count());
  copy_samples(0, result);
  return result;
}

void CentredTable::copy_samples(Index first, Eigen::Ref<Matrix> out) const {
  const Index columns = table_.columns;
  if (feature_count() == columns) {
    std::visit(
        [&](auto* values) {
          dispatch<PassKernels>([&](auto simd) {
            simd.centre(values + first * columns, out.cols(), columns, origin_.data(),
                        shift_.data(), gain_.data(), out.data(), out.outerStride());
          });
        },
        table_.values);
  } else {
    Vector whole(columns);
    for (Index i = 0; i < out.cols(); ++i) {
      table_.centre(first + i, 0, columns, origin_.data(), shift_.data(), gain_.data(),
                    whole.data());
      for (Index j = 0; j < feature_count(); ++j) out(j, i) = whole[varying_[j]];
    }
  }
  for (Index i = 0; table_.weights && i < out.cols(); ++i) {
    out.col(i) *= std::sqrt(table_.weights[first + i]);
  }
}

Matrix CentredTable::samples_of(const CentredTable& other) const {
  if (other.table_.columns != table_.columns) {
    throw std::invalid_argument(other.name() + " must have as many columns as " + name());
  }
  CentredTable borrowed = *this;
  borrowed.table_ = other.table_;
  return borrowed.samples();
}

Matrix CentredTable::widen(Matrix weights) const {
  if (feature_count() == table_.columns) return weights;
  Matrix result = Matrix::Zero(table_.columns, weights.cols());
  for (Index k = 0; k < weights.cols(); ++k) {
    for (Index j = 0; j < feature_count(); ++j) result(varying_[j], k) = weights(j, k);
  }
  return result;
}

}  // namespace crosspose::linalg
