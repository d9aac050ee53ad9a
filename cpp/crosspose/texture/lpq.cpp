#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <algorithm>
#include <array>
#include <complex>

#include "crosspose/runtime/checks.hpp"
#include "crosspose/texture/coder.hpp"

namespace crosspose {
namespace {

constexpr double kPixelCorrelation = 0.9;
constexpr int kFrequencies[4][2] = {{1, 0}, {0, 1}, {1, 1}, {-1, 1}};

using Complex = std::complex<double>;

// Sum of exp(i (a s + b t) step) over the pairs of window positions s, t with s - t = lag.
Complex pair_sum(int a, int b, int lag, int radius, double step) {
  Complex sum;
  for (int t = std::max(-radius, -radius - lag); t <= std::min(radius, radius - lag); ++t) {
    sum += std::polar(1.0, (a * (t + lag) + b * t) * step);
  }
  return sum;
}

// The covariances of the four real parts and of the four imaginary parts. The former kernels are
// even and the latter odd, so the two groups are uncorrelated.
std::array<Eigen::Matrix4d, 2> covariances(int radius, double step) {
  const int lags = 4 * radius + 1;
  Eigen::ArrayXXd correlation(lags, lags);
  for (int u = 0; u < lags; ++u) {
    for (int v = 0; v < lags; ++v) {
      correlation(u, v) = std::pow(kPixelCorrelation, std::hypot(u - 2 * radius, v - 2 * radius));
    }
  }
  // E[Z(f) Z(g)] for frequencies f and g, which is real.
  const auto moment = [&](const int* f, int gx, int gy) {
    Eigen::ArrayXcd across(lags);
    for (int u = 0; u < lags; ++u) across[u] = pair_sum(f[0], gx, u - 2 * radius, radius, step);
    Complex sum;
    for (int v = 0; v < lags; ++v) {
      sum += (across * correlation.col(v)).sum() * pair_sum(f[1], gy, v - 2 * radius, radius, step);
    }
    return sum.real();
  };
  std::array<Eigen::Matrix4d, 2> parts;
  for (int i = 0; i < 4; ++i) {
    for (int j = 0; j <= i; ++j) {
      const int* g = kFrequencies[j];
      const double plain = moment(kFrequencies[i], g[0], g[1]);
      const double conjugate = moment(kFrequencies[i], -g[0], -g[1]);
      parts[0](i, j) = parts[0](j, i) = (conjugate + plain) / 2;
      parts[1](i, j) = parts[1](j, i) = (conjugate - plain) / 2;
    }
  }
  return parts;
}

struct Responses {
  Eigen::Matrix<double, 4, 8> mixing = Eigen::Matrix4d::Identity().replicate<1, 2>();
  std::array<int, 8> bits{0, 2, 4, 6, 1, 3, 5, 7};
};

// The principal axes of the eight parts; the largest variance takes bit 0.
Responses decorrelated(int radius, double step) {
  const auto parts = covariances(radius, step);
  Responses responses;
  Eigen::Matrix<double, 8, 1> variances;
  for (int part = 0; part < 2; ++part) {
    // The authors' weights, which separate equal eigenvalues and so fix their axes.
    const Eigen::Vector4d nudge = 1 + 1e-6 * (7 - part - Eigen::Array4d(0, 2, 4, 6));
    const Eigen::SelfAdjointEigenSolver<Eigen::Matrix4d> solver(nudge.asDiagonal() * parts[part] *
                                                                nudge.asDiagonal());
    variances.segment<4>(4 * part) = solver.eigenvalues();
    responses.mixing.middleCols<4>(4 * part) = solver.eigenvectors();
  }
  for (int j = 0; j < 8; ++j) {
    responses.bits[j] = (variances.array() > variances[j]).count();
    // A unit 4-vector always has such an entry; making the first one positive fixes the sign.
    auto axis = responses.mixing.col(j);
    if (*std::find_if(axis.begin(), axis.end(), [](double v) { return std::abs(v) >= 0.5; }) < 0) {
      axis = -axis;
    }
  }
  return responses;
}

// The shears that turn a plane onto the response that lies most nearly in it. The columns of
// `mixing` are orthogonal, and stay so.
Eigen::Array2f shears_of(const Eigen::Matrix<double, 8, 2>& mixing) {
  const Eigen::RowVector2d norms = mixing.colwise().norm();
  const Eigen::Matrix<double, 8, 2> unit = mixing.colwise().normalized();
  Index row;
  unit.rowwise().norm().maxCoeff(&row);
  constexpr double kLean = 0.01;  // so that at 45 degrees the sum comes before the difference
  const double angle = std::atan2(unit(row, 1), unit(row, 0));
  const double slope = std::tan(std::remainder(angle - kLean, double(EIGEN_PI / 2)) + kLean);
  return {slope * norms[1] / norms[0], -slope * norms[0] / norms[1]};
}

// Whatever the rotations leave out of the mixing goes into the error.
LpqShortcut shortcut_of(const Responses& responses, const Eigen::ArrayXd& cosines,
                        const Eigen::ArrayXd& sines) {
  using Square = Eigen::Matrix<double, 8, 8>;
  Square exact = Square::Zero(), quick = Square::Identity(), gains = quick;
  exact.topLeftCorner<4, 4>() = responses.mixing.leftCols<4>().transpose();
  exact.bottomRightCorner<4, 4>() = responses.mixing.rightCols<4>().transpose();
  LpqShortcut shortcut{};
  Square left = exact;
  for (int turn = 0; turn < kLpqTurns; ++turn) {
    const auto& plane = kLpqPlanes[turn];
    const Eigen::Array2f shears = shears_of(left(Eigen::all, plane));
    Square step = Square::Identity();
    for (int k : {0, 1}) step(plane[k], plane[1 - k]) = shortcut.shears[turn][k] = shears[k];
    quick = step * quick, gains = step.cwiseAbs() * gains, left *= step.inverse();
  }
  const double window = 2 * cosines.size() - 1;
  const double even = 2 * cosines.abs().sum() - 1, odd = 2 * sines.abs().sum();
  const Eigen::Matrix<double, 8, 1> largest_sums{even * window, even * window, even * even,
                                                 odd * odd,     odd * window,  odd * window,
                                                 even * odd,    even * odd};
  // A pixel meets at most window + 4 roundings in the filters, and 2 in each of 3 rotations.
  const double rounding = (window + 11) * 0x1p-24;
  for (int k = 0; k < 8; ++k) {
    Index j;
    left.col(k).cwiseAbs().maxCoeff(&j);
    const double multiple = 1 / left(j, k);
    shortcut.weights[k] = (multiple > 0 ? 1 : -1) * (1 << responses.bits[j]);
    const auto slips =
        (multiple * exact.row(j) - quick.row(k)).cwiseAbs() + rounding * gains.row(k);
    double& error = shortcut.errors[k / 4];
    error = std::max(error, slips.dot(largest_sums) + 2 * kLpqTie * std::abs(multiple));
  }
  return shortcut;
}

}  // namespace

Coder lpq(int window, bool decorrelate) {
  require(window >= 3 && window / 2 <= kMostLpqRadius && window % 2 == 1,
          "window must be odd, from 3 to 255");
  const int radius = window / 2;
  const double step = 2 * EIGEN_PI / window;
  const Eigen::ArrayXd angles = Eigen::ArrayXd::LinSpaced(radius + 1, 0, radius) * step;
  const Eigen::ArrayXd cosines = angles.cos(), sines = angles.sin() / std::sin(step);
  Responses responses = decorrelate ? decorrelated(radius, step) : Responses{};
  // From the frequencies (1, 1) and (-1, 1) to separable filters, by the angle-sum identities.
  for (int j = 0; j < 8; ++j) {
    const double first = responses.mixing(2, j), second = responses.mixing(3, j);
    responses.mixing(2, j) = first + second;
    responses.mixing(3, j) = j < 4 ? second - first : first - second;
  }
  // The sines were scaled, which saves each filter a product.
  responses.mixing.rightCols<4>() *= std::sin(step);
  responses.mixing.block<1, 4>(3, 0) *= std::sin(step) * std::sin(step);
  const LpqShortcut shortcut = shortcut_of(responses, cosines, sines);
  const auto encode = [=](const auto& strip) {
    const LpqFilters filters{
        radius,   cosines.data(), sines.data(), responses.mixing.data(), responses.bits.data(),
        &shortcut};
    dispatch<CodeKernels>([&](auto simd) { simd.lpq(strip, filters); });
  };
  Coder coder{radius, 256, {}, encode};
  if (radius <= kNarrowLpqRadius) coder.for_bytes.emplace<Encoder<float>>(encode);
  return coder;
}

}  // namespace crosspose
