#include <algorithm>
#include <numeric>

#include "crosspose/runtime/checks.hpp"
#include "crosspose/runtime/scratch.hpp"
#include "crosspose/texture/coder.hpp"

namespace crosspose {
namespace {

// The code of every pattern.
std::vector<std::uint16_t> labels_of(int points, Mapping mapping) {
  std::vector<std::int32_t> codes(round_up(1 << points, 16));
  std::iota(codes.begin(), codes.end(), 0);
  dispatch<CircleKernels>(
      [&](auto simd) { simd.map(codes.data(), codes.size(), points, mapping); });
  std::vector<std::uint16_t> labels(codes.begin(), codes.begin() + (1 << points));
  if (mapping == Mapping::rotation_class) {
    for (int pattern = 0, next = 0; pattern < 1 << points; ++pattern) {
      labels[pattern] = codes[pattern] == pattern ? next++ : labels[codes[pattern]];
    }
  }
  return labels;
}

}  // namespace

Circle circle_of(double radius, int points) {
  require(radius > 0 && radius <= 1 << 29, "radius must be positive, and within the images");
  require(points >= 1 && points <= kMostPoints, "points must be from 1 to 24");
  Circle circle{int(std::ceil(radius)), points, {}};
  // The first of two pixels within the window, and the share of the second.
  const auto between = [reach = circle.reach](double offset) {
    const int first = std::min<int>(std::floor(offset), reach - 1);
    return std::pair(first + reach, offset - first);
  };
  for (int k = 0; k < points; ++k) {
    const double angle = 2 * std::acos(-1.0) * k / points;
    const auto [x, right] = between(radius * std::cos(angle));
    const auto [y, down] = between(-radius * std::sin(angle));
    const bool rightwards = right > 0.5, downwards = down > 0.5;
    const double near = rightwards ? right : 1 - right;
    const bool on_pixel = std::max(1 - near, std::abs(down - downwards)) < kLbpTie / 10;
    circle.points[k] = {x + rightwards,    x + !rightwards,   y + (on_pixel && downwards),
                        (1 - near) / near, near * (1 - down), near * down,
                        on_pixel};
  }
  return circle;
}

Coder lbp(double radius, Mapping mapping, int points) {
  const Circle circle = circle_of(radius, points);
  const auto encode = [=](const Strip<double>& strip) {
    dispatch<CircleKernels>([&](auto simd) { simd.codes(strip, circle, mapping); });
  };
  Coder coder{circle.reach, 1 << points, {}, encode};
  if (mapping == Mapping::uniform) coder.bins = points * (points - 1) + 3;
  if (mapping == Mapping::rotation_uniform) coder.bins = points + 2;
  if (mapping == Mapping::rotation_class) {
    require(points <= 16, "points must be at most 16 for the classes of rotations");
    coder.labels = labels_of(points, mapping);
    coder.bins = coder.labels.back() + 1;
  }
  if (points == 8 && radius == circle.reach) {
    const auto encode_eight = [reach = circle.reach](const auto& strip) {
      dispatch<CodeKernels>([&](auto simd) { simd.lbp(strip, reach); });
    };
    if (mapping != Mapping::none) coder.labels = labels_of(points, mapping);
    coder.for_bytes.emplace<Encoder<double>>(coder.for_reals = encode_eight);
    if (radius <= kNarrowLbpRadius) coder.for_bytes.emplace<Encoder<std::int16_t>>(encode_eight);
  }
  return coder;
}

}  // namespace crosspose
