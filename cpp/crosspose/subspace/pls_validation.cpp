#include "crosspose/subspace/pls_validation.hpp"

#include "crosspose/linalg/deflated_product.hpp"
#include "crosspose/linalg/products.hpp"
#include "crosspose/runtime/checks.hpp"
#include "crosspose/subspace/fold_products.hpp"

namespace crosspose::subspace {
namespace {

// From cross-products, a score with less than this share of the variance has under six digits.
constexpr double kWeakestScore = 1e-10;
// What a pass over a matrix costs for each number, in operations of a matrix product.
constexpr double kPassCost = 10;

// In the units of the centred tables, y is about y_mean + loadings rotations' (x - x_mean).
struct FoldModel {
  Vector mean;  // of x above y
  Matrix rotations, loadings;
};

// The second improved kernel algorithm of Dayal and MacGregor (1997), which needs no samples.
// Gives nothing if a component would be inaccurate.
std::optional<FoldModel> fit_downdated(const TrainingProducts& products, Index capacity) {
  if (!products.is_accurate()) return std::nullopt;
  Matrix cross = products.cross();
  const Index features = cross.rows(), responses = cross.cols();
  const double x_norm = products.x_norm(), noise = 4 * kEpsilon * x_norm * products.y_norm();
  Matrix rotations(features, capacity), x_loadings(features, capacity);
  Matrix y_loadings(responses, capacity);
  std::optional<DeflatedProduct> deflated;
  double formed_norm = 0;
  Index count = 0;
  for (double norm; count < capacity && (norm = cross.norm()) > noise; ++count) {
    if (responses > 1 && (!deflated || norm < kLargestShrinkage * formed_norm)) {
      deflated.emplace(cross, capacity - count);
      formed_norm = norm;
    }
    Vector rotation = deflated ? deflated->top().left : Vector(cross / norm);
    project_out(rotation, rotations.leftCols(count), x_loadings.leftCols(count));
    const Vector image = products.image(rotation);
    const double energy = image.dot(rotation);
    if (!(energy > kWeakestScore * x_norm * x_norm * std::max(1.0, rotation.squaredNorm()))) {
      return std::nullopt;
    }
    rotations.col(count) = rotation;
    x_loadings.col(count) = image * (1 / energy);
    y_loadings.col(count) = transpose_times(cross, rotation) / energy;
    subtract_outer(cross, image, y_loadings.col(count));
    if (deflated) deflated->subtract(image, y_loadings.col(count));
  }
  const Vector& gains = products.gains();
  return FoldModel{products.mean(), gains.head(features).asDiagonal() * rotations.leftCols(count),
                   gains.tail(responses).cwiseInverse().asDiagonal() * y_loadings.leftCols(count)};
}

Matrix raw_rows(const Table& table, const Indices& rows) {
  Matrix result(table.columns, rows.size());
  std::visit(
      [&](auto* values) {
        for (Index i = 0; i < result.cols(); ++i) {
          std::copy_n(values + rows[i] * table.columns, table.columns, result.col(i).data());
        }
      },
      table.values);
  return result;
}

FoldModel fit_anew(const std::vector<CentredTable>& tables, const Indices& rows, Index capacity,
                   bool scale) {
  const Table &x = tables[0].source(), &y = tables[1].source();
  const Index count = rows.size();
  const Matrix x_rows = raw_rows(x, rows), y_rows = raw_rows(y, rows);
  Vector weights(count);
  for (Index i = 0; i < count; ++i) weights[i] = x.weight(rows[i]);
  require((weights.array() > 0).count() >= 2, "cv must leave each fold 2 samples to learn from");
  weights /= weights.mean();
  const double* given = x.weights ? weights.data() : nullptr;
  const PlsModel model =
      fit_pls({x_rows.data(), count, x.columns, x.name, given},
              {y_rows.data(), count, y.columns, y.name, given}, PlsForm::nipals, {capacity}, scale);

  const auto [x_mean, x_scale] = tables[0].standardization();
  const auto [y_mean, y_scale] = tables[1].standardization();
  const Indices &features = tables[0].varying(), &responses = tables[1].varying();
  const Vector x_shift = (model.x_units.mean - x_mean).cwiseQuotient(x_scale)(features);
  const Vector y_shift = (model.y_units.mean - y_mean).cwiseQuotient(y_scale)(responses);
  const Matrix rotations =
      x_scale.cwiseQuotient(model.x_units.scale).asDiagonal() * model.components.x.rotations;
  const Matrix loadings =
      model.y_units.scale.cwiseQuotient(y_scale).asDiagonal() * model.components.y.loadings;
  return {stack({x_shift, y_shift}), rotations(features, Eigen::all),
          loadings(responses, Eigen::all)};
}

// Responses x components, in the units of the centred tables.
Matrix squared_errors(const std::vector<CentredTable>& tables, const Indices& rows,
                      const FoldModel& model, Index components) {
  const Index features = model.rotations.rows(), responses = model.loadings.rows();
  const Index count = rows.size();
  const Vector mean_scores = transpose_times(model.rotations, model.mean.head(features));
  Matrix errors = Matrix::Zero(responses, components);
  Matrix buffer(features + responses, std::min(kBatchSamples, count));
  for (Index first = 0; first < count; first += kBatchSamples) {
    auto batch = buffer.leftCols(std::min(kBatchSamples, count - first));
    read_rows(tables[0], rows, first, batch.topRows(features));
    read_rows(tables[1], rows, first, batch.bottomRows(responses));
    const Vector roots = root_weights(tables[0], rows, first, batch.cols());
    Matrix scores = transpose_times(batch.topRows(features), model.rotations);
    Matrix residuals = batch.bottomRows(responses).transpose();
    subtract_outer(scores, roots, mean_scores);
    subtract_outer(residuals, roots, model.mean.tail(responses));
    for (Index k = 0; k < components; ++k) {
      if (k < scores.cols()) subtract_outer(residuals, scores.col(k), model.loadings.col(k));
      errors.col(k) += residuals.colwise().squaredNorm().transpose();
    }
  }
  return errors;
}

// Checks the folds. Says whether they test each row exactly once, and learn from all the others.
bool is_partition(const std::vector<Fold>& folds, Index rows) {
  require(!folds.empty(), "cv must give at least one fold");
  const auto inside = [&](const Indices& some) {
    return std::all_of(some.begin(), some.end(), [&](Index i) { return i >= 0 && i < rows; });
  };
  Indices tests(rows, 0);
  bool complements = true;
  for (const Fold& fold : folds) {
    require(inside(fold.test) && (!fold.train || inside(*fold.train)), "cv must give rows of X");
    for (Index row : fold.test) ++tests[row];
    complements &= !fold.train;
  }
  return complements && std::count(tests.begin(), tests.end(), 1) == rows;
}

Indices other_rows(const Indices& taken, Index rows) {
  std::vector<bool> is_taken(rows);
  for (Index row : taken) is_taken[row] = true;
  Indices others;
  for (Index row = 0; row < rows; ++row) {
    if (!is_taken[row]) others.push_back(row);
  }
  return others;
}

}  // namespace

PlsValidation cross_validate_pls(const Table& x, const Table& y, const std::vector<Fold>& folds,
                                 Index components, bool scale) {
  require(x.rows == y.rows, "X and y must have the same number of samples");
  require(components >= 1, "max_components must be positive");
  const std::vector<CentredTable> tables{{x, scale}, {y, scale}};
  const Index features = tables[0].feature_count(), fold_count = folds.size();
  const bool partition = is_partition(folds, x.rows);
  components = std::min({components, x.columns, x.rows - 1});

  // A Gram matrix pays if forming it and passing over it costs less than passing over the samples.
  const auto pays = [&](double samples, double passes) {
    return features * (samples + kPassCost * passes) < kPassCost * passes * samples;
  };
  const bool has_gram = pays(double(x.rows), double(fold_count * components));
  // Large folds that add up to the whole are each summed once, in no more memory than X takes.
  std::vector<RowSums> parts;
  RowSums all;
  if (has_gram && partition && fold_count * features <= x.rows) {
    for (const Fold& fold : folds) parts.push_back(sum_rows(tables, fold.test, true));
    all = total_of(parts);
  } else {
    all = sum_rows(tables, other_rows({}, x.rows), has_gram);
  }
  all.scatter.gram = mirrored(std::move(all.scatter.gram));

  const Vector y_scale = tables[1].standardization().scale;
  PlsValidation result{Matrix(components, fold_count), Matrix::Zero(components, y.columns), 0, {}};
  for (Index i = 0; i < fold_count; ++i) {
    const Fold& fold = folds[i];
    const Index tested = fold.test.size();
    std::optional<FoldModel> model;
    if (!fold.train && x.rows - tested >= 2) {
      const RowSums left_out =
          parts.empty()
              ? sum_rows(tables, fold.test, has_gram && pays(double(tested), double(components)))
              : std::move(parts[i]);
      model = fit_downdated({all, left_out, scale},
                            std::min({components, features, x.rows - tested - 1}));
    }
    if (!model) {
      model = fit_anew(tables, fold.train ? *fold.train : other_rows(fold.test, x.rows), components,
                       scale);
      ++result.refits;
    }
    const Matrix errors = y_scale.cwiseAbs2().asDiagonal() *
                          tables[1].widen(squared_errors(tables, fold.test, *model, components));
    result.fold_errors.col(i) = errors.colwise().sum();
    result.response_errors += errors.transpose();
  }
  result.model = fit_pls(tables, PlsForm::nipals, {components}, {},
                         has_gram ? std::optional(std::move(all.scatter)) : std::nullopt);
  return result;
}

}  // namespace crosspose::subspace
