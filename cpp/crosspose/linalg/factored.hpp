// Two ways to shrink a problem without changing its answer: fewer features for wide data, and
// fewer samples for tall data.
//
// Both start from a Gram matrix, which is fast but squares the condition number. Its Cholesky
// pivots tell when that would cost digits: none may be below `weakest_pivot` times the largest.
#pragma once

#include <optional>

#include "crosspose/linalg/lapack.hpp"
#include "crosspose/linalg/scatter.hpp"

namespace crosspose::linalg {

constexpr double kWeakestPivot = 1e-6;

// A ridge, given as a share of the mean eigenvalue, damps the directions that lose digits.
inline double weakest_pivot_under(double ridge) { return ridge >= 1e-4 ? 1e-10 : kWeakestPivot; }

// samples = basis * coordinates, with an orthonormal basis and coordinates of full row rank.
// The basis is kept implicit where that is cheaper. Ill-conditioned samples get an SVD.
class Factored {
 public:
  Factored(Matrix samples, double negligible, double weakest_pivot);
  // By an SVD, less the directions whose singular values are at most `negligible`.
  Factored(Matrix samples, double negligible) { factor_exactly(std::move(samples), negligible); }
  // Takes the samples as their own coordinates, whatever their rank.
  explicit Factored(Matrix samples) : coordinates_(std::move(samples)) {}

  Index rank() const { return coordinates_.rows(); }
  const Matrix& coordinates() const { return coordinates_; }
  Matrix scatter() const;                          // coordinates coordinates'
  Matrix expand(Matrix weights) const;             // basis weights
  Matrix reduce(const MatrixView& samples) const;  // basis' samples

 private:
  void factor_exactly(Matrix samples, double negligible);
  bool factor_wide(Matrix& samples, double weakest_pivot);
  bool factor_tall(Matrix& samples, double weakest_pivot);

  Matrix coordinates_;
  std::optional<Matrix> scatter_;
  // The basis is the identity, or span_, or with mixing_ the pivot columns of span_ times inv(L').
  std::optional<Matrix> span_;
  std::optional<PivotedCholesky> mixing_;
};

// The covariance route: stand-in samples, no more than there are features, with the same scatter.
//
// A sample's rows are blocks of these `widths`. The first `spanning` blocks are the leading rows,
// and keep their scatter within and between them. The others keep only that with the first, which
// is all that a regression on those needs.
// Gives nothing if a spanning block is ill-conditioned or short of rank.
std::optional<std::vector<Matrix>> compress_samples(Scatter scatter, const Indices& widths,
                                                    std::size_t spanning, double weakest_pivot);
// The same with a block for each table.
std::optional<std::vector<Matrix>> compress_samples(const std::vector<CentredTable>& tables,
                                                    std::size_t spanning, double weakest_pivot);
// Stand-in samples with this scatter, whatever its rank.
Matrix samples_with_scatter(Matrix gram);

}  // namespace crosspose::linalg
