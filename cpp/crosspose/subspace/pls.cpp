#include "crosspose/subspace/pls.hpp"

#include "crosspose/runtime/checks.hpp"

namespace crosspose::subspace {
namespace {

// Costs below are in operations of a matrix product. A pass over the data is bound by memory,
// and costs about this many for each number.
constexpr double kPassCost = 12, kCopyCost = 100;
// In reducing wide samples, what each component's pass over them is worth.
constexpr double kWidePassCost = 10;

struct Shape {
  double samples, x_features, y_features, components;

  bool favours_covariance(bool canonical) const {
    const double features = x_features + y_features;
    const double deflated = canonical ? features : x_features;
    const double direct =
        2 * x_features * y_features + kCopyCost * features + kPassCost * components * deflated;
    const double skipped = canonical ? 0 : y_features * y_features;
    return samples > 2 * deflated && features * features - skipped < direct;
  }
  bool is_wide(double features) const { return features > 1.5 * samples; }
  bool favours_reducing_x() const {
    const double direct = 2 * y_features + kWidePassCost * components;
    return is_wide(x_features) && (y_features > samples || 1.5 * samples < direct);
  }
};

Factored factor(const CentredTable& table, bool reduce) {
  if (!reduce) return Factored(table.samples());
  return Factored(table.samples(), table.negligible(), kWeakestPivot);
}

void return_to_features(PlsView& view, const Factored& factored, const CentredTable& table) {
  for (Matrix* matrix : {&view.weights, &view.rotations, &view.loadings}) {
    const bool is_defined = matrix->rows() == factored.rank();
    if (is_defined) *matrix = table.widen(factored.expand(std::move(*matrix)));
  }
}

}  // namespace

PlsModel fit_pls(const Table& x, const Table& y, PlsForm form, Dimension dimension, bool scale,
                 StoppingRule stop) {
  require(x.rows == y.rows, "X and y must have the same number of samples");
  return fit_pls({{x, scale}, {y, scale}}, form, dimension, stop, std::nullopt);
}

PlsModel fit_pls(const std::vector<CentredTable>& tables, PlsForm form, Dimension dimension,
                 StoppingRule stop, std::optional<Scatter> scatter) {
  const Table& x = tables[0].source();
  dimension = dimension.at_most(x.rows - 1);
  const Shape shape{double(x.rows), double(tables[0].feature_count()),
                    double(tables[1].feature_count()),
                    double(std::min(dimension.count, x.columns))};

  std::optional<std::vector<Matrix>> compressed;
  const bool canonical = form == PlsForm::canonical;  // the only form that needs the scatter of Y
  if (scatter) {
    const Indices widths{tables[0].feature_count(), tables[1].feature_count()};
    compressed = compress_samples(std::move(*scatter), widths, 1, kWeakestPivot);
  } else if (shape.favours_covariance(canonical)) {
    compressed = compress_samples(tables, canonical ? 2 : 1, kWeakestPivot);
  }
  const Factored x_factored = compressed ? Factored(std::move((*compressed)[0]))
                                         : factor(tables[0], shape.favours_reducing_x());
  const Factored y_factored = compressed ? Factored(std::move((*compressed)[1]))
                                         : factor(tables[1], shape.is_wide(shape.y_features));
  PlsComponents parts = pls_components(
      {x_factored.coordinates(), tables[0].norm(), tables[0].negligible()},
      {y_factored.coordinates(), tables[1].norm(), tables[1].negligible()}, form, dimension, stop);

  return_to_features(parts.x, x_factored, tables[0]);
  return_to_features(parts.y, y_factored, tables[1]);
  const Vector signs = leading_signs(parts.x.weights);
  for (PlsView* view : {&parts.x, &parts.y}) {
    for (Matrix* matrix : {&view->weights, &view->rotations, &view->loadings}) {
      apply_signs(*matrix, signs);
    }
  }
  return {tables[0].standardization(), tables[1].standardization(), std::move(parts)};
}

}  // namespace crosspose::subspace
