// A matrix S that loses one outer product after another, and is asked for its top singular
// triple in between: the inner problem of every PLS.
//
// S'S is formed once, on the shorter side, and then updated. If it is large it is also reduced to
// tridiagonal form, with the updates kept beside it, so that a Lanczos step takes linear time.
#pragma once

#include <optional>

#include "crosspose/linalg/lanczos.hpp"
#include "crosspose/linalg/lapack.hpp"

namespace crosspose::linalg {

// A DeflatedProduct is built anew once its top value has shrunk by this factor.
constexpr double kLargestShrinkage = 3e-3;

struct SingularTriple {
  Vector left;
  double value;
  Vector right;
  Convergence convergence;
};

class DeflatedProduct {
 public:
  // `requests` is how often top() is likely to be called.
  DeflatedProduct(Matrix product, Index requests);

  // Errors are relative to the first value.
  // Even if the iteration is stopped early, left is in the span of S and S' left = value right.
  SingularTriple top(StoppingRule stop = {}) const;
  // S -= left right'
  void subtract(const VectorView& left, const VectorView& right);
  // S -= u u' S, for a unit vector u.
  void remove_left(const VectorView& unit);

 private:
  // In the stored orientation, which is never wider than tall.
  Vector apply(const VectorView& right) const;
  Vector apply_transpose(const VectorView& left) const;
  void apply_gram(const VectorView& in, Vector& out) const;
  Matrix to_gram_basis(Matrix columns) const;
  // S -= a b', which takes g b' + b g' from the Gram matrix; `pair` is (g, b) in its basis.
  void update(const VectorView& a, const VectorView& b, const Matrix& pair);

  bool transposed_;
  // S = product_ - lefts_ rights_'. Rewriting a large product_ each time would be slow.
  Matrix product_, lefts_, rights_;
  Matrix gram_;
  std::optional<Tridiagonal> reduced_;
  // With reduced_: pairs of columns (g, b), each of which takes g b' + b g' from the Gram matrix.
  Matrix updates_;
};

}  // namespace crosspose::linalg
