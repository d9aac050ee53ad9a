#include "crosspose/morphable/visibility.hpp"

#include "crosspose/runtime/checks.hpp"
#include "crosspose/runtime/parallel.hpp"
#include "crosspose/runtime/scratch.hpp"

namespace crosspose {
namespace {

constexpr float kTolerance = 4;  // millimetres
constexpr Index kRun = 128;
using Run = Eigen::Array<float, kRun, 1>;

}  // namespace

void locate(SurfacePoints points, const Mesh& mesh, const Camera& camera, Size image,
            int resolution, float* pixels, float* visibility) {
  require(resolution >= 1, "resolution must be positive");
  const Points normals = vertex_normals(mesh);
  check_points(points, mesh.triangles.rows());

  // Each vertex as the camera sees it: position, then normal.
  Eigen::Matrix<float, 8, Eigen::Dynamic> seen = Eigen::MatrixXf::Zero(8, normals.rows());
  Eigen::Array2d low = Eigen::Array2d::Constant(INFINITY), high = -low;
  for (Index i = 0; i < normals.rows(); ++i) {
    const Eigen::Vector3d w = camera.from_model(mesh.vertices.row(i));
    require(camera.divisor(w) > 0, "the mesh must be in front of the camera");
    seen.col(i).head<3>() = w.cast<float>();
    seen.col(i).segment<3>(4) = (camera.rotation * normals.row(i).transpose()).cast<float>();
    const Eigen::Array2d pixel = camera.pixel(w);
    low = low.min(pixel), high = high.max(pixel);
  }
  require((high - low).allFinite() && (high > low).any(), "the mesh must have a finite extent");

  // The z-buffer spans the mesh at a fixed size, whatever the image's.
  const double zoom = resolution / (high - low).maxCoeff();
  Camera buffer_camera = camera;
  buffer_camera.scale *= zoom;
  buffer_camera.center = (camera.center.array() - low) * zoom;
  const Size size{Index((high - low).y() * zoom) + 2, Index((high - low).x() * zoom) + 2};
  const float half_cell = 0.5 / buffer_camera.scale;  // millimetres
  const Scratch<float> depth(size.rows * size.cols);
  rasterize(mesh, buffer_camera, true, {size, depth.data(), nullptr, nullptr});

  const Eigen::Array2f center = camera.center.cast<float>();
  const Eigen::Array2f buffer_center = (buffer_camera.center.array() + 0.5).cast<float>();
  const float scale = camera.scale, buffer_scale = buffer_camera.scale;
  const float nearness = camera.inverse_distance;
  const float right = image.cols - 0.5f, bottom = image.rows - 0.5f;
  // A run of points at a time, so that the arithmetic is on whole vectors.
  parallel_for(divide_up(points.count, kRun), 8.0 * kRun, [&](Index run) {
    const Index first = run * kRun, count = std::min(kRun, points.count - first);
    Run x = Run::Zero(), y = x, z = x, nx = x, ny = x, nz = x;
    for (Index i = 0; i < count; ++i) {
      if (points.triangle[first + i] < 0) continue;
      const auto corner = mesh.triangles.row(points.triangle[first + i]);
      const float* weights = points.barycentric + 3 * (first + i);
      const Eigen::Matrix<float, 8, 1> blend = weights[0] * seen.col(corner[0]) +
                                               weights[1] * seen.col(corner[1]) +
                                               weights[2] * seen.col(corner[2]);
      x[i] = blend[0], y[i] = blend[1], z[i] = blend[2];
      nx[i] = blend[4], ny[i] = blend[5], nz[i] = blend[6];
    }
    // The line of sight is (0, 0, 1) - nearness * (x, y, z).
    const Run divisor = 1 - nearness * z, across = x / divisor, down = -y / divisor;
    const Run facing = nz * divisor - nearness * (nx * x + ny * y);
    const Run square = (nx.square() + ny.square() + nz.square()) *
                       (divisor.square() + (nearness * x).square() + (nearness * y).square());
    const Run cosine = (facing / square.max(1e-30f).sqrt()).min(1.f);
    // A slanted surface recedes within one cell of the buffer, and must not hide itself.
    const Run hiding_depth = -z - kTolerance - half_cell / cosine.max(0.1f);
    for (Index i = 0; i < count; ++i) {
      const bool drawn = points.triangle[first + i] >= 0;
      const float u = center[0] + scale * across[i], v = center[1] + scale * down[i];
      const float col = buffer_center[0] + buffer_scale * across[i];
      const float row = buffer_center[1] + buffer_scale * down[i];
      const bool shown = cosine[i] > 0 && u >= -0.5f && u <= right && v >= -0.5f && v <= bottom &&
                         col >= 0 && col < size.cols && row >= 0 && row < size.rows &&
                         depth.data()[Index(row) * size.cols + Index(col)] > hiding_depth[i];
      pixels[2 * (first + i)] = drawn ? u : 0, pixels[2 * (first + i) + 1] = drawn ? v : 0;
      visibility[first + i] = shown ? cosine[i] : 0;
    }
  });
}

}  // namespace crosspose
