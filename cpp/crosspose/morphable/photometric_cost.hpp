// The cost of Hu et al., Eq. 9, at one level of detail, with its analytic Jacobian:
//
//   sum_i weight_i rho((gain * image(project(x_i(alpha))) + bias - albedo_i(beta)) / noise_i)
//     + sum_j weight_j rho(distance(project(x_j(alpha)), line_j) / slack) + priors
//
// rho(r) = log(1 + r^2) lets hair, glasses and backdrop count for little. Gain and bias undo the
// normaliser's contrast stretch, which depends on the whole picture.
#pragma once

#include "crosspose/imaging/image.hpp"
#include "crosspose/morphable/camera.hpp"
#include "crosspose/morphable/least_squares.hpp"

namespace crosspose {

// The shape model at N points. Row 0 is the mean and the rest are modes: N x, then N y, then N z.
using PointModel = Rows<float>;

struct AlbedoSamples {
  PointModel shape;
  Rows<float> albedo;  // the mean, then the modes
  Eigen::ArrayXf noise;
};

// Points that belong on lines of the image: one for a point of the outline, two for a landmark.
struct Anchors {
  PointModel shape;
  Rows<float> lines;  // four rows: a, b, c of a x + b y = c, and the weight
};

// The unknowns: a turn about each camera axis, x, y, the log of the scale, the inverse distance in
// metres, alpha, beta, gain and bias.
constexpr int kCameraUnknowns = 7;

// The first row plus the others times `coefficients` (Eqs. 3 and 4).
Eigen::ArrayXf combined(const Rows<float>& model, const Eigen::VectorXd& coefficients);

struct FitState {
  Camera camera;
  Eigen::VectorXd shape, albedo;  // in standard deviations
  double gain = 1, bias = 0;

  Eigen::Index unknowns() const { return kCameraUnknowns + shape.size() + albedo.size() + 2; }
  FitState moved(const Eigen::VectorXd& step) const;
};

class PhotometricCost {
 public:
  // The image is grey, with at least 2 x 2 pixels. All but `weights` must outlive the cost.
  PhotometricCost(Image<const float> image, const AlbedoSamples& samples, Eigen::ArrayXf weights,
                  const Anchors& anchors, const FitState& state);

  // Sets the gain and bias that give the image the albedo's mean and variance.
  void match_contrast(FitState& state) const;

  // The samples' cost and the anchors'. Fills `problem` with the reweighted residuals and their
  // derivatives: the samples, then the anchors.
  Eigen::Array2d linearize(const FitState& state);
  LeastSquares problem;

 private:
  Image<const float> image_;
  const AlbedoSamples& samples_;
  Eigen::ArrayXf weights_;
  const Anchors& anchors_;
};

}  // namespace crosspose
