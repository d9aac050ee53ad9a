// Descriptors and normalisers, on one image. The arguments are its rows and columns.
#include <random>

#include "crosspose/illumination/normalizer.hpp"
#include "crosspose/texture/descriptor.hpp"
#include "timed.hpp"

namespace {

using namespace crosspose;
using Bytes = Eigen::Array<std::uint8_t, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// Smooth shading under sensor noise.
Bytes picture(const benchmark::State& state) {
  std::mt19937 generator;
  std::normal_distribution<double> noise(0, 2);
  return Bytes::NullaryExpr(state.range(0), state.range(1), [&](Index y, Index x) {
    return std::uint8_t(128 + 100 * std::sin(x / 17.0) * std::cos(y / 23.0) + noise(generator));
  });
}

void histograms(benchmark::State& state, const Coder& coder) {
  const Bytes image = picture(state);
  Eigen::ArrayXXf out(coder.bins, 49);
  const auto work = [&] {
    block_histograms<std::uint8_t>({image.data(), 1, image.rows(), image.cols()}, coder, {7, 7},
                                   nullptr, out.data());
    return out.data();
  };
  timed(state, work, [&](auto) { return out.colwise().sum().isOnes(1e-5); });
}

void normalizer(benchmark::State& state, const Normalizer& method) {
  const Bytes image = picture(state);
  Bytes out(image.rows(), image.cols());
  const auto work = [&] {
    normalize<std::uint8_t>({image.data(), 1, image.rows(), image.cols()}, method, out.data());
    return out.data();
  };
  timed(state, work, [&](auto) { return out.minCoeff() == 0 && out.maxCoeff() == 255; });
}

void sizes(benchmark::internal::Benchmark* runs) {
  runs->Args({45, 37})->Args({142, 120})->Args({451, 383})->Unit(benchmark::kMicrosecond);
}

BENCHMARK_CAPTURE(histograms, lbp, lbp(2, true))->Apply(sizes);
BENCHMARK_CAPTURE(histograms, lpq, lpq(7, true))->Apply(sizes);
BENCHMARK_CAPTURE(normalizer, ssr, retinex(15))->Apply(sizes);
BENCHMARK_CAPTURE(normalizer, sqi, self_quotient(5, 1))->Apply(sizes);
BENCHMARK_CAPTURE(normalizer, wa, haar_equalizer(1.5))->Apply(sizes);
BENCHMARK_CAPTURE(normalizer, web, weberfaces({{1, 3, 2, 1}}))->Apply(sizes);
BENCHMARK_CAPTURE(normalizer, tt, tan_triggs(0.2, 1, 2, 0.1, 10))->Apply(sizes);
BENCHMARK_CAPTURE(normalizer, grf, gradientfaces(0.75))->Apply(sizes);
BENCHMARK_CAPTURE(normalizer, lssf, large_and_small_scales(5, 2, 5, 1))->Apply(sizes);
BENCHMARK_CAPTURE(normalizer, dog, difference_of_gaussians(1, 2))->Apply(sizes);

}  // namespace
