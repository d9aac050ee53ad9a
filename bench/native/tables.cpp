// Distances and subspace fits. The fits run on the system's BLAS, which chooses its own threads.
#include "crosspose/linalg/products.hpp"
#include "crosspose/matching/distances.hpp"
#include "crosspose/subspace/cca.hpp"
#include "crosspose/subspace/lda.hpp"
#include "crosspose/subspace/pls.hpp"
#include "timed.hpp"

namespace {

using namespace crosspose;
using namespace crosspose::subspace;
using linalg::Index;

// The arguments are the probes, the gallery rows and their width. Half of the bins are empty.
void distance_matrix(benchmark::State& state, Metric metric) {
  const Rows<float> gallery = Rows<float>::Random(state.range(1), state.range(2)).cwiseMax(0);
  const Rows<float> probes = gallery.topRows(state.range(0));
  timed(
      state, [&] { return distances<float>(probes, gallery, metric); },
      [](const Rows<float>& found) { return found.diagonal().isZero(1e-5) && found(0, 1) > 0.1; });
}

// Noisy views of 60 shared factors whose strength decays.
struct Samples {
  std::vector<Matrix> values;
  Views views;

  Samples(Index count, Index features, Index view_count) : values(view_count) {
    const Vector strengths = Vector::LinSpaced(60, 1, 60).array().rsqrt();
    const Matrix factors = strengths.asDiagonal() * Matrix::Random(60, count);
    for (Matrix& view : values) {
      view = times(Matrix::Random(features, 60), factors) + 0.6 * Matrix::Random(features, count);
      views.tables.push_back({static_cast<const double*>(view.data()), count, features, "view"});
    }
  }
};

// The arguments are the samples, features and components.
void pls(benchmark::State& state) {
  const Samples samples(state.range(0), state.range(1), 2);
  const auto& tables = samples.views.tables;
  const Index count = state.range(2);
  timed(
      state, [&] { return fit_pls(tables[0], tables[1], PlsForm::nipals, {count}, true); },
      [&](const PlsModel& model) {
        return column_gram(model.components.x.weights).isApprox(Matrix::Identity(count, count));
      });
}

// The same, and then the views.
void cca(benchmark::State& state, CcaObjective objective) {
  const Samples samples(state.range(0), state.range(1), state.range(3));
  const std::vector<double> ridges(state.range(3), 0.1);
  timed(
      state, [&] { return fit_cca(samples.views, ridges, {objective, {state.range(2)}}, false); },
      [&](const CcaModel& model) { return model.components.values[0] > 0.9 * state.range(3); });
}

// The arguments are the samples, features and classes.
void lda(benchmark::State& state) {
  const Samples samples(state.range(0), state.range(1), 1);
  Indices labels(state.range(0));
  for (std::size_t i = 0; i < labels.size(); ++i) labels[i] = i % state.range(2);
  timed(
      state, [&] { return fit_lda(samples.views.tables[0], labels, {}); },
      [&](const LdaModel& model) { return model.values.size() == state.range(2) - 1; });
}

constexpr auto kMs = benchmark::kMillisecond;
BENCHMARK_CAPTURE(distance_matrix, chi2, Metric::chi2)->Args({249, 2000, 12544})->Unit(kMs);
BENCHMARK_CAPTURE(distance_matrix, cosine, Metric::cosine)->Args({249, 2000, 512})->Unit(kMs);
BENCHMARK(pls)->Args({100, 2000, 30})->Args({20000, 200, 20})->Unit(kMs);
BENCHMARK_CAPTURE(cca, sumcor, CcaObjective::sumcor)
    ->Args({100, 2000, 30, 2})
    ->Args({100, 1600, 40, 15})
    ->Unit(kMs);
BENCHMARK_CAPTURE(cca, maxvar, CcaObjective::maxvar)->Args({100, 1600, 40, 15})->Unit(kMs);
BENCHMARK(lda)->Args({10000, 200, 10})->Args({400, 2000, 40})->Unit(kMs);

}  // namespace
