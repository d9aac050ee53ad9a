#include "crosspose/subspace/fold_products.hpp"

#include "crosspose/linalg/passes_simd.hpp"
#include "crosspose/linalg/products.hpp"

namespace crosspose::subspace {
namespace {

constexpr double kLeastShareLeft = 1e-6;

}  // namespace

void RowSums::add_image(const Vector& direction, double factor, Vector& image) const {
  if (scatter.gram.size() > 0) return add_product(image, factor, scatter.gram, direction);
  const Vector scaled = factor * direction;
  Vector scores(samples.cols());
  dispatch<PassKernels>([&](auto simd) {
    simd.score_and_return(samples.data(), samples.cols(), samples.rows(), scaled.data(),
                          scores.data(), image.data());
  });
}

void read_rows(const CentredTable& table, const Indices& rows, Index first,
               Eigen::Ref<Matrix> batch) {
  for (Index start = 0, end = 1; start < batch.cols(); start = end++) {
    while (end < batch.cols() && rows[first + end] == rows[first + end - 1] + 1) ++end;
    table.copy_samples(rows[first + start], batch.middleCols(start, end - start));
  }
}

Vector root_weights(const CentredTable& table, const Indices& rows, Index first, Index count) {
  Vector weights(count);
  for (Index i = 0; i < count; ++i) weights[i] = table.source().weight(rows[first + i]);
  return weights.cwiseSqrt();
}

RowSums sum_rows(const std::vector<CentredTable>& tables, const Indices& rows, bool form_gram) {
  const Index features = tables[0].feature_count(), responses = tables[1].feature_count();
  const Index count = rows.size();
  // The last row's products with the samples are their weighted sums.
  Matrix trailing(responses + 1, count);
  read_rows(tables[1], rows, 0, trailing.topRows(responses));
  trailing.bottomRows(1) = root_weights(tables[0], rows, 0, count).transpose();

  RowSums result;
  Vector x_squares = Vector::Zero(features);
  if (form_gram) {
    const auto read = [&](Index first, Eigen::Ref<Matrix> batch) {
      read_rows(tables[0], rows, first, batch.topRows(features));
      batch.bottomRows(responses + 1) = trailing.middleCols(first, batch.cols());
    };
    result.scatter = scatter_of(read, count, features, responses + 1);
    x_squares = result.scatter.gram.diagonal();
  } else {
    result.samples.resize(features, count);
    read_rows(tables[0], rows, 0, result.samples);
    result.scatter.cross = times_transpose(result.samples, trailing);
    for (const auto sample : result.samples.colwise()) x_squares += sample.cwiseAbs2();
  }
  const Vector y_sums = times_transpose(trailing, trailing.bottomRows(1));
  const Vector y_squares = trailing.topRows(responses).rowwise().squaredNorm();
  result.weight = y_sums[responses];
  result.sums = stack({result.scatter.cross.col(responses), y_sums.head(responses)});
  result.squares = stack({x_squares, y_squares});
  result.scatter.cross.conservativeResize(features, responses);
  return result;
}

RowSums total_of(const std::vector<RowSums>& parts) {
  RowSums total = parts.front();
  for (auto part = parts.begin() + 1; part != parts.end(); ++part) {
    total.weight += part->weight;
    total.sums += part->sums;
    total.squares += part->squares;
    total.scatter.gram += part->scatter.gram;
    total.scatter.cross += part->scatter.cross;
  }
  return total;
}

TrainingProducts::TrainingProducts(const RowSums& all, const RowSums& left_out, bool scale)
    : all_(all),
      left_out_(left_out),
      features_(all.scatter.cross.rows()),
      weight_(all.weight - left_out.weight),
      mean_((all.sums - left_out.sums) / weight_) {
  const Vector squares = all.squares - left_out.squares - weight_ * mean_.cwiseAbs2();
  const Vector spare = squares - kLeastShareLeft * all.squares;
  accurate_ =
      weight_ > kLeastShareLeft * all.weight &&
      (scale ? (spare.array() > 0).all()
             : spare.head(features_).sum() >= 0 && spare.tail(spare.size() - features_).sum() >= 0);
  if (!accurate_) return;
  // A factor that all the columns share changes no prediction.
  gains_ = scale ? squares.cwiseSqrt().cwiseInverse().eval() : Vector::Ones(squares.size());
  bounds_ = all.squares.cwiseProduct(gains_.cwiseAbs2());
  if (left_out.scatter.gram.size() > 0) gram_ = mirrored(all.scatter.gram - left_out.scatter.gram);
}

Matrix TrainingProducts::cross() const {
  const Index responses = mean_.size() - features_;
  Matrix product = all_.scatter.cross - left_out_.scatter.cross;
  add_outer(product, -weight_, mean_.head(features_), mean_.tail(responses));
  return gains_.head(features_).asDiagonal() * product * gains_.tail(responses).asDiagonal();
}

Vector TrainingProducts::image(const Vector& direction) const {
  const auto gains = gains_.head(features_), mean = mean_.head(features_);
  const Vector scaled = gains.cwiseProduct(direction);
  Vector result = -weight_ * mean.dot(scaled) * mean;
  if (gram_.size() > 0) {
    add_product(result, 1, gram_, scaled);
  } else {
    all_.add_image(scaled, 1, result);
    left_out_.add_image(scaled, -1, result);
  }
  result.array() *= gains.array();
  return result;
}

}  // namespace crosspose::subspace
