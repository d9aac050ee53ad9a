#include "crosspose/subspace/cca.hpp"

#include "crosspose/linalg/between_blocks.hpp"
#include "crosspose/linalg/products.hpp"
#include "crosspose/runtime/checks.hpp"

namespace crosspose::subspace {
namespace {

using Whitened = std::vector<const WhitenedView*>;

// A correlation below this share of the largest possible is rounding error.
constexpr double kNoCorrelation = 1e-11;

std::vector<MatrixView> blocks_of(const Whitened& views) {
  std::vector<MatrixView> blocks;
  for (const WhitenedView* view : views) blocks.emplace_back(view->samples);
  return blocks;
}

Eigenpairs solve_sumcor(const Whitened& views, const CcaOptions& options) {
  const std::vector<MatrixView> blocks = blocks_of(views);
  const bool positive = options.correlated_only || options.dimension.energy < 1;
  const Dimension dimension =
      positive ? options.dimension.at_most(views[0]->source.table.sample_count() - 1)
               : options.dimension;
  double bound = 0;
  for (const WhitenedView* view : views) bound = std::max(bound, view->bound);

  Eigenpairs pairs;
  if (views.size() == 2) {
    const double negligible = kNoCorrelation * std::sqrt(views[0]->bound * views[1]->bound);
    const SingularTriples svd =
        top_singular_triples(times_transpose(blocks[0], blocks[1]), {dimension.count}, negligible);
    pairs = {svd.values, stack({svd.left, svd.right}) * std::sqrt(0.5)};
  }
  if (views.size() != 2 || (!positive && pairs.values.size() < dimension.count)) {
    pairs = top_eigenpairs_between(blocks, dimension.count, bound);
  }
  if (positive) {
    const double floor = views.size() == 2 ? 0 : kNoCorrelation * bound;
    const Vector gains = pairs.values.head((pairs.values.array() > floor).count());
    const Index count = dimension.among(gains, gains.sum());
    pairs = {gains.head(count), pairs.vectors.leftCols(count)};
  }
  pairs.values.array() += 1;
  return pairs;
}

// With people missing, each view also fits a constant, since its own mean is not the common one
// (van de Velden and Takane 2012). The constants' rows follow those of all the views.
Matrix stack_incomplete(const Whitened& views) {
  Index rows = 0, people = 0;
  for (const WhitenedView* view : views) {
    rows += view->samples.rows();
    for (Index person : view->source.people) people = std::max(people, person + 1);
  }
  Matrix stacked = Matrix::Zero(rows + views.size(), people);
  Vector shares = Vector::Zero(people);
  Index first = 0, constant = rows;
  for (const WhitenedView* view : views) {
    const Matrix& samples = view->samples;
    for (Index i = 0; i < samples.cols(); ++i) {
      const Index person = view->source.people[i];
      stacked.col(person).segment(first, samples.rows()) = samples.col(i);
      stacked(constant, person) = 1 / std::sqrt(double(samples.cols()));
      shares[person] += 1.0 / views.size();
    }
    first += samples.rows();
    ++constant;
  }
  for (Index person = 0; person < people; ++person) {
    if (shares[person] > 0) stacked.col(person) /= std::sqrt(shares[person]);
  }
  // Giving everyone the same score would fit perfectly.
  const Vector trivial = shares.cwiseSqrt().normalized();
  subtract_outer(stacked, times(stacked, trivial), trivial);
  return stacked;
}

}  // namespace

WhitenedView::WhitenedView(const FactoredView& view, double ridge) : source(view) {
  const Index rank = view.factored.rank();
  require(ridge >= 0 && ridge <= 1e12, "ridge must be from 0 to 1e12");
  if (ridge == 0 && rank >= view.table.sample_count() - 1) {
    throw std::invalid_argument(view.table.name() + " has rank " + std::to_string(rank) + " with " +
                                std::to_string(view.table.sample_count()) +
                                " samples, so with ridge=0 it correlates perfectly with anything: "
                                "give it a ridge above 0, such as 0.1");
  }
  Matrix block = view.factored.scatter();
  const double added = ridge * block.trace() / double(rank), largest = block.norm();
  bound = largest / (largest + added);
  block.diagonal().array() += added;
  root = cholesky(std::move(block));
  samples = solve_lower(root, view.factored.coordinates());
}

CcaComponents cca_components(const Whitened& views, const CcaOptions& options) {
  require(views.size() >= 2, "views must hold at least two tables");
  const bool complete = views[0]->source.people.empty();
  Index people = views[0]->source.table.sample_count();
  Eigenpairs pairs;
  if (options.objective == CcaObjective::sumcor) {
    require(complete, "people may be missing from a view only with objective='maxvar'");
    pairs = solve_sumcor(views, options);
  } else {
    const Matrix stacked = complete ? stack(blocks_of(views)) : stack_incomplete(views);
    if (!complete) people = stacked.cols();
    SingularTriples svd = top_singular_triples(stacked, options.dimension.at_most(people - 1));
    pairs = {svd.values.cwiseAbs2(), std::move(svd.left)};
  }

  // From scatter to covariance.
  pairs.vectors *= std::sqrt(complete ? views[0]->source.table.total_weight() : double(people));
  CcaComponents result{std::move(pairs.values), {}};
  Index first = 0, constant = pairs.vectors.rows() - views.size();
  for (const WhitenedView* view : views) {
    const Index rank = view->samples.rows();
    Vector offset = Vector::Zero(result.values.size());
    if (!complete) offset = pairs.vectors.row(constant++) / std::sqrt(double(view->samples.cols()));
    result.projectors.push_back(
        {solve_lower_transpose(view->root, pairs.vectors.middleRows(first, rank)), offset});
    first += rank;
  }
  return result;
}

CcaModel fit_cca(const Views& views, const std::vector<double>& ridges, const CcaOptions& options,
                 bool scale) {
  require(!ridges.empty() && ridges.size() == views.tables.size(),
          "ridge must have one value for each view");
  const double weakest = weakest_pivot_under(*std::min_element(ridges.begin(), ridges.end()));
  std::vector<FactoredView> factored = factor_views(views, scale, weakest, true);
  std::vector<WhitenedView> whitened;
  whitened.reserve(factored.size());
  Whitened all;
  for (std::size_t i = 0; i < factored.size(); ++i) {
    all.push_back(&whitened.emplace_back(factored[i], ridges[i]));
  }

  CcaModel model{{}, cca_components(all, options)};
  Vector signs;
  for (std::size_t i = 0; i < factored.size(); ++i) {
    // Moved out, so that each view's samples are freed as its weights arrive.
    const FactoredView view = std::move(factored[i]);
    Projector& projector = model.components.projectors[i];
    projector.weights = view.table.widen(view.factored.expand(std::move(projector.weights)));
    if (i == 0) signs = leading_signs(projector.weights);
    projector.apply_signs(signs);
    model.units.push_back(view.table.standardization());
  }
  return model;
}

}  // namespace crosspose::subspace
