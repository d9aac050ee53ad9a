// Partial least squares (Eqs. 4 and 14).
#pragma once

#include "crosspose/linalg/factored.hpp"
#include "crosspose/linalg/lanczos.hpp"
#include "crosspose/linalg/spectrum.hpp"

namespace crosspose::subspace {

using namespace linalg;

enum class PlsForm {
  nipals,     // regression: both views lose the scores of X (Wold)
  simpls,     // regression: the cross-covariance loses the loadings of X (de Jong 1993)
  canonical,  // each view loses its own scores
  svd,        // no deflation
};

// Scores are rotations' x, and x is about loadings * scores. Weights apply to the deflated view.
// A matrix that a form does not define, or that repeats another, has no rows.
struct PlsView {
  Matrix weights, rotations, loadings;
};

struct PlsComponents {
  PlsView x, y;
  Vector coupling;  // canonical and SVD forms: the diagonal D of Eq. 14
  Vector shares;    // of the variance of X; in the SVD form, of the squared cross-covariance
  // Of the forms that deflate:
  Vector y_shares;  // of the variance of Y
  Vector energies;  // the squared norms of the scores of X
  std::vector<Convergence> convergence;
};

// On centred samples in any orthonormal coordinates. Stops early when X or the covariance is
// used up; a score of X or Y whose norm is below `negligible` is rounding error.
struct PlsSamples {
  const Matrix& values;
  double norm, negligible;
};
PlsComponents pls_components(const PlsSamples& x, const PlsSamples& y, PlsForm form,
                             Dimension dimension, StoppingRule stop = {});

struct PlsModel {
  Standardization x_units, y_units;
  PlsComponents components;
};

// Chooses among the covariance, sample-space and direct routes by their cost.
PlsModel fit_pls(const Table& x, const Table& y, PlsForm form, Dimension dimension, bool scale,
                 StoppingRule stop = {});
// The same on the two tables, X and Y. A regression may be given their scatter, if that is known.
PlsModel fit_pls(const std::vector<CentredTable>& tables, PlsForm form, Dimension dimension,
                 StoppingRule stop, std::optional<Scatter> scatter);

}  // namespace crosspose::subspace
