#include "crosspose/illumination/contrast.hpp"

#include <algorithm>
#include <type_traits>

#include "crosspose/illumination/pixels_simd.hpp"
#include "crosspose/runtime/checks.hpp"
#include "crosspose/runtime/parallel.hpp"

namespace crosspose {
namespace {

constexpr double kNoise = 1e-9;

// With an infinite width, everything stretches to 0.
Range unless_flat(Range range, double noise) {
  return range.high - range.low > noise ? range : Range{range.low, INFINITY};
}

Range range_of(const Plane& values) {
  return unless_flat(finite_range(values.data(), values.size(), "the normaliser's result"), kNoise);
}

template <class In, class Out>
void write_levels(const In* in, Index count, Range range, double slack, Out* out) {
  if (count > 1'000'000) stop_if_interrupted();
  dispatch<PixelKernels>([&](auto simd) { simd.levels(in, count, range, slack, out); });
}

}  // namespace

template <class T>
Plane opened(const T* image, Size size, Opening opening) {
  Plane plane(size.rows, size.cols);
  const Range range = unless_flat(finite_range(image, plane.size(), "images"), 0);
  require(range.high == INFINITY || std::isfinite(range.high - range.low), "images are too large");
  if (opening == Opening::unit) {
    dispatch<PixelKernels>([&](auto simd) { simd.unit(image, plane.size(), range, plane.data()); });
    return plane;
  }
  // Grey levels that were divided by 255 must not be rounded up for their rounding error.
  write_levels(image, plane.size(), range, std::is_same_v<T, float> ? 1e-4 : kNoise, plane.data());
  if (opening == Opening::levels) return plane;
  plane += 1;
  dispatch<PixelKernels>([&](auto simd) { simd.log(plane.data(), plane.size(), plane.data()); });
  return levels(std::move(plane));
}

template Plane opened(const std::uint8_t*, Size, Opening);
template Plane opened(const float*, Size, Opening);
template Plane opened(const double*, Size, Opening);

Plane levels(Plane values) {
  write_levels(values.data(), values.size(), range_of(values), kNoise, values.data());
  return values;
}

void close(Plane response, Closing closing, Size size, std::uint8_t* out) {
  require(closing.clip >= 0 && closing.clip < 50, "clip must be at least 0 and under 50");
  if (closing.levels_first) response = levels(std::move(response));
  Range range = range_of(response);
  if (const double rank = closing.clip / 100 * response.size() - 0.5; rank > 0) {
    const auto percentile = [&](bool descending) {
      const Eigen::Array2d pair = ranked_pair(response, Index(rank), descending);
      return pair[0] + (rank - Index(rank)) * (pair[1] - pair[0]);
    };
    const Range clipped{percentile(false), percentile(true)};
    if (clipped.high - clipped.low > kNoise) range = clipped;
  }
  if (size.cols == response.cols()) size = {1, size.rows * size.cols};
  for (Index y = 0; y < size.rows; ++y) {
    write_levels(&response(y, 0), size.cols, range, kNoise, out + y * size.cols);
  }
}

// The values are dealt into groups. Only groups whose least member ranks early need a closer look.
Eigen::Array2d ranked_pair(const Plane& values, Index rank, bool descending) {
  const Index count = values.size(), wanted = std::min(rank + 2, count);
  const Index groups = std::min(count, Index(std::sqrt(0.5 * count * wanted)) + wanted);
  const double sign = descending ? -1 : 1;
  Eigen::ArrayXd least = Eigen::ArrayXd::Constant(groups, INFINITY);
  for (Index first = 0; first < count; first += groups) {
    const Index length = std::min(groups, count - first);
    least.head(length) = least.head(length).min(sign * Eigen::ArrayXd::Map(&values(first), length));
  }
  Eigen::ArrayXd early(groups + wanted * (count / groups + 1) + 1);
  early.head(groups) = least;
  std::nth_element(early.data(), early.data() + wanted - 1, early.data() + groups);
  const double bound = early[wanted - 1];

  Index found = 0;
  for (Index group = 0; group < groups; ++group) {
    if (!(least[group] < bound)) continue;
    for (Index i = group; i < count; i += groups) {
      early[found] = sign * values(i);
      found += early[found] < bound;
    }
  }
  while (found < wanted) early[found++] = bound;
  std::nth_element(early.data(), early.data() + wanted - 1, early.data() + found);
  return sign * Eigen::Array2d(early.head(std::min(rank + 1, count)).maxCoeff(), early[wanted - 1]);
}

}  // namespace crosspose
