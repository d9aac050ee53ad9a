// The cross-products of a fold's training rows, by downdating those of all the rows.
#pragma once

#include "crosspose/linalg/scatter.hpp"

namespace crosspose::subspace {

using namespace linalg;

// Sums over some rows of the two centred tables, X and Y. Each sample is x above y.
struct RowSums {
  double weight = 0;
  Vector sums, squares;  // of x above y
  Scatter scatter;       // without its Gram matrix if `samples` stand for that
  Matrix samples;        // of X

  // image += factor X X' direction. The Gram matrix must have both triangles.
  void add_image(const Vector& direction, double factor, Vector& image) const;
};

// Fills `batch` with the samples of rows[first], rows[first + 1] and so on.
void read_rows(const CentredTable& table, const Indices& rows, Index first,
               Eigen::Ref<Matrix> batch);

// What each of those samples was multiplied by.
Vector root_weights(const CentredTable& table, const Indices& rows, Index first, Index count);

// A Gram matrix has its lower triangle alone.
RowSums sum_rows(const std::vector<CentredTable>& tables, const Indices& rows, bool form_gram);
// Of parts that have Gram matrices.
RowSums total_of(const std::vector<RowSums>& parts);

// All the rows less some, centred on their own mean and, with `scale`, scaled by their own spread.
// Both sums must outlive it.
class TrainingProducts {
 public:
  TrainingProducts(const RowSums& all, const RowSums& left_out, bool scale);

  // False if the rows left out hold nearly all of some variance: then the rest has lost its digits.
  bool is_accurate() const { return accurate_; }
  // The training samples are (sample - mean) * gains, for x above y.
  const Vector& mean() const { return mean_; }
  const Vector& gains() const { return gains_; }
  // The norms of all the rows in those units, which rounding errors go with.
  double x_norm() const { return std::sqrt(bounds_.head(features_).sum()); }
  double y_norm() const { return std::sqrt(bounds_.tail(bounds_.size() - features_).sum()); }

  Matrix cross() const;                         // X Y'
  Vector image(const Vector& direction) const;  // X X' direction

 private:
  const RowSums &all_, &left_out_;
  Index features_;
  double weight_;
  Vector mean_, gains_, bounds_;
  Matrix gram_;  // of all the rows less those left out, if both have one
  bool accurate_;
};

}  // namespace crosspose::subspace
