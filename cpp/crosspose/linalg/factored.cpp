#include "crosspose/linalg/factored.hpp"

#include <numeric>

#include "crosspose/linalg/products.hpp"

namespace crosspose::linalg {
namespace {

// What the Cholesky factor leaves out of the samples must be below this share of their norm.
constexpr double kLargestRemainder = 1e-11;
constexpr double kRoundingPivot = 16 * kEpsilon;

// Scales a Gram matrix to a unit diagonal, so that pivots do not depend on the features' units.
// Returns the lengths that it divided by.
Vector equilibrate(Matrix& gram) {
  const Vector lengths = (gram.diagonal().array() > 0).select(gram.diagonal().cwiseSqrt(), 1.0);
  const Vector gains = lengths.cwiseInverse();
  for (Index j = 0; j < gram.cols(); ++j) gram.col(j).array() *= gains.array() * gains[j];
  return lengths;
}

// The combinations that vanish, if the rank is truly what the factor says.
Matrix null_vectors(const PivotedCholesky& factor) {
  const Index nullity = factor.lower.rows() - factor.rank();
  const Matrix dependence =
      solve_lower_transpose(factor.triangle(), factor.lower.bottomRows(nullity).transpose());
  const Matrix minus_one = -Matrix::Identity(nullity, nullity);
  return factor.unpivot(stack({dependence, minus_one}));
}

}  // namespace

Factored::Factored(Matrix samples, double negligible, double weakest_pivot) {
  const bool wide = samples.rows() >= samples.cols();
  if (wide ? factor_wide(samples, weakest_pivot) : factor_tall(samples, weakest_pivot)) return;
  factor_exactly(std::move(samples), negligible);
}

void Factored::factor_exactly(Matrix samples, double negligible) {
  SingularTriples svd = thin_svd(std::move(samples));
  svd.keep((svd.values.array() > negligible).count());
  coordinates_ = svd.values.asDiagonal() * svd.right.transpose();
  span_ = std::move(svd.left);
}

bool Factored::factor_wide(Matrix& samples, double weakest_pivot) {
  Matrix gram = column_gram(samples);
  const double norm = std::sqrt(gram.trace()), largest = gram.diagonal().maxCoeff();
  PivotedCholesky factor = pivoted_cholesky(std::move(gram), weakest_pivot * largest);
  if (times(samples, null_vectors(factor)).norm() > kLargestRemainder * norm) return false;
  coordinates_ = factor.factor();
  span_ = std::move(samples);
  mixing_ = std::move(factor);
  return true;
}

bool Factored::factor_tall(Matrix& samples, double weakest_pivot) {
  Matrix gram = row_gram(samples), balanced = gram;
  const Vector lengths = equilibrate(balanced);
  const PivotedCholesky factor = pivoted_cholesky(std::move(balanced), weakest_pivot);
  if (factor.rank() == samples.rows()) {
    coordinates_ = std::move(samples);
    scatter_ = std::move(gram);
    return true;
  }
  const Matrix vanishing = lengths.cwiseInverse().asDiagonal() * null_vectors(factor);
  const double norm = std::sqrt(double(samples.rows()));
  if (transpose_times(vanishing, samples).norm() > kLargestRemainder * norm) return false;
  // A rotation mixes the features, so from here on their units do count.
  Matrix span = orthonormalize(lengths.asDiagonal() * factor.unpivot(factor.lower));
  Matrix coordinates = transpose_times(span, samples);
  gram = balanced = row_gram(coordinates);
  equilibrate(balanced);
  if (pivoted_cholesky(std::move(balanced), weakest_pivot).rank() < factor.rank()) return false;
  coordinates_ = std::move(coordinates);
  scatter_ = std::move(gram);
  span_ = std::move(span);
  return true;
}

Matrix Factored::scatter() const { return scatter_ ? *scatter_ : row_gram(coordinates_); }

Matrix Factored::expand(Matrix weights) const {
  if (!span_) return weights;
  if (!mixing_) return times(*span_, weights);
  return times(*span_, mixing_->unpivot(solve_lower_transpose(mixing_->triangle(), weights)));
}

Matrix Factored::reduce(const MatrixView& samples) const {
  if (!span_) return samples;
  Matrix products = transpose_times(*span_, samples);
  if (!mixing_) return products;
  return mixing_->solve(products);
}

std::optional<std::vector<Matrix>> compress_samples(Scatter scatter, const Indices& widths,
                                                    std::size_t spanning, double weakest_pivot) {
  Indices starts{0};
  for (Index width : widths) starts.push_back(starts.back() + width);
  auto& [gram, cross] = scatter;
  const Vector lengths = equilibrate(gram);
  for (std::size_t i = 0; spanning > 1 && i < spanning; ++i) {
    const auto own = gram.block(starts[i], starts[i], widths[i], widths[i]);
    if (pivoted_cholesky(own, weakest_pivot).rank() < widths[i]) return std::nullopt;
  }
  // One block alone is checked by its own factorisation.
  const PivotedCholesky factor =
      pivoted_cholesky(std::move(gram), spanning > 1 ? kRoundingPivot : weakest_pivot);
  if (spanning == 1 && factor.rank() < widths[0]) return std::nullopt;
  const Matrix spanned = lengths.asDiagonal() * factor.unpivot(factor.lower);
  const Matrix regressed = factor.solve(lengths.cwiseInverse().asDiagonal() * cross).transpose();
  const Matrix joint = stack({spanned, regressed});
  std::vector<Matrix> compressed;
  for (std::size_t i = 0; i < widths.size(); ++i) {
    compressed.emplace_back(joint.middleRows(starts[i], widths[i]));
  }
  return compressed;
}

std::optional<std::vector<Matrix>> compress_samples(const std::vector<CentredTable>& tables,
                                                    std::size_t spanning, double weakest_pivot) {
  Indices widths;
  for (const CentredTable& table : tables) widths.push_back(table.feature_count());
  const auto split = widths.begin() + spanning;
  Scatter scatter = scatter_of(stacked_reader(tables), tables.front().sample_count(),
                               std::accumulate(widths.begin(), split, Index{0}),
                               std::accumulate(split, widths.end(), Index{0}));
  return compress_samples(std::move(scatter), widths, spanning, weakest_pivot);
}

Matrix samples_with_scatter(Matrix gram) {
  const Vector lengths = equilibrate(gram);
  const PivotedCholesky factor = pivoted_cholesky(std::move(gram), kRoundingPivot);
  if (factor.rank() == 0) return Matrix::Zero(lengths.size(), 1);  // never no sample
  return lengths.asDiagonal() * factor.unpivot(factor.lower);
}

}  // namespace crosspose::linalg
