#include "crosspose/imaging/resample.hpp"

#include <vector>

#include "crosspose/imaging/resample_simd.hpp"
#include "crosspose/runtime/checks.hpp"
#include "crosspose/runtime/parallel.hpp"
#include "crosspose/runtime/scratch.hpp"

namespace crosspose {
namespace {

// Of a sample from its output pixel's centre.
double offset(int index, int samples) { return (index + 0.5) / samples - 0.5; }

std::vector<Tap> taps(double step, double start, Index count, int samples, Index length) {
  std::vector<Tap> result;
  result.reserve(count * samples);
  for (Index i = 0; i < count; ++i) {
    for (int s = 0; s < samples; ++s) {
      const double place = std::clamp(start + step * (i + offset(s, samples)), 0., length - 1.);
      const Index before = std::min(Index(place), length - 2);
      const float after = place - before;
      result.push_back({before, {(1 - after) / samples, after / samples}});
    }
  }
  return result;
}

// A warp that only scales and moves: rows are blended whole, and then their columns.
void resize(Image<const std::uint8_t> image, std::vector<Tap> across, const std::vector<Tap>& down,
            int samples, Image<std::uint8_t> out) {
  const auto resize_row = dispatch<ResampleKernels>([](auto simd) { return &simd.resize_row; });
  const Index first = across.front().before, bytes = 3 * (across.back().before + 2 - first);
  for (Tap& tap : across) tap.before -= first;
  parallel_ranges(out.rows, 1.0 * out.cols * samples, [&](Index top, Index bottom) {
    Eigen::ArrayXf line = Eigen::ArrayXf::Zero(bytes + 1);
    for (Index y = top; y < bottom; ++y) {
      resize_row(image.data + 3 * first, 3 * image.cols, bytes, &down[y * samples], across.data(),
                 samples, out.cols, line.data(), out.data + 3 * y * out.cols);
    }
  });
}

}  // namespace

void warp(Image<const std::uint8_t> image, const Eigen::Matrix<double, 2, 3>& image_from_out,
          int samples, Image<std::uint8_t> out) {
  require(image.channels == 3 && out.channels == 3, "image must be RGB");
  require(image.rows >= 2 && image.cols >= 2 && image.rows * image.cols < Index(1) << 29,
          "image must have from 2 x 2 to 2^29 pixels");
  require((image_from_out.array().abs() < 1e12).all() && samples >= 1, "the warp is not finite");
  const auto& m = image_from_out;
  if (m(0, 1) == 0 && m(1, 0) == 0 && m(0, 0) > 0 && out.cols > 0 && samples <= 2) {
    return resize(image, taps(m(0, 0), m(0, 2), out.cols, samples, image.cols),
                  taps(m(1, 1), m(1, 2), out.rows, samples, image.rows), samples, out);
  }
  const auto add_line = dispatch<ResampleKernels>([](auto simd) { return &simd.add_line; });
  const auto write_means = dispatch<ResampleKernels>([](auto simd) { return &simd.write_means; });
  const Eigen::Vector2f step = image_from_out.col(0).cast<float>();
  const Index padded = round_up(out.cols, 16), cols = out.cols;
  const float share = 1.f / (samples * samples);

  parallel_for(out.rows, 2.0 * cols * samples * samples, [&](Index y) {
    Eigen::ArrayXf sums = Eigen::ArrayXf::Zero(3 * padded);
    for (int v = 0; v < samples; ++v) {
      for (int u = 0; u < samples; ++u) {
        const Eigen::Vector2f start =
            (image_from_out * Eigen::Vector3d(offset(u, samples), y + offset(v, samples), 1))
                .cast<float>();
        add_line(image, start.data(), step.data(), padded, sums.data());
      }
    }
    write_means(sums.data(), share, padded, cols, out.data + 3 * y * cols);
  });
}

void halve(Image<const std::uint8_t> image, std::uint8_t* out) {
  require(image.channels == 3, "image must be RGB");
  const auto halve_row = dispatch<ResampleKernels>([](auto simd) { return &simd.halve_row; });
  const Index stride = 3 * image.cols, cols = image.cols / 2;
  parallel_for(image.rows / 2, cols, [&](Index y) {
    const std::uint8_t* upper = image.data + 2 * y * stride;
    halve_row(upper, upper + stride, cols, out + 3 * y * cols);
  });
}

void grey_levels(const std::uint8_t* rgb, Index count, const std::array<float, 3>& weights,
                 float* out) {
  const auto grey = dispatch<ResampleKernels>([](auto simd) { return &simd.grey; });
  parallel_ranges(count, 0.3, [&](Index first, Index last) {
    grey(rgb + 3 * first, last - first, weights.data(), out + first);
  });
}

void map_levels(const std::uint8_t* levels, Index count, const float* table, float* out) {
#pragma GCC unroll 8
  for (Index i = 0; i < count; ++i) out[i] = table[levels[i]];
}

void sample(Image<const float> image, const float* points, Index count, float* out) {
  require(image.rows > 0 && image.cols > 0, "image must not be empty");
  parallel_ranges(count, 3.0 * image.channels, [&](Index first, Index last) {
    for (Index i = first; i < last; ++i) {
      sample(image, points[2 * i], points[2 * i + 1], out + i * image.channels);
    }
  });
}

}  // namespace crosspose
