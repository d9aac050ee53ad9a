// The contrast stretches that open and close every normaliser. A flat image stretches to zeros.
#pragma once

#include <Eigen/Core>
#include <cstdint>

#include "crosspose/imaging/image.hpp"

namespace crosspose {

using Plane = Eigen::Array<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

enum class Opening {
  unit,        // U(I): from 0 to 1
  levels,      // Q(I) = ceil(255 U(I))
  log_levels,  // Q(log(Q(I) + 1))
};

// T is uint8, float or double. Refuses NaN and infinity.
template <class T>
Plane opened(const T* image, Size size, Opening opening);

// Q of a computed plane, in which differences under 1e-9 are rounding noise.
Plane levels(Plane values);

struct Closing {
  double clip = 0;            // per cent of the values that saturate at either end
  bool levels_first = false;  // quantise before clipping as well as after
};

// Percentiles follow Hazen's rule. If the two are equal, nothing is clipped.
// `out` gets the top left `size` of the result.
void close(Plane response, Closing closing, Size size, std::uint8_t* out);

// The values that have `rank` and `rank + 1` others before them in ascending or descending order.
Eigen::Array2d ranked_pair(const Plane& values, Index rank, bool descending);

}  // namespace crosspose
