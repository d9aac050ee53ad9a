// Several views of the same people, each centred and factored once.
#pragma once

#include "crosspose/linalg/factored.hpp"

namespace crosspose::subspace {

using namespace linalg;

struct Views {
  std::vector<Table> tables;
  // For each table, the person in each row. Empty if row i is person i in every table.
  std::vector<Indices> people = {};
  // Whether to spread the work over threads. They would multiply with BLAS's own, so limit that to
  // one thread first.
  bool concurrent = false;

  // Runs task(0) ... task(count - 1), each of which calls BLAS.
  void for_each(Index count, const std::function<void(Index)>& task) const;
};

struct FactoredView {
  CentredTable table;
  Factored factored;
  Indices people;  // empty if the view has everyone, in order
};

// Refuses a view that does not vary. With `may_compress`, tall views take the covariance route,
// after which a column of coordinates is no longer a person.
std::vector<FactoredView> factor_views(const Views& views, bool scale, double weakest_pivot,
                                       bool may_compress);

// Scores are weights' x + offset, for x in some centred coordinates.
struct Projector {
  Matrix weights;
  Vector offset;

  Matrix scores(const MatrixView& samples) const;
  void apply_signs(const Vector& signs);
};

}  // namespace crosspose::subspace
