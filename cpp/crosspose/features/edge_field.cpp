#include "crosspose/features/edge_field.hpp"

#include <algorithm>

#include "crosspose/imaging/filter.hpp"
#include "crosspose/runtime/checks.hpp"

namespace crosspose {
namespace {

constexpr float kFaint = 0.01;  // the weight that the wider blur has in the narrower
using Pixel = Eigen::Array4f;

Grid filtered(const Grid& image, const std::vector<float>& down, const std::vector<float>& across) {
  Grid out(image.rows(), image.cols());
  separable_filter<float>({image.data(), 1, image.rows(), image.cols()}, down, across,
                          Border::nearest, out.data());
  return out;
}

Grid blurred(const Grid& image, double sigma) {
  const std::vector<float> kernel = gaussian_kernel<float>(sigma);
  return filtered(image, kernel, kernel);
}

Grid log_levels(GridView grey) {
  require(grey.size() > 0, "the skin must not be empty");
  return (grey + 8).log();
}

// Of every third row and column.
float median(const Grid& image) {
  Grid values = image(Eigen::seq(0, image.rows() - 1, 3), Eigen::seq(0, image.cols() - 1, 3));
  float *first = values.data(), *middle = first + values.size() / 2;
  std::nth_element(first, middle, first + values.size());
  return values.size() % 2 ? *middle : (*middle + *std::max_element(first, middle)) / 2;
}

bool has_size(GridView grid, Index rows, Index cols) {
  return grid.rows() == rows && grid.cols() == cols;
}

}  // namespace

Grid fill_hidden(GridView grey, GridView visibility, const std::vector<double>& sigmas) {
  require(has_size(visibility, grey.rows(), grey.cols()), "visibility must have the skin's size");
  const Grid seen = (visibility > 0).cast<float>(), known = grey * seen;
  Grid fill = Grid::Constant(grey.rows(), grey.cols(), known.sum() / std::max(seen.sum(), 1.f));
  for (const double sigma : sigmas) {
    fill = (blurred(known, sigma) + kFaint * fill) / (blurred(seen, sigma) + kFaint);
  }
  return known + (1 - seen) * fill;
}

double band_contrast(GridView grey, double sigma) {
  const Grid level = log_levels(grey), band = blurred(level, sigma) - blurred(level, 2 * sigma);
  return std::sqrt((band - band.mean()).square().mean());
}

void edge_field(GridView grey, const std::vector<EdgeScale>& scales, float* out) {
  const Grid level = log_levels(grey);
  const Index stride = 2 * scales.size();
  for (const auto& [fine, coarse, reach, floor] : scales) {
    const Grid band = blurred(level, fine) - blurred(level, coarse);
    const Grid across = filtered(band, {1, 2, 1}, {-1, 0, 1});
    const Grid down = filtered(band, {-1, 0, 1}, {1, 2, 1});
    const Grid energy = across.square() + down.square();
    const Grid gain = (blurred(energy, reach) + float(floor * median(energy) + 1e-9)).rsqrt();
    for (Index i = 0; i < gain.size(); ++i) {
      out[i * stride] = across(i) * gain(i), out[i * stride + 1] = down(i) * gain(i);
    }
    out += 2;
  }
}

Grid nuisance_projection(Image<const float> field, const NuisancePatterns& patterns,
                         GridView mirror_share, GridView gain, float* rest) {
  const auto [height, width] = patterns.region;
  const auto [values, regions, count, length] = patterns.values;
  require(field.channels == 4 && height > 0 && width > 0 && width % 2 == 0 &&
              field.rows % height == 0 && field.cols % width == 0 &&
              regions == field.rows / height * (field.cols / width) && length == 2 * height * width,
          "the patterns must fit the field");
  require(has_size(mirror_share, field.rows, field.cols) && has_size(gain, field.rows, field.cols),
          "shares and gains must have the field's size");
  const Pixel flip(-1, 1, -1, 1);
  Grid amounts(regions, count);
  Eigen::ArrayXf own(length);
  for (Index region = 0; region < regions; ++region) {
    const Index top = region / (field.cols / width) * height;
    const Index left = region % (field.cols / width) * width;
    const auto each_pixel = [&, rows = height, cols = width](auto visit) {
      float* pixel = own.data();
      for (Index y = top; y < top + rows; ++y) {
        for (Index x = left; x < left + cols; x += 2, pixel += 4) visit(y, x, Pixel::Map(pixel));
      }
    };
    each_pixel([&](Index y, Index x, auto pixel) {
      const float* row = field.data + 4 * y * field.cols;
      const Pixel direct = Pixel::Map(row + 4 * x);
      const Pixel mirrored = flip * Pixel::Map(row + 4 * (field.cols - 1 - x));
      pixel = direct + mirror_share(y, x) * (mirrored - direct);
    });
    const auto common = Eigen::ArrayXXf::Map(values + region * count * length, length, count);
    for (Index k = 0; k < count; ++k) amounts(region, k) = (common.col(k) * own).sum();
    for (Index k = 0; k < count; ++k) {
      own -= patterns.removed_share * amounts(region, k) * common.col(k);
    }
    each_pixel([&](Index y, Index x, auto pixel) {
      float* out = rest + 4 * (y * field.cols + x);
      Pixel::Map(out) = gain(y, x) * pixel;
      Pixel::Map(out + 4).setZero();
    });
  }
  return amounts;
}

}  // namespace crosspose
