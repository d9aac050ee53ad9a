#include "crosspose/morphable/least_squares.hpp"

#include "crosspose/matching/pairwise_simd.hpp"
#include "crosspose/runtime/checks.hpp"
#include "crosspose/runtime/scratch.hpp"

namespace crosspose {

using Eigen::Index;

LeastSquares::LeastSquares(Index unknowns, Index residuals)
    : system_(Rows<float>::Zero(unknowns + 1, round_up(residuals, kTileWidthMultiple))) {
  require(system_.rows() >= kTileRows, "too few unknowns");
}

Eigen::VectorXd LeastSquares::solve(const Eigen::VectorXd& stiffness,
                                    const Eigen::VectorXd& position) const {
  // The lower triangle of the rows' products: J'J above r'J.
  const Index rows = system_.rows(), n = rows - 1;
  Rows<float> products = Rows<float>::Zero(rows, rows);
  for (Index next = 0; next < n; next += kTileRows) {
    const Index j = std::min(next, rows - kTileRows);  // the last tile overlaps the one before
    products.block(j, j, rows - j, kTileRows).setZero();
    dispatch<PairwiseKernels>([&](auto simd) {
      const float* first = system_.row(j).data();
      simd.add_tiles(Term::product, first, rows - j, first, system_.cols(), &products(j, j), rows);
    });
  }
  Rows<double> factor = products.cast<double>();
  // A little damping keeps the matrix positive definite despite the float32 products.
  factor.diagonal().head(n) += 1e-5 * factor.diagonal().head(n) + stiffness;
  factor.row(n).head(n) += stiffness.cwiseProduct(position).transpose();

  // Cholesky's method, a column at a time; on the last row that is the forward substitution.
  // Eigen's LLT is slower at these sizes: 23 us against 12 for 46 unknowns, 49 against 30 for 66
  // (AMD EPYC, GCC 12). LAPACK would load SciPy, which naming a face does without.
  for (Index j = 0; j < n; ++j) {
    const auto known = factor.row(j).head(j);
    const double pivot = factor(j, j) = std::sqrt(std::max(factor(j, j) - known.dot(known), 1e-12));
    for (Index i = j + 1; i <= n; ++i) {
      factor(i, j) = (factor(i, j) - factor.row(i).head(j).dot(known)) / pivot;
    }
  }
  Eigen::VectorXd step = -factor.row(n).head(n);
  for (Index i = n - 1; i >= 0; --i) {
    step[i] /= factor(i, i);
    step.head(i) -= step[i] * factor.row(i).head(i).transpose();
  }
  return step;
}

}  // namespace crosspose
