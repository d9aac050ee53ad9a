#include "crosspose/imaging/resample.hpp"

#include <cstring>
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

// out(x, y) is the RGB pixel at first + x * across + y * down, counted in pixels.
void rearrange(const std::uint8_t* first, Index across, Index down, Image<std::uint8_t> out) {
  std::uint8_t* target = out.data;
  for (Index y = 0; y < out.rows; ++y) {
    for (Index x = 0; x < out.cols; ++x, target += 3) {
      std::memcpy(target, first + 3 * (x * across + y * down), 3);
    }
  }
}

// A warp along the image's axes is a resizing, which may then be turned or mirrored.
void resize_and_turn(Image<const std::uint8_t> image, Eigen::Matrix<double, 2, 3> m, int samples,
                     Image<std::uint8_t> out) {
  const bool swaps = std::abs(m(0, 1)) > std::abs(m(0, 0));
  if (swaps) m.col(0).swap(m.col(1));
  const Index counts[] = {swaps ? out.rows : out.cols, swaps ? out.cols : out.rows};
  Index strides[] = {1, counts[0]}, first = 0;
  for (int axis : {0, 1}) {
    if (m(axis, axis) > 0) continue;
    m(axis, 2) += m(axis, axis) * (counts[axis] - 1), m(axis, axis) *= -1;
    first += strides[axis] * (counts[axis] - 1), strides[axis] *= -1;
  }
  const bool turns = swaps || first > 0;
  const Scratch<std::uint8_t> upright(turns ? 3 * out.rows * out.cols : 0);
  resize(image, taps(m(0, 0), m(0, 2), counts[0], samples, image.cols),
         taps(m(1, 1), m(1, 2), counts[1], samples, image.rows), samples,
         {turns ? upright.data() : out.data, counts[1], counts[0], 3});
  if (turns) rearrange(upright.data() + 3 * first, strides[swaps], strides[!swaps], out);
}

}  // namespace

void warp(Image<const std::uint8_t> image, const Eigen::Matrix<double, 2, 3>& image_from_out,
          int samples, Image<std::uint8_t> out) {
  require(image.channels == 3 && out.channels == 3, "image must be RGB");
  require(image.rows >= 2 && image.cols >= 2 && image.rows * image.cols < Index(1) << 29,
          "image must have from 2 x 2 to 2^29 pixels");
  require((image_from_out.array().abs() < 1e12).all() && samples >= 1, "the warp is not finite");
  // The sine of a half turn is not quite zero.
  const Eigen::Array22d sizes = image_from_out.leftCols<2>().array().abs();
  const double askew = std::min(sizes(0, 1) + sizes(1, 0), sizes(0, 0) + sizes(1, 1));
  if (askew < 1e-15 * sizes.sum() && out.rows * out.cols > 0 && samples <= 2) {
    return resize_and_turn(image, image_from_out, samples, out);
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

void blacken_outside(Image<std::uint8_t> crop, const Eigen::Matrix<double, 2, 3>& image_from_crop,
                     Index rows, Index cols, double margin) {
  require(crop.channels == 3 && image_from_crop.allFinite(),
          "crop must be RGB, and its warp finite");
  const double ends[] = {cols - 1 + margin, rows - 1 + margin};
  for (Index y = 0; y < crop.rows; ++y) {
    const Eigen::Vector2d start = image_from_crop * Eigen::Vector3d(0, y, 1);
    const auto is_outside = [&](Index x) {
      const Eigen::Vector2d place = start + x * image_from_crop.col(0);
      return place.minCoeff() < -margin || place[0] > ends[0] || place[1] > ends[1];
    };
    // What lies inside is one run of a row.
    Index first = 0, last = crop.cols;
    while (first < last && is_outside(first)) ++first;
    while (first < last && is_outside(last - 1)) --last;
    std::uint8_t* row = crop.data + 3 * y * crop.cols;
    std::fill(row, row + 3 * first, 0), std::fill(row + 3 * last, row + 3 * crop.cols, 0);
  }
}

void mirror(Image<const std::uint8_t> image, std::uint8_t* out) {
  require(image.channels == 3 && image.cols > 0, "image must be RGB");
  rearrange(image.data + 3 * (image.cols - 1), -1, image.cols, {out, image.rows, image.cols, 3});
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
