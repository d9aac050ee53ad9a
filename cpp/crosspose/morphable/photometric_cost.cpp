#include "crosspose/morphable/photometric_cost.hpp"

#include <Eigen/Geometry>

#include "crosspose/imaging/filter_simd.hpp"
#include "crosspose/runtime/checks.hpp"

namespace crosspose {
namespace {

using Eigen::ArrayXf;
using Triples = Eigen::Array<float, Eigen::Dynamic, 3>;

constexpr double kMetre = 1000, kNearest = 250;  // millimetres
constexpr float kSlack = 2.5;                    // pixels

Triples rotated(const Eigen::Matrix3d& rotation, const Triples& points) {
  const Eigen::Matrix3f r = rotation.cast<float>();
  Triples out(points.rows(), 3);
  for (int k = 0; k < 3; ++k) {
    out.col(k) = r(k, 0) * points.col(0) + r(k, 1) * points.col(1) + r(k, 2) * points.col(2);
  }
  return out;
}

// Eqs. 7 and 8 for all points of a model.
struct Projection {
  const PointModel& model;
  const FitState& state;
  Triples turned;
  ArrayXf wx, wy, shrink, x, y;

  Projection(const PointModel& points, const FitState& at) : model(points), state(at) {
    const Camera& camera = state.camera;
    turned = rotated(camera.rotation,
                     Triples::Map(combined(model, state.shape).data(), model.cols() / 3, 3));
    wx = turned.col(0) + float(camera.translation.x());
    wy = turned.col(1) + float(camera.translation.y());
    shrink = (1 - turned.col(2) * float(camera.inverse_distance)).max(0.05f).inverse();
    x = float(camera.center.x()) + float(camera.scale) * shrink * wx;
    y = float(camera.center.y()) - float(camera.scale) * shrink * wy;
  }

  // From residuals' derivatives by x and y to those by the camera and the shape, from column
  // `first`.
  void chain(const ArrayXf& by_x, const ArrayXf& by_y, Rows<float>& system, Index first) const {
    const Camera& camera = state.camera;
    const Index n = x.size();
    const auto row = [&](Index k) { return ArrayXf::Map(&system(k, first), n); };
    Triples by_w(n, 3);
    row(3) = by_w.col(0) = float(camera.scale) * shrink * by_x;
    row(4) = by_w.col(1) = float(-camera.scale) * shrink * by_y;
    row(5) = by_w.col(0) * wx + by_w.col(1) * wy;
    row(6) = row(5) * shrink * turned.col(2) * float(1 / kMetre);
    by_w.col(2) = row(5) * shrink * float(camera.inverse_distance);
    for (int k = 0; k < 3; ++k) {
      const int a = (k + 1) % 3, b = (k + 2) % 3;
      row(k) = turned.col(a) * by_w.col(b) - turned.col(b) * by_w.col(a);
    }
    const Triples by_point = rotated(camera.rotation.transpose(), by_w);
    for (Index k = 0; k < state.shape.size(); ++k) {
      const auto mode = Triples::Map(model.row(k + 1).data(), n, 3);
      row(kCameraUnknowns + k) = by_point.col(0) * mode.col(0) + by_point.col(1) * mode.col(1) +
                                 by_point.col(2) * mode.col(2);
    }
  }
};

// Bilinear values, with their derivatives by x and y. Past the edge, the edge repeats.
Triples sampled(Image<const float> image, const ArrayXf& xs, const ArrayXf& ys) {
  Triples out(xs.size(), 3);
  for (Index i = 0; i < xs.size(); ++i) {
    const float x = xs[i] > 0 ? std::min<float>(xs[i], image.cols - 1) : 0;
    const float y = ys[i] > 0 ? std::min<float>(ys[i], image.rows - 1) : 0;
    const Index col = std::min(Index(x), image.cols - 2), row = std::min(Index(y), image.rows - 2);
    const float *upper = image.data + row * image.cols + col, *lower = upper + image.cols;
    const float right = x - col, below = y - row;
    const float top = upper[1] - upper[0], twist = lower[1] - lower[0] - top;
    const float down = lower[0] - upper[0] + right * twist;
    out(i, 0) = upper[0] + right * top + below * down;
    out(i, 1) = x == xs[i] ? top + below * twist : 0;
    out(i, 2) = y == ys[i] ? down : 0;
  }
  return out;
}

}  // namespace

ArrayXf combined(const Rows<float>& model, const Eigen::VectorXd& coefficients) {
  std::vector<const float*> rows{model.data()};
  std::vector<float> factors{1};
  for (Index k = 0; k < coefficients.size(); ++k) {
    rows.push_back(model.row(k + 1).data()), factors.push_back(coefficients[k]);
  }
  ArrayXf sum(model.cols());
  dispatch<FilterKernels>([&](auto simd) {
    simd.combine(rows.data(), factors.data(), rows.size(), sum.size(), sum.data());
  });
  return sum;
}

FitState FitState::moved(const Eigen::VectorXd& step) const {
  FitState next = *this;
  next.camera.rotation =
      Eigen::AngleAxisd(step.head<3>().norm(), step.head<3>().normalized()) * camera.rotation;
  next.camera.translation += step.segment<2>(3);
  next.camera.scale *= std::exp(step[5]);
  next.camera.inverse_distance =
      std::clamp(camera.inverse_distance + step[6] / kMetre, 0.0, 1 / kNearest);
  next.shape += step.segment(kCameraUnknowns, shape.size());
  next.albedo += step.segment(kCameraUnknowns + shape.size(), albedo.size());
  next.gain += step[unknowns() - 2], next.bias += step[unknowns() - 1];
  return next;
}

PhotometricCost::PhotometricCost(Image<const float> image, const AlbedoSamples& samples,
                                 ArrayXf weights, const Anchors& anchors, const FitState& state)
    : problem(state.unknowns(), weights.size() + anchors.lines.cols()),
      image_(image),
      samples_(samples),
      weights_(std::move(weights)),
      anchors_(anchors) {
  const Index count = weights_.size(), marks = anchors.lines.cols();
  require(image.channels == 1 && image.rows >= 2 && image.cols >= 2, "image must be grey");
  require(count > 0 && samples.shape.cols() == 3 * count && samples.albedo.cols() == count &&
              samples.noise.size() == count && marks > 0 && anchors.shape.cols() == 3 * marks &&
              anchors.lines.rows() == 4,
          "the samples' arrays must agree in length");
  require(state.shape.size() < std::min(samples.shape.rows(), anchors.shape.rows()) &&
              state.albedo.size() < samples.albedo.rows(),
          "the model has too few modes");
}

void PhotometricCost::match_contrast(FitState& state) const {
  const ArrayXf shares = weights_ / samples_.noise.square();
  const auto moments = [&, total = std::max(shares.sum(), 1e-20f)](const ArrayXf& values) {
    const float mean = (shares * values).sum() / total;
    return std::pair(mean, std::sqrt((shares * (values - mean).square()).sum() / total));
  };
  const Projection points(samples_.shape, state);
  const auto [seen_mean, seen_spread] = moments(sampled(image_, points.x, points.y).col(0));
  const auto [mean, spread] = moments(combined(samples_.albedo, state.albedo));
  state.gain = spread / std::max(seen_spread, 1e-2f);
  state.bias = mean - state.gain * seen_mean;
}

Eigen::Array2d PhotometricCost::linearize(const FitState& state) {
  Rows<float>& system = problem.system();
  const Index count = weights_.size(), marks = anchors_.lines.cols(), last = state.unknowns();
  const auto row = [&](Index k) { return ArrayXf::Map(&system(k, 0), count); };
  const float gain = state.gain;

  const Projection points(samples_.shape, state);
  const Triples seen = sampled(image_, points.x, points.y);
  const ArrayXf residuals =
      gain * seen.col(0) + float(state.bias) - combined(samples_.albedo, state.albedo);
  const ArrayXf damping = 1 + (residuals / samples_.noise).square();
  const ArrayXf roots = (weights_ / damping).sqrt() / samples_.noise;
  points.chain(gain * roots * seen.col(1), gain * roots * seen.col(2), system, 0);
  for (Index k = 0; k < state.albedo.size(); ++k) {
    row(kCameraUnknowns + state.shape.size() + k) =
        -roots * ArrayXf::Map(samples_.albedo.row(k + 1).data(), count);
  }
  row(last - 2) = roots * seen.col(0), row(last - 1) = roots, row(last) = roots * residuals;

  const Projection anchors(anchors_.shape, state);
  const auto line = [&](int k) { return ArrayXf::Map(anchors_.lines.row(k).data(), marks); };
  const ArrayXf misses = (line(0) * anchors.x + line(1) * anchors.y - line(2)) / kSlack;
  const ArrayXf yielding = 1 + misses.square(), pulls = (line(3) / yielding).sqrt();
  anchors.chain(pulls * line(0) / kSlack, pulls * line(1) / kSlack, system, count);
  ArrayXf::Map(&system(last, count), marks) = pulls * misses;
  return {(weights_ * damping.log()).sum(), (line(3) * yielding.log()).sum()};
}

}  // namespace crosspose
