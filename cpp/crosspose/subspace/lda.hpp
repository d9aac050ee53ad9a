// Linear discriminant analysis (Eqs. 9 to 11), with the classes weighted by their priors.
#pragma once

#include <optional>

#include "crosspose/linalg/table.hpp"

namespace crosspose::subspace {

using namespace linalg;

struct LdaOptions {
  // The share by which S_W is moved towards its mean eigenvalue times the identity. Without a
  // value it is moved towards its own diagonal, by the share of Ledoit and Wolf (2004).
  std::optional<double> shrinkage = 0.0;
  Vector priors = {};  // empty: the classes' shares of the samples
  // Without shrinkage, a value above 0 drops each direction in which the standardised samples'
  // deviation within the classes is at most this.
  double tolerance = 0;
  Matrix covariance = {};  // within the classes; empty: pooled from the samples
};

struct LdaModel {
  Vector mean;          // of the classes, weighted by the priors
  Matrix class_means;   // features x classes
  Matrix directions;    // features x components, with unit variance within the classes
  Matrix class_scores;  // components x classes: directions' (class_means - mean)
  Vector values;        // of Eq. 11
  Vector priors;
  double shrinkage;
};

// Labels count from 0, and every class has a sample.
LdaModel fit_lda(const Table& table, const Indices& labels, const LdaOptions& options);

}  // namespace crosspose::subspace
