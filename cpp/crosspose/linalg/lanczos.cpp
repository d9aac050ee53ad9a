#include "crosspose/linalg/lanczos.hpp"

#include <algorithm>
#include <random>

#include "crosspose/linalg/products.hpp"

namespace crosspose::linalg {
namespace {

constexpr double kTolerance = 1e-14;

// Just above the top eigenvalue of a tridiagonal matrix of norm at most 1. Laguerre's method on
// the characteristic polynomial falls to it monotonically, and in a handful of steps.
double top_eigenvalue_bound(const Vector& diagonal, const Vector& beside) {
  const double degree = double(diagonal.size());
  double x = 1 + 1e-3, previous = x;
  for (int iteration = 0; iteration < 100; ++iteration) {
    // The pivots d of x I - T multiply to the polynomial; slope is d'/d and bend is d''/d.
    double inverse = 0, slope = 0, bend = 0, first = 0, second = 0;
    for (Index i = 0; i < diagonal.size(); ++i) {
      const double pull = i > 0 ? beside[i - 1] * beside[i - 1] * inverse : 0;
      const double pivot = x - diagonal[i] - pull;
      if (pivot <= 0) return std::min(previous, x + 64 * kEpsilon);
      inverse = 1 / pivot;
      bend = pull * (bend - 2 * slope * slope) * inverse;
      slope = (1 + pull * slope) * inverse;
      first += slope;
      second += slope * slope - bend;
    }
    const double spread = std::max(0.0, (degree - 1) * (degree * second - first * first));
    const double step = degree / (first + std::sqrt(spread));
    if (step < 64 * kEpsilon) break;
    previous = x;
    x -= step - 32 * kEpsilon;
  }
  return x;
}

// LAPACK's dstevr in place of these two functions makes a PLS fit 5 to 41% slower (20 to 2,000
// responses), and leave-one-out with 10 responses 48% slower (AMD EPYC, OpenBLAS 0.3.30).
//
// By inverse iteration. With `beside` positive, x I - T is an M-matrix: nothing cancels, and even
// the tiny last entry, which measures convergence, is accurate.
Vector top_ritz_vector(const Vector& diagonal, const Vector& beside) {
  const Index size = diagonal.size();
  const double x = top_eigenvalue_bound(diagonal, beside);
  Vector inverses(size), vector = Vector::Ones(size);
  for (Index i = 0; i < size; ++i) {
    const double pull = i > 0 ? beside[i - 1] * beside[i - 1] * inverses[i - 1] : 0;
    inverses[i] = 1 / std::max(x - diagonal[i] - pull, kEpsilon);
  }
  for (int iteration = 0; iteration < 3; ++iteration) {
    for (Index i = 1; i < size; ++i) vector[i] += beside[i - 1] * inverses[i - 1] * vector[i - 1];
    vector[size - 1] *= inverses[size - 1];
    for (Index i = size - 1; i-- > 0;) {
      vector[i] = (vector[i] + beside[i] * vector[i + 1]) * inverses[i];
    }
    vector.normalize();
  }
  return vector;
}

// The same on every call, and with no structure that data could be orthogonal to.
Vector starting_vector(Index size) {
  std::minstd_rand generator(20120401);
  Vector start(size);
  for (double& entry : start) entry = double(generator()) / double(generator.max()) - 0.5;
  return start.normalized();
}

}  // namespace

TopEigenvector top_eigenvector(Index size, const SymmetricOperator& apply, StoppingRule stop) {
  const double tolerance = std::max(stop.tolerance, kTolerance);
  Matrix basis(size, std::min<Index>(size, 64));
  Vector diagonal(size), beside(size), next(size);
  basis.col(0) = starting_vector(size);
  double norm = 0;
  for (Index steps = 1, next_check = 8;; ++steps) {
    const Index last = steps - 1;
    const auto known = basis.leftCols(steps);
    apply(basis.col(last), next);
    const double behind = last > 0 ? beside[last - 1] : 0;
    if (last > 0) next -= behind * basis.col(last - 1);
    diagonal[last] = basis.col(last).dot(next);
    next -= diagonal[last] * basis.col(last);
    project_out(next, known, known);
    beside[last] = next.norm();
    norm = std::max(norm, std::abs(diagonal[last]) + behind + beside[last]);

    const bool exhausted = steps == size || !(beside[last] > kTolerance * norm);
    if (exhausted && steps == 1) return {basis.col(0), {1, true}};
    const bool cut_short = steps >= stop.most_steps;
    if (exhausted || cut_short || steps == next_check) {
      const Vector ritz = top_ritz_vector(diagonal.head(steps) / norm, beside.head(last) / norm);
      const double residual = beside[last] * ritz[last] / norm;
      const bool converged = exhausted || residual <= tolerance;
      if (converged || cut_short) return {times(known, ritz).normalized(), {steps, converged}};
      // Convergence speeds up, so go half as far as the rate up to now would need.
      const double remaining = steps * (std::log(tolerance) / std::log(residual) - 1);
      next_check += Index(std::clamp(remaining / 2, 2.0, double(steps)));
    }
    if (steps == basis.cols()) basis.conservativeResize(size, std::min(size, 2 * steps));
    basis.col(steps) = next * (1 / beside[last]);
  }
}

}  // namespace crosspose::linalg
