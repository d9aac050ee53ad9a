#include "bindings.hpp"
#include "crosspose/linalg/products.hpp"
#include "crosspose/linalg/projection.hpp"
#include "crosspose/runtime/checks.hpp"
#include "crosspose/subspace/bilinear.hpp"
#include "crosspose/subspace/cca.hpp"
#include "crosspose/subspace/coupled.hpp"
#include "crosspose/subspace/lda.hpp"
#include "crosspose/subspace/pls.hpp"
#include "crosspose/subspace/pls_validation.hpp"

namespace crosspose::bindings {
namespace {

using namespace subspace;
using namespace py::literals;
using CountAndEnergy = std::pair<Index, double>;
using Weights = std::optional<Array<double>>;

template <class Job>
auto without_gil(Job job) {
  const WithoutGil released;
  return job();
}

Table table_of(const py::array& array, std::string name, const Weights& weights = {}) {
  require(array.ndim() == 2, "a table must have two axes");
  Table table{{}, array.shape(0), array.shape(1), std::move(name)};
  if (py::isinstance<Array<float>>(array)) {
    table.values = static_cast<const float*>(array.data());
  } else {
    require(py::isinstance<Array<double>>(array), "a table must be contiguous float32 or float64");
    table.values = static_cast<const double*>(array.data());
  }
  if (weights) {
    require(weights->size() == table.rows, "sample_weight must have one value for each sample");
    table.weights = weights->data();
  }
  return table;
}

Views views_of(const std::vector<py::array>& arrays, std::vector<Indices> people,
               const Weights& weights = {}) {
  Views views{{}, std::move(people)};
  for (const py::array& array : arrays) {
    views.tables.push_back(
        table_of(array, "views[" + std::to_string(views.tables.size()) + "]", weights));
  }
  return views;
}

Dimension dimension_of(CountAndEnergy size) {
  require(size.first >= 1 && size.second > 0, "n_components must be positive");
  return {size.first, size.second};
}

// The arrays below are moved into NumPy, not copied.
py::tuple to_python(Standardization& units) {
  return py::make_tuple(std::move(units.mean), std::move(units.scale));
}

py::tuple to_python(Projector& projector) {
  return py::make_tuple(std::move(projector.weights), std::move(projector.offset));
}

py::tuple to_python(PlsView& view) {
  return py::make_tuple(std::move(view.weights), std::move(view.rotations),
                        std::move(view.loadings));
}

template <class Item>
py::list to_python(std::vector<Item>& items) {
  py::list list;
  for (Item& item : items) list.append(to_python(item));
  return list;
}

py::dict to_python(PlsModel& model) {
  PlsComponents& parts = model.components;
  Eigen::VectorXi steps(parts.convergence.size());
  bool converged = true;
  for (Index k = 0; k < steps.size(); ++k) {
    steps[k] = int(parts.convergence[k].steps);
    converged &= parts.convergence[k].reached;
  }
  return py::dict("x_units"_a = to_python(model.x_units), "y_units"_a = to_python(model.y_units),
                  "x"_a = to_python(parts.x), "y"_a = to_python(parts.y),
                  "coupling"_a = std::move(parts.coupling), "shares"_a = std::move(parts.shares),
                  "y_shares"_a = std::move(parts.y_shares),
                  "energies"_a = std::move(parts.energies), "steps"_a = std::move(steps),
                  "converged"_a = converged);
}

py::dict pls(const py::array& x, const py::array& y, const Weights& weights, PlsForm form,
             CountAndEnergy size, bool scale, std::pair<double, Index> stop) {
  const Table x_table = table_of(x, "X", weights), y_table = table_of(y, "y", weights);
  PlsModel model = without_gil([&] {
    return fit_pls(x_table, y_table, form, dimension_of(size), scale, {stop.first, stop.second});
  });
  return to_python(model);
}

Indices indices_of(const Array<Index>& array) {
  return {array.data(), array.data() + array.size()};
}

py::dict validated_pls(
    const py::array& x, const py::array& y, const Weights& weights,
    const std::vector<std::pair<Array<Index>, std::optional<Array<Index>>>>& splits,
    Index components, bool scale) {
  const Table x_table = table_of(x, "X", weights), y_table = table_of(y, "y", weights);
  std::vector<Fold> folds;
  for (const auto& [test, train] : splits) {
    folds.push_back({indices_of(test), train ? std::optional(indices_of(*train)) : std::nullopt});
  }
  PlsValidation result =
      without_gil([&] { return cross_validate_pls(x_table, y_table, folds, components, scale); });
  py::dict fitted = to_python(result.model);
  fitted["fold_errors"] = std::move(result.fold_errors);
  fitted["response_errors"] = std::move(result.response_errors);
  fitted["refits"] = result.refits;
  return fitted;
}

py::tuple cca(const std::vector<py::array>& arrays, std::vector<Indices> people,
              const Weights& weights, const std::vector<double>& ridges, CcaObjective objective,
              CountAndEnergy size, bool correlated_only, bool scale) {
  const Views views = views_of(arrays, std::move(people), weights);
  const CcaOptions options{objective, dimension_of(size), correlated_only};
  auto [units, parts] = without_gil([&] { return fit_cca(views, ridges, options, scale); });
  return py::make_tuple(to_python(units), std::move(parts.values), to_python(parts.projectors));
}

py::tuple bilinear(const std::vector<py::array>& arrays, CountAndEnergy size, bool scale) {
  const Views views = views_of(arrays, {});
  auto [units, parts] = without_gil([&] { return fit_bilinear(views, dimension_of(size), scale); });
  return py::make_tuple(to_python(units), std::move(parts.singular_values), std::move(parts.shares),
                        std::move(parts.bases));
}

py::dict lda(const py::array& x, const Array<Index>& y, std::optional<double> shrinkage,
             Vector priors, double tolerance, Matrix covariance) {
  const Table table = table_of(x, "X");
  const Indices labels = indices_of(y);
  const LdaOptions options{shrinkage, std::move(priors), tolerance, std::move(covariance)};
  LdaModel model = without_gil([&] { return fit_lda(table, labels, options); });
  return py::dict("mean"_a = std::move(model.mean), "class_means"_a = std::move(model.class_means),
                  "directions"_a = std::move(model.directions),
                  "class_scores"_a = std::move(model.class_scores),
                  "values"_a = std::move(model.values), "priors"_a = std::move(model.priors),
                  "shrinkage"_a = model.shrinkage);
}

py::tuple coupled(const std::vector<py::array>& arrays, std::vector<Indices> people,
                  const std::vector<std::pair<std::vector<int>, int>>& poses_and_kept,
                  Coupling coupling, CountAndEnergy size, double ridge, bool discriminant,
                  std::optional<double> shrinkage, std::vector<std::pair<int, int>> adjacent,
                  bool concurrent) {
  Views views = views_of(arrays, std::move(people));
  views.concurrent = concurrent;
  std::vector<PoseGroup> groups;
  for (const auto& [poses, kept] : poses_and_kept) groups.push_back({poses, kept});
  const CoupledOptions options{coupling,     dimension_of(size), ridge,
                               discriminant, shrinkage,          std::move(adjacent)};
  CoupledModel model = without_gil([&] { return fit_coupled(views, groups, options); });
  return py::make_tuple(std::move(model.means), std::move(model.bases), to_python(model.spaces));
}

Matrix scores(const py::array& x, std::string name, const VectorView& mean,
              const MatrixView& weights, const VectorView& offset) {
  const Table table = table_of(x, std::move(name));
  return without_gil([&] { return project(table, mean, weights, offset); });
}

Matrix checked_times(const MatrixView& a, const MatrixView& b) {
  require(a.cols() == b.rows(), "the model's arrays do not fit one another");
  return times(a, b);
}

}  // namespace

void bind_subspace(py::module_& module) {
  py::enum_<PlsForm>(module, "PlsForm")
      .value("nipals", PlsForm::nipals)
      .value("simpls", PlsForm::simpls)
      .value("canonical", PlsForm::canonical)
      .value("svd", PlsForm::svd);
  py::enum_<CcaObjective>(module, "CcaObjective")
      .value("sumcor", CcaObjective::sumcor)
      .value("maxvar", CcaObjective::maxvar);
  py::enum_<Coupling>(module, "Coupling")
      .value("pls", Coupling::pls)
      .value("bilinear", Coupling::bilinear)
      .value("cca", Coupling::cca);
  module.def("fit_pls", &pls);
  module.def("cross_validate_pls", &validated_pls);
  module.def("fit_cca", &cca, "views"_a, "people"_a, "weights"_a, "ridges"_a, "objective"_a,
             "size"_a, "correlated_only"_a, "scale"_a);
  module.def("fit_bilinear", &bilinear);
  module.def("fit_lda", &lda);
  module.def("fit_coupled", &coupled, "views"_a, "people"_a, "groups"_a, "coupling"_a, "size"_a,
             "ridge"_a, "discriminant"_a, "shrinkage"_a, "adjacent"_a, "concurrent"_a);
  module.def("latent_scores", &scores);
  module.def("matrix_product", &checked_times, ReleaseGil());
  module.def("dual_basis", &dual_basis, ReleaseGil());
}

}  // namespace crosspose::bindings
