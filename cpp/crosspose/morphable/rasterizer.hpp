// A z-buffer rasteriser in homogeneous coordinates (Olano and Greer 1997), which needs no clipping.
// A pixel belongs to a triangle if its centre does; on a shared edge, to exactly one of the two.
#pragma once

#include "crosspose/imaging/image.hpp"
#include "crosspose/morphable/camera.hpp"

namespace crosspose {

// Per pixel, in memory that the caller owns. Where nothing is drawn: infinity, -1 and zeros.
struct Raster {
  Size size;
  float* depth;
  std::int32_t* triangle;  // null, with `barycentric`, to get the depth alone
  float* barycentric;      // three perspective-correct weights
};

void rasterize(const Mesh& mesh, const Camera& camera, bool cull_back_faces, const Raster& out);

// What a raster shows: a point of the mesh for each of `count` pixels.
struct SurfacePoints {
  const std::int32_t* triangle;
  const float* barycentric;
  Index count;
};

// Refuses a point on a triangle that does not exist. Negative triangles stand for no point.
void check_points(SurfacePoints points, Index triangle_count);

// Blends `channels` values per vertex. `out` holds as many per point, zero where there is none.
void interpolate(SurfacePoints points, Eigen::Ref<const Triangles> triangles,
                 const float* attributes, Index vertex_count, Index channels, float* out);

}  // namespace crosspose
