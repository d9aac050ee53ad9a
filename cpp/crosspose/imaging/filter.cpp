#include "crosspose/imaging/filter.hpp"

#include <algorithm>
#include <numeric>

#include "crosspose/imaging/filter_simd.hpp"
#include "crosspose/runtime/checks.hpp"
#include "crosspose/runtime/parallel.hpp"
#include "crosspose/runtime/scratch.hpp"

namespace crosspose {
namespace {

constexpr Index kStripRows = 64;

}  // namespace

Index inside(Index position, Index length, Border border) {
  if (position >= 0 && position < length) return position;
  if (border == Border::nearest) return position < 0 ? 0 : length - 1;
  const Index folded = (position < 0 ? -position - 1 : position) % (2 * length);
  return folded < length ? folded : 2 * length - 1 - folded;
}

template <class T>
std::vector<T> gaussian_kernel(double sigma) {
  require(sigma > 0 && sigma <= 1e6, "sigma must be positive, and at most a million");
  const Index reach = std::ceil(3 * sigma);
  std::vector<double> values;
  for (Index x = -reach; x <= reach; ++x) {
    values.push_back(std::exp(-0.5 * std::pow(x / std::max(sigma, 1e-3), 2)));
  }
  const double total = std::accumulate(values.begin(), values.end(), 0.);
  for (double& value : values) value /= total;
  return {values.begin(), values.end()};
}

template <class T>
void separable_filter(Stack<const T> images, const std::vector<T>& down,
                      const std::vector<T>& across, Border border, T* out) {
  require(!down.empty() && !across.empty(), "a kernel must not be empty");
  const Index rows = images.rows, cols = images.cols;
  if (rows == 0 || cols == 0) return;
  const Index down_taps = down.size(), across_taps = across.size(), left = across_taps / 2;
  const Index strips = divide_up(rows, kStripRows);
  const auto combine =
      dispatch<FilterKernels>([](auto simd) { return &decltype(simd)::template combine<T>; });

  const double cost = 0.01 * sizeof(T) * kStripRows * cols * (down_taps + across_taps);
  parallel_for(images.count * strips, cost, [&](Index task) {
    const Index start = task / strips * rows * cols, top = task % strips * kStripRows;
    const Index height = std::min(kStripRows, rows - top);
    std::vector<const T*> lines(height + down_taps - 1), shifts(across_taps);
    for (Index i = 0; i < Index(lines.size()); ++i) {
      lines[i] = images.data + start + inside(top + i - down_taps / 2, rows, border) * cols;
    }
    std::vector<T> padded(cols + across_taps - 1);
    for (Index u = 0; u < across_taps; ++u) shifts[u] = &padded[u];
    T* line = &padded[left];
    for (Index y = 0; y < height; ++y) {
      combine(&lines[y], down.data(), down_taps, cols, line);
      for (Index x = -left; x < 0; ++x) line[x] = line[inside(x, cols, border)];
      for (Index x = cols; x < Index(padded.size()) - left; ++x) {
        line[x] = line[inside(x, cols, border)];
      }
      combine(shifts.data(), across.data(), across_taps, cols, out + start + (top + y) * cols);
    }
    finite_range(out + start + top * cols, height * cols, "images, and their filtered values,");
  });
}

template std::vector<float> gaussian_kernel(double);
template std::vector<double> gaussian_kernel(double);
template void separable_filter(Stack<const float>, const std::vector<float>&,
                               const std::vector<float>&, Border, float*);
template void separable_filter(Stack<const double>, const std::vector<double>&,
                               const std::vector<double>&, Border, double*);

}  // namespace crosspose
