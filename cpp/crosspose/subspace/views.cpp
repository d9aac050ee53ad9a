#include "crosspose/subspace/views.hpp"

#include "crosspose/linalg/products.hpp"
#include "crosspose/linalg/spectrum.hpp"
#include "crosspose/runtime/checks.hpp"
#include "crosspose/runtime/parallel.hpp"

namespace crosspose::subspace {
namespace {

void require_paired(const Views& views) {
  require(!views.tables.empty(), "views must not be empty");
  require(views.people.empty() || views.people.size() == views.tables.size(),
          "people must have one list for each view");
  for (std::size_t i = 0; i < views.tables.size(); ++i) {
    const Table& table = views.tables[i];
    if (views.people.empty()) {
      require(table.rows == views.tables[0].rows, "views must have the same number of rows");
    } else {
      require(!table.weights, "weights need every person in every view");
      require(Index(views.people[i].size()) == table.rows, "people must name every row");
      for (Index person : views.people[i]) require(person >= 0, "people must not be negative");
    }
  }
}

}  // namespace

void Views::for_each(Index count, const std::function<void(Index)>& task) const {
  const double cost = 2.0 * tables[0].rows * tables[0].columns;
  if (concurrent) return parallel_for(count, cost, task);
  for (Index i = 0; i < count; ++i) task(i);
}

std::vector<FactoredView> factor_views(const Views& views, bool scale, double weakest_pivot,
                                       bool may_compress) {
  require_paired(views);
  std::vector<CentredTable> tables;
  Index features = 0;
  for (const Table& table : views.tables) {
    const Index varying = tables.emplace_back(table, scale).feature_count();
    if (varying == 0) throw std::invalid_argument(table.name + " must vary, but is constant");
    features += varying;
  }
  std::optional<std::vector<Matrix>> compressed;
  if (may_compress && views.people.empty() && tables[0].sample_count() > 2 * features) {
    compressed = compress_samples(tables, tables.size(), weakest_pivot);
  }
  std::vector<FactoredView> result;
  for (std::size_t i = 0; i < tables.size(); ++i) {
    result.push_back({std::move(tables[i]),
                      Factored(compressed ? std::move((*compressed)[i]) : Matrix()),
                      views.people.empty() ? Indices() : views.people[i]});
  }
  if (compressed) return result;
  views.for_each(result.size(), [&](Index i) {
    const CentredTable& table = result[i].table;
    result[i].factored = Factored(table.samples(), table.negligible(), weakest_pivot);
  });
  return result;
}

Matrix Projector::scores(const MatrixView& samples) const {
  Matrix result = transpose_times(weights, samples);
  result.colwise() += offset;
  return result;
}

void Projector::apply_signs(const Vector& signs) {
  linalg::apply_signs(weights, signs);
  offset.array() *= signs.array();
}

}  // namespace crosspose::subspace
