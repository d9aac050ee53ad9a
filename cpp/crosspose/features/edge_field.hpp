// From the UV texture map of a face to the field that the method `edges` compares.
#pragma once

#include <Eigen/Core>
#include <vector>

#include "crosspose/imaging/image.hpp"

namespace crosspose {

using Grid = Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using GridView = Eigen::Ref<const Grid>;

// Pixels without visibility become a blur of the others: by each of `sigmas` in turn, and by the
// one before where that reaches nothing.
Grid fill_hidden(GridView grey, GridView visibility, const std::vector<double>& sigmas);

// The standard deviation of log(grey + 8) between blurs of `sigma` and twice that.
double band_contrast(GridView grey, double sigma);

struct EdgeScale {
  double fine, coarse;  // the sigmas of a difference of Gaussians
  double reach;         // the sigma over which contrast is normalised
  double floor;         // under the energy, as a share of its median
};

// Sobel gradients of the band-passed log(grey + 8), divided by their local strength.
// `out` gets an (across, down) pair of channels for each scale.
void edge_field(GridView grey, const std::vector<EdgeScale>& scales, float* out);

// Orthonormal patterns for each region of a field of two scales, on its even columns.
struct NuisancePatterns {
  Stack<const float> values;  // regions x patterns x values
  Size region;
  float removed_share;
};

// Blends each pixel with its mirror image by `mirror_share`, projects out the patterns, and
// multiplies by `gain`. `rest` is zero in odd columns. Returns the amounts, a row per region.
Grid nuisance_projection(Image<const float> field, const NuisancePatterns& patterns,
                         GridView mirror_share, GridView gain, float* rest);

}  // namespace crosspose
