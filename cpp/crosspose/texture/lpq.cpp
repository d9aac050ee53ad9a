#include <Eigen/Eigenvalues>
#include <algorithm>
#include <array>
#include <complex>

#include "crosspose/runtime/checks.hpp"
#include "crosspose/runtime/scratch.hpp"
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

}  // namespace

Coder lpq(int window, bool decorrelate) {
  require(window >= 3 && window <= 255 && window % 2 == 1, "window must be odd, from 3 to 255");
  const int radius = window / 2;
  const double step = 2 * EIGEN_PI / window;
  const Eigen::ArrayXd angles = Eigen::ArrayXd::LinSpaced(radius + 1, 0, radius) * step;
  const Eigen::ArrayXd cosines = angles.cos(), sines = angles.sin();
  Responses responses = decorrelate ? decorrelated(radius, step) : Responses{};
  // From the frequencies (1, 1) and (-1, 1) to separable filters, by the angle-sum identities.
  for (int j = 0; j < 8; ++j) {
    const double first = responses.mixing(2, j), second = responses.mixing(3, j);
    responses.mixing(2, j) = first + second;
    responses.mixing(3, j) = j < 4 ? second - first : first - second;
  }
  const auto encode = [=](const auto& strip) {
    const LpqFilters filters{radius, cosines.data(), sines.data(), responses.mixing.data(),
                             responses.bits.data()};
    const Scratch<char> scratch(3 * kRowSlack * (strip.rows + 2 * radius));
    dispatch<CodeKernels>([&](auto simd) { simd.lpq(strip, filters, scratch.data()); });
  };
  Coder coder{radius, 256, {}, encode};
  if (radius <= kNarrowLpqRadius) coder.for_bytes.emplace<Encoder<float>>(encode);
  return coder;
}

}  // namespace crosspose
