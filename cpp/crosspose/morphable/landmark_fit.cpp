#include "crosspose/morphable/landmark_fit.hpp"

#include <Eigen/Geometry>
#include <Eigen/LU>

#include "crosspose/morphable/least_squares.hpp"
#include "crosspose/runtime/checks.hpp"

namespace crosspose {
namespace {

using Eigen::Index;

constexpr int kPoseUnknowns = 6;  // a turn about each camera axis, x, y and the log of the scale
constexpr int kReweighings = 4;   // later steps keep their weights, so that the cost is fixed

// The nearest scaled rotation to the best affine camera for the mean shape.
Camera initial_camera(Eigen::Ref<const Points> mean, Eigen::Ref<const ImagePoints> landmarks) {
  Camera camera;
  camera.center = landmarks.colwise().mean();
  const Eigen::Vector3d middle = mean.colwise().mean();
  Eigen::Matrix3d scatter = Eigen::Matrix3d::Zero();
  Eigen::Matrix2d spread = Eigen::Matrix2d::Zero();
  Eigen::Matrix<double, 2, 3> moments = Eigen::Matrix<double, 2, 3>::Zero();
  for (Index i = 0; i < mean.rows(); ++i) {
    const Eigen::Vector3d x = mean.row(i).transpose() - middle;
    const Eigen::Vector2d p(landmarks(i, 0) - camera.center.x(),
                            camera.center.y() - landmarks(i, 1));
    scatter += x * x.transpose(), spread += p * p.transpose(), moments += p * x.transpose();
  }
  require(spread.determinant() > 1e-4 * spread.trace() * spread.trace(),
          "landmarks must be finite and must not lie on one line");
  scatter.diagonal().array() += 1e-6 * scatter.trace();
  const Eigen::Matrix<double, 2, 3> affine = moments * scatter.inverse();
  const Eigen::Vector3d x = affine.row(0).normalized(), y = affine.row(1).normalized();
  const Eigen::Vector3d sum = (x + y).normalized(), difference = (x - y).normalized();
  camera.rotation.row(0) = (sum + difference) / std::sqrt(2);
  camera.rotation.row(1) = (sum - difference) / std::sqrt(2);
  camera.rotation.row(2) = difference.cross(sum);
  camera.scale = affine.norm() / std::sqrt(2);
  camera.translation = -(camera.rotation * middle).head<2>();
  return camera;
}

// Fades landmarks out as they turn away. A handful are all needed, wherever they face.
Eigen::ArrayXf facing_weights(const LandmarkModel& model, const Camera& camera) {
  Eigen::ArrayXf weights(model.mean.rows());
  for (Index i = 0; i < weights.size(); ++i) {
    const Eigen::Vector3d sight = camera.line_of_sight(camera.from_model(model.mean.row(i)));
    const double cosine = (camera.rotation * model.normals.row(i).transpose()).dot(sight);
    weights[i] = std::clamp(4 * cosine + 0.5, 0.0, 1.0);
  }
  if (weights.sum() < 8) weights.setOnes();
  return weights;
}

// Fills `system` with a row of derivatives per unknown and a last row of residuals.
// Its columns are the landmarks' x, then their y, times the root of their weight.
void linearize(const LandmarkModel& model, Eigen::Ref<const ImagePoints> landmarks,
               const Eigen::ArrayXf& weights, const LandmarkFit& fit, bool residuals_only,
               Rows<float>& system) {
  const Index count = landmarks.rows(), modes = model.basis.rows();
  const Camera& camera = fit.camera;
  Eigen::RowVectorXf offsets = Eigen::RowVectorXf::Zero(3 * count);
  for (Index k = 0; k < modes; ++k) offsets += float(fit.coefficients[k]) * model.basis.row(k);

  Rows<float> by_point(6, count);  // derivatives of the x and y residuals by the model point
  for (Index i = 0; i < count; ++i) {
    const Eigen::Vector3d offset(offsets[i], offsets[count + i], offsets[2 * count + i]);
    const Eigen::Vector3d point = model.mean.row(i).transpose() + offset;
    const Eigen::Vector3d turned = camera.rotation * point, w = camera.from_model(point);
    const double root = std::sqrt(weights[i]), shrink = 1 / camera.divisor(w);
    const Eigen::Vector2d seen(landmarks(i, 0) - camera.center.x(),
                               camera.center.y() - landmarks(i, 1));
    for (int axis = 0; axis < 2; ++axis) {
      Eigen::Vector3d by_w = root * shrink * Eigen::Vector3d::Unit(axis);
      by_w.z() = root * shrink * shrink * w[axis] * camera.inverse_distance;
      auto column = system.col(axis * count + i);
      column.head<3>() = turned.cross(by_w).cast<float>();
      column.segment<2>(3) = by_w.head<2>().cast<float>();
      column[5] = root * seen[axis] / camera.scale;
      column[kPoseUnknowns + modes] = root * (w[axis] * shrink - seen[axis] / camera.scale);
      by_point.col(i).segment<3>(3 * axis) = (camera.rotation.transpose() * by_w).cast<float>();
    }
  }
  if (residuals_only) return;
  for (Index k = 0; k < modes; ++k) {
    const auto along = [&](int axis) { return model.basis.row(k).segment(axis * count, count); };
    for (int axis = 0; axis < 2; ++axis) {
      system.row(kPoseUnknowns + k).segment(axis * count, count) =
          by_point.row(3 * axis).cwiseProduct(along(0)) +
          by_point.row(3 * axis + 1).cwiseProduct(along(1)) +
          by_point.row(3 * axis + 2).cwiseProduct(along(2));
    }
  }
}

}  // namespace

LandmarkFit fit_landmarks(const LandmarkModel& model, Eigen::Ref<const ImagePoints> landmarks,
                          const LandmarkFitOptions& options) {
  const Index count = landmarks.rows(), modes = model.basis.rows();
  require(count >= 4, "at least four landmarks are needed");
  require(model.mean.rows() == count && model.normals.rows() == count &&
              model.basis.cols() == 3 * count,
          "landmarks must be as many as the model has");
  require(options.prior > 0 && std::isfinite(options.prior), "prior must be positive");

  LandmarkFit fit{initial_camera(model.mean, landmarks), Eigen::VectorXd::Zero(modes), 0, 0, false};
  fit.camera.inverse_distance = options.inverse_distance;
  LeastSquares problem(kPoseUnknowns + modes, 2 * count);
  Eigen::VectorXd stiffness = Eigen::VectorXd::Constant(kPoseUnknowns + modes, options.prior);
  stiffness.head<kPoseUnknowns>().setZero();
  Eigen::VectorXd position = Eigen::VectorXd::Zero(kPoseUnknowns + modes);
  Eigen::ArrayXf weights;
  for (;; ++fit.iterations) {
    if (fit.iterations < kReweighings) weights = facing_weights(model, fit.camera);
    const bool last = fit.converged || fit.iterations >= options.max_iterations;
    linearize(model, landmarks, weights, fit, last, problem.system());
    fit.error = problem.system().bottomRows<1>().norm() / std::sqrt(weights.sum());
    require(std::isfinite(fit.error), "landmarks do not fit the model from any pose");
    if (last) return fit;

    position.tail(modes) = fit.coefficients;
    Eigen::VectorXd step = problem.solve(stiffness, position);
    const double turn = step.head<3>().norm(), change = std::max(turn, std::abs(step[5]));
    if (change > 0.5) step *= 0.5 / change;  // the linear model holds no further
    if (turn > 0) {
      fit.camera.rotation = Eigen::AngleAxisd(step.head<3>().norm(), step.head<3>().normalized()) *
                            fit.camera.rotation;
    }
    fit.camera.translation += step.segment<2>(3);
    fit.camera.scale *= std::exp(step[5]);
    fit.coefficients += step.tail(modes);
    fit.converged = change < 1e-3 && step.tail(modes).norm() < 2e-2;
  }
}

}  // namespace crosspose
