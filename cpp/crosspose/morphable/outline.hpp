// Matches the face's occluding contour to the photo's edges (after Romdhani and Vetter 2005).
// Skin is too plain for Eq. 9 to tell where a turned cheek ends and the backdrop begins.
#pragma once

#include <vector>

#include "crosspose/imaging/image.hpp"
#include "crosspose/morphable/camera.hpp"

namespace crosspose {

// A point of the contour that belongs on the line direction . pixel = offset.
struct OutlinePoint {
  int triangle;
  Eigen::Vector3d barycentric;
  Eigen::Vector2d direction;
  double offset;
  double weight;  // the contour's length there, less if the edge is faint
};

// The RGB `photo` has about a pixel per millimetre. Only the `eligible` triangles take part, and
// edges are sought within about `reach` pixels.
std::vector<OutlinePoint> match_outline(const Mesh& mesh, const Eigen::VectorXi& eligible,
                                        const Camera& camera, Image<const float> photo, int reach);

}  // namespace crosspose
