#include "crosspose/illumination/normalizer.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <type_traits>

#include "crosspose/illumination/pixels_simd.hpp"
#include "crosspose/imaging/filter.hpp"
#include "crosspose/runtime/checks.hpp"
#include "crosspose/runtime/parallel.hpp"

namespace crosspose {
namespace {

using Kernel = std::vector<double>;

constexpr double kDark = 0.01;  // keeps quotients and logarithms finite
constexpr double kNanosecondsPerPixel = 5;

Plane filtered(const Plane& image, const Kernel& down, const Kernel& across,
               Border border = Border::nearest) {
  Plane out(image.rows(), image.cols());
  separable_filter<double>({image.data(), 1, image.rows(), image.cols()}, down, across, border,
                           out.data());
  return out;
}

Kernel bell(double sigma, Index reach) {
  Kernel kernel(2 * reach + 1);
  for (Index u = -reach; u <= reach; ++u) {
    kernel[u + reach] = std::exp(-0.5 * (u / sigma) * (u / sigma));
  }
  return kernel;
}

Plane blurred(const Plane& image, double sigma) {
  const Kernel kernel = gaussian_kernel<double>(sigma);
  return filtered(image, kernel, kernel);
}

Plane band_passed(const Plane& image, double inner, double outer) {
  Plane band = blurred(image, inner);
  band -= blurred(image, outer);
  return band;
}

Plane window_sums(const Plane& image, int window) {
  return filtered(image, Kernel(window, 1), Kernel(window, 1), Border::reflect);
}

Plane power_of_size(Plane x, double exponent) {
  stop_if_interrupted();
  dispatch<PixelKernels>(
      [&](auto simd) { simd.power_of_size(x.data(), x.size(), exponent, x.data()); });
  return x;
}

Plane angles(Plane y, const Plane& x) {
  stop_if_interrupted();
  dispatch<PixelKernels>([&](auto simd) { simd.atan2(y.data(), x.data(), y.size(), y.data()); });
  return y;
}

// The retinex's estimate of the light, in whole levels. Its kernel is as long as the image.
Plane luminance(const Plane& image, double surround) {
  const auto kernel = [&](Index length) {
    const Index reach =
        std::min<double>(length / 2, std::ceil(5.5 * surround));  // then under 1e-13
    Kernel taps = bell(surround / std::sqrt(2), reach);
    if (2 * reach == length) taps[0] = 0;
    const double sum = std::accumulate(taps.begin(), taps.end(), 0.0);
    for (double& tap : taps) tap /= sum;
    return taps;
  };
  Plane light = filtered(image, kernel(image.rows()), kernel(image.cols()));
  for (Index i = 0; i < light.size(); ++i) light(i) = int(light(i) + (kDark + 1 - 1e-11));
  return light;
}

// Maps values from 0 to 255 onto 64 equally filled levels.
std::array<double, 256> equalizing_table(const Plane& values) {
  std::array<Index, 256> counts{};
  for (Index i = 0; i < values.size(); ++i) ++counts[int(values(i))];
  std::array<double, 256> table;
  double below = 0;
  for (int t = 0; t < 256; ++t) {
    below += counts[t];
    const double middle = below - (t == 0 || t == 255 ? 0 : counts[t] / 2.0);
    table[t] = std::round(255 * std::max(std::ceil(64 * middle / values.size()) - 1, 0.0) / 63);
  }
  return table;
}

}  // namespace

template <class T, class Out>
void normalize(Stack<const T> images, const Normalizer& normalizer, Out* out) {
  const Index size = images.rows * images.cols;
  const Size shape{images.rows, images.cols};
  require(size > 0, "images must have at least one pixel");
  parallel_for(images.count, kNanosecondsPerPixel * size, [&](Index i) {
    Plane response = normalizer.respond(opened(images.data + i * size, shape, normalizer.opening));
    if constexpr (std::is_same_v<Out, double>) {
      finite_range(response.data(), response.size(), "the normaliser's result");
      Plane::Map(out + i * size, shape.rows, shape.cols) =
          response.topLeftCorner(shape.rows, shape.cols);
    } else {
      close(std::move(response), normalizer.closing, shape, out + i * size);
    }
  });
}

template void normalize(Stack<const std::uint8_t>, const Normalizer&, std::uint8_t*);
template void normalize(Stack<const float>, const Normalizer&, std::uint8_t*);
template void normalize(Stack<const double>, const Normalizer&, std::uint8_t*);
template void normalize(Stack<const std::uint8_t>, const Normalizer&, double*);
template void normalize(Stack<const float>, const Normalizer&, double*);
template void normalize(Stack<const double>, const Normalizer&, double*);

void close(Stack<const double> responses, Closing closing, std::uint8_t* out) {
  const Index size = responses.rows * responses.cols;
  parallel_for(responses.count, size, [&](Index i) {
    close(Plane::Map(responses.data + i * size, 1, size), closing, {1, size}, out + i * size);
  });
}

Normalizer stretch_only(Opening opening) {
  return {opening, [](Plane image) { return image; }, {}};
}

// Jobson, Rahman and Woodell 1997.
Normalizer retinex(double surround) {
  const auto respond = [=](Plane x) {
    x = (x + kDark) / luminance(x, surround);
    dispatch<PixelKernels>([&](auto simd) { simd.log(x.data(), x.size(), x.data()); });
    return x;
  };
  return {Opening::levels, respond, {0.2}};
}

// Wang, Li, Wang and Zhang 2004.
Normalizer self_quotient(int window, double sigma) {
  const auto respond = [=](Plane x) {
    const Index reach = window / 2, rows = x.rows(), cols = x.cols();
    Plane padded(rows + 2 * reach, cols + 2 * reach + 7), smooth(1, cols);
    for (Index y = 0; y < padded.rows(); ++y) {
      const auto row = x.row(inside(y - reach, rows, Border::reflect));
      padded.row(y).segment(reach, cols) = row;
      for (Index u = 0; u < padded.cols(); u += u + 1 == reach ? cols + 1 : 1) {
        padded(y, u) = row[inside(u - reach, cols, Border::reflect)];
      }
    }
    const Kernel kernel = bell(sigma, reach);
    Kernel weights;
    std::vector<const double*> taps;
    for (int k = 0; k < window * window; ++k) {
      weights.push_back(std::max(kernel[k / window] * kernel[k % window], 1e-300));
      taps.push_back(&padded(k / window, k % window));
    }
    for (Index y = 0; y < rows; ++y) {
      stop_if_interrupted();
      dispatch<PixelKernels>([&](auto simd) {
        simd.upper_mean(taps.data(), weights.data(), taps.size(), cols, smooth.data());
      });
      x.row(y) /= smooth * (1.0 / taps.size()) + kDark;
      for (auto& tap : taps) tap += padded.cols();
    }
    return x;
  };
  return {Opening::levels, respond, {2}};
}

// Du and Ward 2005. One Haar level splits each 2 x 2 block into its mean and the rest.
Normalizer haar_equalizer(double gain) {
  const auto respond = [=](Plane x) {
    const Index rows = x.rows(), cols = x.cols();
    x.conservativeResize(rows + rows % 2, cols + cols % 2);
    if (rows % 2) x.row(rows).head(cols) = x.row(rows - 1).head(cols);
    if (cols % 2) x.col(cols) = x.col(cols - 1);
    Plane shifts(x.rows() / 2, x.cols() / 2);
    for (Index y = 0; y < shifts.rows(); ++y) {
      const double *upper = &x(2 * y, 0), *lower = &x(2 * y + 1, 0);
      for (Index u = 0; u < x.cols(); u += 2) {
        shifts(y, u / 2) = (upper[u] + upper[u + 1] + lower[u] + lower[u + 1]) / 4;
      }
    }
    const Plane coarse = levels(shifts);
    const auto table = equalizing_table(coarse);
    for (Index i = 0; i < shifts.size(); ++i) {
      shifts(i) = table[int(coarse(i))] / 2 - gain * shifts(i);
    }
    for (Index y = 0; y < x.rows(); ++y) {
      double* row = &x(y, 0);
      for (const double shift : shifts.row(y / 2)) {
        row[0] = gain * row[0] + shift, row[1] = gain * row[1] + shift;
        row += 2;
      }
    }
    return x;
  };
  return {Opening::levels, respond, {2, true}};
}

// Wang, Li, Yang and Liao 2011.
Normalizer weberfaces(std::vector<WeberScale> scales) {
  const auto respond = [=](Plane x) {
    Plane sum = Plane::Zero(x.rows(), x.cols());
    for (const auto& [sigma, window, alpha, weight] : scales) {
      Plane smooth = blurred(x, sigma), contrast = window_sums(smooth, window);
      contrast = alpha * (window * window * smooth - contrast);
      smooth += kDark;
      sum += weight * angles(std::move(contrast), smooth);
    }
    return sum;
  };
  return {Opening::levels, respond, {}};
}

Normalizer difference_of_gaussians(double inner, double outer) {
  return {Opening::levels, [=](Plane x) { return band_passed(x, inner, outer); }, {0.2}};
}

// Tan and Triggs 2007. Both of its means come from one power of the band's size.
Normalizer tan_triggs(double gamma, double inner, double outer, double alpha, double tau) {
  const auto respond = [=](Plane x) {
    x = band_passed(levels(power_of_size(std::move(x), gamma)), inner, outer);
    const Plane powers = power_of_size(x, alpha);
    const double scale =
        std::pow(powers.min(std::pow(tau, alpha) * powers.mean()).mean(), 1 / alpha);
    const double gain = 1 / std::max(tau * scale, 1e-300);
    dispatch<PixelKernels>([&](auto simd) { simd.tanh(x.data(), x.size(), gain, x.data()); });
    x *= tau;
    return x;
  };
  return {Opening::unit, respond, {}};
}

// Zhang, Tang, Fang, Shang and Liu 2009.
Normalizer gradientfaces(double sigma) {
  const auto respond = [=](Plane x) {
    const Index reach = std::max(1.0, 3.5 * sigma);
    const Kernel smooth = bell(sigma, reach);
    Kernel slope = smooth;
    for (Index u = -reach; u <= reach; ++u) slope[u + reach] *= -2 * u;
    // Rounding noise must not choose between pi and -pi.
    const auto gradient = [&](const Kernel& down, const Kernel& across) {
      Plane g = filtered(x, down, across);
      for (double *v = g.data(), *end = v + g.size(); v < end; ++v)
        *v = std::abs(*v) < 1e-9 ? 0 : *v;
      return g;
    };
    return angles(gradient(slope, smooth), gradient(smooth, slope));
  };
  return {Opening::levels, respond, {}};
}

// After Xie, Zheng, Lai, Yuen and Suen 2011.
Normalizer large_and_small_scales(double first, double second, int window, double percent) {
  const auto respond = [=](Plane x) {
    Plane large = luminance(x, first);
    x = (x + kDark) / large;
    // The brightest small-scale values are smoothed, from a threshold on a grid of 5000 steps.
    const auto [low, high] = finite_range(x.data(), x.size(), "images");
    const double step = std::max((high - low) / 5000, 1e-300);
    const double bright = ranked_pair(x, std::ceil(percent * x.size() / 100) - 1, true)[0];
    const double threshold = low + (std::ceil((bright - low) / step - 1e-9) - 1) * step;
    x = (x > threshold).select(window_sums(x, window) * (1.0 / (window * window)), x);
    large = levels(std::move(large));
    x *= (large + kDark) / luminance(large, second);
    return x;
  };
  return {Opening::levels, respond, {}};
}

}  // namespace crosspose
