// Bilinear resampling. Past an image's edge, the edge repeats.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <cstdint>

#include "crosspose/imaging/image.hpp"

namespace crosspose {

// out(x, y) = image(image_from_out * (x, y, 1)), averaged over `samples` x `samples` points within
// each output pixel against aliasing. Both are RGB, and `image` has at least 2 x 2 pixels.
void warp(Image<const std::uint8_t> image, const Eigen::Matrix<double, 2, 3>& image_from_out,
          int samples, Image<std::uint8_t> out);

// Sets to black the pixels of such a warp that lie over `margin` past the centres of the outermost
// pixels, in an image of this size.
void blacken_outside(Image<std::uint8_t> crop, const Eigen::Matrix<double, 2, 3>& image_from_crop,
                     Index rows, Index cols, double margin);

// An RGB image with left and right swapped.
void mirror(Image<const std::uint8_t> image, std::uint8_t* out);

// Means of 2 x 2 RGB pixels; an odd last row or column is dropped.
void halve(Image<const std::uint8_t> image, std::uint8_t* out);

// The weighted sum of each RGB pixel's channels.
void grey_levels(const std::uint8_t* rgb, Index count, const std::array<float, 3>& weights,
                 float* out);

// out[i] = table[levels[i]], for a table of 256 values.
void map_levels(const std::uint8_t* levels, Index count, const float* table, float* out);

// Writes the image's channels at one point. The image must not be empty.
inline void sample(Image<const float> image, double x, double y, float* out) {
  x = x > 0 ? std::min<double>(x, image.cols - 1) : 0;
  y = y > 0 ? std::min<double>(y, image.rows - 1) : 0;
  const Index col = Index(x), row = Index(y);
  const float right = x - col, below = y - row;
  const Index next_col = col + 1 < image.cols ? image.channels : 0;
  const Index next_row = row + 1 < image.rows ? image.cols * image.channels : 0;
  const float* pixel = image.data + (row * image.cols + col) * image.channels;
  for (Index channel = 0; channel < image.channels; ++channel, ++pixel) {
    const float upper = pixel[0] + right * (pixel[next_col] - pixel[0]);
    const float lower = pixel[next_row] + right * (pixel[next_row + next_col] - pixel[next_row]);
    out[channel] = upper + below * (lower - upper);
  }
}

// The image's channels at `count` points, given as (x, y) pairs.
void sample(Image<const float> image, const float* points, Index count, float* out);

}  // namespace crosspose
