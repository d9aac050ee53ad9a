// LBP on a circle of any radius and number of points.
#pragma once

#include "crosspose/texture/codes_simd.hpp"

namespace crosspose {

constexpr int kMostPoints = 24;

// What stands for a pattern of P bits. A uniform one has at most two circular bit changes.
enum class Mapping {
  none,              // itself
  uniform,           // its place among the P (P - 1) + 2 uniform ones; the rest share the next
  rotation,          // the least of its rotations
  rotation_uniform,  // its number of ones if it is uniform, else P + 1
  rotation_class,    // the place of its least rotation among all such, for histograms
};

struct Circle {
  // Bilinear interpolation, with one product less: a row gives near + ratio * far.
  struct Point {
    int near_x, far_x, y;        // from the window's top left; y is the upper row
    double ratio, upper, lower;  // the last two weigh the rows
    bool on_pixel;               // then it is the pixel at near_x and y
  };

  int reach;  // a window is 2 * reach + 1 pixels wide
  int count;
  Point points[kMostPoints];
};

// These treat rotation_class as rotation.
template <InstructionSet>
struct CircleKernels {
  static void codes(const Strip<double>& strip, const Circle& circle, Mapping mapping);
  // `out` has strip.cols values to a row, each multiplied by `scale`.
  static void variances(const Strip<double>& strip, const Circle& circle, double scale,
                        double* out);
  // Replaces each pattern with its code. It works in whole vectors.
  static void map(std::int32_t* patterns, Index count, int points, Mapping mapping);
};

}  // namespace crosspose
