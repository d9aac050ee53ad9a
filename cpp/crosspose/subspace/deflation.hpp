// One view's PLS components. The view itself is never deflated: each weight vector is turned into
// the rotation that gives the same score from the original samples (Dayal and MacGregor 1997).
#pragma once

#include "crosspose/subspace/pls.hpp"

namespace crosspose::subspace {

class Deflation {
 public:
  Deflation(const PlsSamples& samples, Index capacity);

  // Adds the component of this unit weight vector, unless its score is negligible.
  bool extract(const Vector& weight);
  // The unit vector along what is left of `weight` outside the earlier weights.
  Vector orthogonalized(Vector weight) const;

  MatrixView rotations() const { return view_.rotations.leftCols(count_); }
  MatrixView loadings() const { return view_.loadings.leftCols(count_); }
  MatrixView scores() const { return scores_.leftCols(count_); }
  // Of each score: its squared norm, and the part of the samples' squared norm that it explains.
  VectorView energies() const { return energies_.head(count_); }
  VectorView explained() const { return explained_.head(count_); }

  // The first `count` components, moved out.
  PlsView release(Index count);

 private:
  const PlsSamples& samples_;
  PlsView view_;
  Matrix scores_;
  Vector energies_, explained_;
  Index count_ = 0;
};

}  // namespace crosspose::subspace
