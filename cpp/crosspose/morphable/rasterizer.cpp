#include "crosspose/morphable/rasterizer.hpp"

#include <algorithm>
#include <limits>

#include "crosspose/morphable/rasterizer_simd.hpp"
#include "crosspose/runtime/checks.hpp"
#include "crosspose/runtime/parallel.hpp"
#include "crosspose/runtime/scratch.hpp"

namespace crosspose {
namespace {

constexpr Index kBandPixels = 1 << 17;

// A vertex's homogeneous pixel position, times `weight` > 0. In front of the camera h is 1.
struct Corner {
  double x, y, h, weight, depth;
};

// The first column and row that a triangle can cover, and the last ones negated.
using Box = Eigen::Array4f;

// To the nearest multiple of `unit`, a power of two.
Eigen::Array2d rounded(const Eigen::Array2d& value, double unit) {
  return value + 0x1.8p52 * unit - 0x1.8p52 * unit;
}

// Also gives the box that the vertex pulls its triangles into.
Corner to_corner(const Eigen::Vector3d& w, const Camera& camera, Box& box) {
  const double divisor = camera.divisor(w);
  if (!(divisor > 1e-9)) {
    const Eigen::Vector2d p =
        camera.center * divisor + camera.scale * Eigen::Vector2d(w.x(), -w.y());
    box.setConstant(-std::numeric_limits<float>::infinity());
    return {p.x(), p.y(), divisor, 1, -w.z()};
  }
  // On this grid the edge functions are exact, so that no pixel falls in a crack.
  constexpr double kGrid = 1.0 / 4096, kUp = 0.5 - kGrid / 2;
  const Eigen::Array2d p = rounded(camera.pixel(w), kGrid);
  const Eigen::Array2d first = rounded(kUp + p, 1), last = rounded(kUp - p, 1);
  box = Box(first.x(), first.y(), last.x(), last.y());
  return {p.x(), p.y(), 1, 1 / divisor, -w.z()};
}

// False if there is nothing to draw. The rows are left to the caller.
bool set_up(const Corner& p, const Corner& q, const Corner& r, bool cull_back_faces,
            ScreenTriangle& out) {
  const Corner* corners[] = {&p, &q, &r};
  double a[3], b[3], c[3];
  for (int k = 0; k < 3; ++k) {
    const Corner &s = *corners[(k + 1) % 3], &t = *corners[(k + 2) % 3];
    a[k] = s.y * t.h - s.h * t.y, b[k] = s.h * t.x - s.x * t.h, c[k] = s.x * t.y - s.y * t.x;
  }
  const double volume = a[0] * p.x + b[0] * p.y + c[0] * p.h, sign = std::copysign(1.0, volume);
  const bool front = volume < 0;  // y runs down the image
  if (!(front || (volume > 0 && !cull_back_faces)) || std::max({p.h, q.h, r.h}) < 1) return false;
  for (int k = 0; k < 3; ++k) {
    // A level edge leans a hair, so that a top edge counts as a left one.
    out.a[k] = sign * (a[k] + std::copysign(1e-100, b[k]));
    out.b[k] = sign * b[k], out.c[k] = sign * c[k];
    out.weights[k] = corners[k]->weight, out.depths[k] = corners[k]->depth;
  }
  return true;
}

// Draws the rows from `top` up to `bottom`.
void draw(const Corner* corners, const Box* boxes, Eigen::Ref<const Triangles> triangles,
          bool cull_back_faces, int top, int bottom, const Raster out) {
  constexpr int kBatch = 96;
  ScreenTriangle batch[kBatch] = {};
  const Index cols = out.size.cols;
  const Box band(0, top, 1 - cols, 1 - bottom);
  for (Index index = 0; index < triangles.rows();) {
    // A branch would often be mispredicted, so an empty box is written and then overwritten.
    Box bounds[kBatch];
    int chosen[kBatch], boxed = 0, ready = 0;
    for (; index < triangles.rows() && boxed < kBatch; ++index) {
      const auto at = triangles.row(index);
      const Box& box = bounds[boxed] = boxes[at[0]].min(boxes[at[1]]).min(boxes[at[2]]).max(band);
      chosen[boxed] = index;
      boxed += (box[0] + box[2] <= 0) & (box[1] + box[3] <= 0);
    }
    for (int i = 0; i < boxed; ++i) {
      const auto at = triangles.row(chosen[i]);
      ScreenTriangle& next = batch[ready];
      if (!set_up(corners[at[0]], corners[at[1]], corners[at[2]], cull_back_faces, next)) continue;
      next.index = chosen[i], next.top = bounds[i][1], next.bottom = 1 - int(bounds[i][3]);
      ++ready;
    }
    dispatch<RasterKernels>([&](auto simd) {
      simd.draw(batch, ready, cols, out.depth, out.triangle, out.barycentric);
    });
    stop_if_interrupted();
  }
}

}  // namespace

void rasterize(const Mesh& mesh, const Camera& camera, bool cull_back_faces, const Raster& out) {
  const auto [rows, cols] = out.size;
  require(rows >= 1 && cols >= 1 && rows < 1 << 24 && cols < 1 << 24, "size is out of range");
  check_indices(mesh.triangles, mesh.vertices.rows());
  const Scratch<Corner> corners(mesh.vertices.rows());
  const Scratch<Box> boxes(mesh.vertices.rows());
  const Camera own = camera;  // which the loop's stores cannot alter
  for (Index i = 0; i < mesh.vertices.rows(); ++i) {
    corners.data()[i] = to_corner(own.from_model(mesh.vertices.row(i)), own, boxes.data()[i]);
  }
  // Every band of rows looks at every triangle, so bands are few: one for each thread, or as many
  // as keep each in cache from its clearing to its drawing.
  const double cost = 4.0 * rows * cols;
  const Index cached = rows * cols / std::max(kBandPixels, 16 * mesh.triangles.rows());
  const Index bands = std::clamp<Index>(
      std::max<Index>(cached, std::min<double>(cost / 200e3, thread_count())), 1, rows);
  parallel_for(bands, cost / bands, [&, height = rows, width = cols](Index band) {
    const Index top = band * height / bands, bottom = (band + 1) * height / bands;
    const Index first = top * width, count = (bottom - top) * width;
    std::fill_n(out.depth + first, count, std::numeric_limits<float>::infinity());
    if (out.triangle) {
      std::fill_n(out.triangle + first, count, -1);
      std::fill_n(out.barycentric + 3 * first, 3 * count, 0.f);
    }
    draw(corners.data(), boxes.data(), mesh.triangles, cull_back_faces, top, bottom, out);
  });
}

void check_points(SurfacePoints points, Index triangle_count) {
  std::int32_t last = -1;
  for (Index i = 0; i < points.count; ++i) last = std::max(last, points.triangle[i]);
  require(last < triangle_count, "the raster shows triangles that the mesh does not have");
}

void interpolate(SurfacePoints points, Eigen::Ref<const Triangles> triangles,
                 const float* attributes, Index vertex_count, Index channels, float* out) {
  check_indices(triangles, vertex_count);
  check_points(points, triangles.rows());
  parallel_ranges(points.count, 2.0 * channels, [&](Index first, Index last) {
    for (Index i = first; i < last; ++i) {
      float* pixel = out + i * channels;
      if (points.triangle[i] < 0) {
        std::fill_n(pixel, channels, 0.f);
        continue;
      }
      const auto corner = triangles.row(points.triangle[i]);
      const float *a = attributes + corner[0] * channels, *b = attributes + corner[1] * channels,
                  *c = attributes + corner[2] * channels, *weights = points.barycentric + 3 * i;
      // From differences, so that a constant stays exactly constant.
      for (Index k = 0; k < channels; ++k) {
        pixel[k] = a[k] + weights[1] * (b[k] - a[k]) + weights[2] * (c[k] - a[k]);
      }
    }
  });
}

}  // namespace crosspose
