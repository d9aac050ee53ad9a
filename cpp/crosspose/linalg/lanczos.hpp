// The top eigenvector of a symmetric operator (Lanczos, fully orthogonalised).
#pragma once

#include <functional>
#include <limits>

#include "crosspose/linalg/matrix.hpp"

namespace crosspose::linalg {

// Sets its second argument to the operator times the first.
using SymmetricOperator = std::function<void(const VectorView&, Vector&)>;

// By default it runs to rounding error, which takes at most `size` steps.
struct StoppingRule {
  double tolerance = 0;  // on the residual, as a share of the operator's norm
  Index most_steps = std::numeric_limits<Index>::max();
};

struct Convergence {
  Index steps;
  bool reached;
};

struct TopEigenvector {
  Vector vector;  // of unit length
  Convergence convergence;
};
TopEigenvector top_eigenvector(Index size, const SymmetricOperator& apply, StoppingRule stop = {});

}  // namespace crosspose::linalg
