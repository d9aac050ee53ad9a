#include "crosspose/subspace/lda.hpp"

#include "crosspose/linalg/factored.hpp"
#include "crosspose/linalg/products.hpp"
#include "crosspose/linalg/spectrum.hpp"
#include "crosspose/runtime/checks.hpp"

namespace crosspose::subspace {
namespace {

// A direction that varies between the classes but not within them separates them perfectly.
// It is given this variance, in place of zero, so that it leads and yet stays finite.
constexpr double kLeastVariance = 1e-8;

Vector class_sizes(const Indices& labels, Index samples) {
  require(Index(labels.size()) == samples, "X and y must have the same number of samples");
  const auto [lowest, highest] = std::minmax_element(labels.begin(), labels.end());
  require(*lowest >= 0 && *highest < samples, "labels must count from 0");
  Vector sizes = Vector::Zero(*highest + 1);
  for (Index label : labels) ++sizes[label];
  require(sizes.minCoeff() > 0, "every class must have a sample");
  require(sizes.size() > 1, "y must have at least two classes, but has 1 class");
  require(sizes.size() < samples,
          "y has one sample per class, so the scatter within classes is unknown. "
          "The number of samples must be more than the number of classes");
  return sizes;
}

struct WithinClasses {
  Matrix means;
  Matrix residuals;  // or, if `compressed`, stand-ins of full rank with the same scatter
  bool compressed;
  Vector spreads;  // each feature's deviation within the classes, or overall if it is pure
  Eigen::Array<bool, Eigen::Dynamic, 1> pure;  // constant within each class
};

Matrix class_means(const CentredTable& table, const Indices& labels, const Vector& sizes) {
  Matrix sums = Matrix::Zero(table.feature_count(), sizes.size());
  Vector sample(table.feature_count());
  for (Index i = 0; i < table.sample_count(); ++i) {
    table.copy_samples(i, sample);
    sums.col(labels[i]) += sample;
  }
  return sums * sizes.cwiseInverse().asDiagonal();
}

WithinClasses split_by_class(const CentredTable& table, const Indices& labels, const Vector& sizes,
                             const LdaOptions& options) {
  const Index features = table.feature_count(), count = table.sample_count();
  WithinClasses result{class_means(table, labels, sizes), {}, false, {}, {}};
  const auto read = [&](Index first, Eigen::Ref<Matrix> batch) {
    for (Index i = 0; i < batch.cols(); ++i) {
      table.copy_samples(first + i, batch.col(i));
      batch.col(i) -= result.means.col(labels[first + i]);
    }
  };
  std::optional<std::vector<Matrix>> compressed;
  const bool given = options.covariance.size() > 0;
  // Ledoit and Wolf's share needs the residuals themselves.
  if (!given && options.shrinkage && count - sizes.size() > 2 * features) {
    compressed =
        compress_samples(scatter_of(read, count, features, 0), {features}, 1, kWeakestPivot);
  }
  result.compressed = compressed.has_value();
  if (compressed) {
    result.residuals = std::move(compressed->front());
  } else if (given) {
    const Matrix covariance = options.covariance(table.varying(), table.varying());
    result.residuals = samples_with_scatter(double(count) * covariance);
  } else {
    result.residuals.resize(features, count);
    read(0, result.residuals);
  }

  Vector within = Vector::Zero(features);
  for (const auto residual : result.residuals.colwise()) within += residual.cwiseAbs2();
  const Vector between = times(result.means.cwiseAbs2(), sizes);
  result.pure = within.array() <= 1e-20 * between.array();
  result.spreads = (result.pure.select(between, within) / double(count)).cwiseSqrt();
  return result;
}

double ledoit_wolf_share(const Matrix& coordinates, const Matrix& covariance, Index features) {
  const double count = double(coordinates.cols()), squares = covariance.squaredNorm();
  const double distance = squares - covariance.trace() * covariance.trace() / double(features);
  const double fourths = coordinates.colwise().squaredNorm().squaredNorm();
  const double error = (fourths / count - squares) / count;
  return distance > 0 ? std::clamp(error / distance, 0.0, 1.0) : 0;
}

}  // namespace

LdaModel fit_lda(const Table& table, const Indices& labels, const LdaOptions& options) {
  const double asked = options.shrinkage.value_or(0);
  require(asked >= 0 && asked <= 1, "shrinkage must be from 0 to 1");
  const Matrix& given = options.covariance;
  require(given.size() == 0 || (given.rows() == table.columns && given.cols() == table.columns),
          "the covariance must have a row and a column for each feature");
  require(!table.weights, "LDA takes no weights");
  const CentredTable centred(table, asked == 0 && given.size() == 0);
  const Index features = centred.feature_count(), count = table.rows;
  const Vector sizes = class_sizes(labels, count);
  LdaModel model;
  model.priors = options.priors.size() > 0 ? options.priors : sizes / double(count);
  require(model.priors.size() == sizes.size(), "priors must have one value for each class");

  WithinClasses classes = split_by_class(centred, labels, sizes, options);
  // Shrinkage towards the identity is tied to the caller's units; all else is free of them.
  const bool keeps_units = asked > 0 && !classes.pure.all();
  const Vector gains = keeps_units ? Vector::Ones(features) : classes.spreads.cwiseInverse().eval();
  classes.residuals.array().colwise() *= classes.pure.select(0.0, gains).array();
  const double norm = classes.residuals.norm();
  const bool drops = options.tolerance > 0 && options.shrinkage == 0.0;
  const Factored within =
      drops ? Factored(std::move(classes.residuals), options.tolerance * std::sqrt(double(count)))
      : classes.compressed && !classes.pure.any()
          ? Factored(std::move(classes.residuals))
          : Factored(std::move(classes.residuals), 1e-10 * norm, weakest_pivot_under(asked));

  Matrix covariance = within.scatter() / double(count);
  model.shrinkage =
      options.shrinkage ? asked : ledoit_wolf_share(within.coordinates(), covariance, features);
  const double added = model.shrinkage * covariance.trace() / double(std::max<Index>(features, 1));
  covariance *= 1 - model.shrinkage;
  covariance.diagonal().array() += added;
  const Matrix root = cholesky(std::move(covariance));

  // The class means, whitened: the part that the residuals span, above the part that they do not.
  const Vector centre = times(classes.means, model.priors);
  const Matrix offsets = gains.asDiagonal() * (classes.means.colwise() - centre);
  const Matrix inside = within.reduce(offsets);
  Matrix outside(0, sizes.size());
  const double outside_gain = 1 / std::sqrt(added > 0 ? added : kLeastVariance);
  if (within.rank() < features && !drops) {
    outside = offsets - within.expand(inside);
    // With too few samples S_W is singular by chance. Then it is inverted where it is known.
    if (added == 0 && features > count - sizes.size()) {
      outside.array().colwise() *= classes.pure.cast<double>();
    }
    if (outside.norm() <= 1e-8 * offsets.norm()) outside.resize(0, sizes.size());
    outside *= outside_gain;
  }
  const Matrix whitened = stack({solve_lower(root, inside), outside});
  const SingularTriples svd = top_singular_triples(whitened * model.priors.cwiseSqrt().asDiagonal(),
                                                   {sizes.size() - 1}, 1e-12);

  Matrix directions = within.expand(solve_lower_transpose(root, svd.left.topRows(within.rank())));
  if (outside.rows() > 0) {
    Matrix rest = svd.left.bottomRows(features);
    rest -= within.expand(within.reduce(rest));  // the gain would magnify what rounding left there
    directions += outside_gain * rest;
  }
  directions.array().colwise() *= gains.array();

  const auto [mean, scale] = centred.standardization();
  const Vector signs = leading_signs(classes.spreads.asDiagonal() * directions);
  apply_signs(directions, signs);
  model.class_scores = transpose_times(directions, classes.means.colwise() - centre);
  model.directions = scale.cwiseInverse().asDiagonal() * centred.widen(std::move(directions));
  model.class_means = (scale.asDiagonal() * centred.widen(classes.means)).colwise() + mean;
  model.mean = mean + scale.cwiseProduct(centred.widen(centre));
  model.values = svd.values.cwiseAbs2();
  return model;
}

}  // namespace crosspose::subspace
