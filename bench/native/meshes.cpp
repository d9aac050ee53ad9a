// The rasteriser and the landmark fit, on a dome as large as a face.
#include "crosspose/morphable/landmark_fit.hpp"
#include "crosspose/morphable/rasterizer.hpp"
#include "timed.hpp"

namespace {

using namespace crosspose;

constexpr double kRadius = 80;  // millimetres

struct Dome {
  Points vertices;
  Triangles triangles;

  explicit Dome(int side) : vertices(side * side, 3), triangles(2 * (side - 1) * (side - 1), 3) {
    for (int v = 0, next = 0; v < side * side; ++v) {
      const Eigen::Array2d at = 2 * Eigen::Array2d(v % side, v / side) / (side - 1) - 1;
      vertices.row(v) = kRadius * Eigen::RowVector3d(at.x(), at.y(), 0.4 * (2 - at.square().sum()));
      if (v % side == side - 1 || v / side == side - 1) continue;
      triangles.row(next++) << v, v + 1, v + side;
      triangles.row(next++) << v + 1, v + side + 1, v + side;
    }
  }
};

Camera turned_camera(Size size) {
  Camera camera{rotation_from_angles({30, 0, 0})};
  camera.center = Eigen::Vector2d(size.cols, size.rows) / 2;
  camera.scale = size.cols / (2.5 * kRadius);
  return camera;
}

// The arguments are the rows and columns. The mesh has 3,481 vertices.
void raster(benchmark::State& state, bool depth_only) {
  const Dome dome(59);
  const Size size{state.range(0), state.range(1)};
  const Camera camera = turned_camera(size);
  Eigen::ArrayXf depth(size.rows * size.cols), barycentric(3 * depth.size());
  Eigen::ArrayXi triangle(depth.size());
  const Raster out{size, depth.data(), depth_only ? nullptr : triangle.data(), barycentric.data()};
  const auto work = [&] {
    rasterize({dome.vertices, dome.triangles}, camera, false, out);
    return out.depth;
  };
  const double nearest = -(dome.vertices * camera.rotation.row(2).transpose()).maxCoeff();
  timed(state, work, [&](auto) { return std::abs(depth.minCoeff() - nearest) < 0.1; });
}

// The arguments are the root of the number of landmarks, and the modes.
void landmark_fit(benchmark::State& state) {
  const Dome dome(state.range(0));
  const Points normals = vertex_normals({dome.vertices, dome.triangles});
  const Rows<float> basis = Rows<float>::Random(state.range(1), dome.vertices.size());
  const ImagePoints seen = project(dome.vertices, turned_camera({540, 540})) +
                           5 * ImagePoints::Random(normals.rows(), 2);
  timed(
      state, [&] { return fit_landmarks({dome.vertices, normals, basis}, seen, {30}); },
      [](const LandmarkFit& fit) {
        return fit.converged && std::abs(angles_from_rotation(fit.camera.rotation)[0] - 30) < 2;
      });
}

void sizes(benchmark::internal::Benchmark* runs) {
  runs->Args({142, 120})->Args({512, 512})->Unit(benchmark::kMicrosecond);
}

BENCHMARK_CAPTURE(raster, full, false)->Apply(sizes);
BENCHMARK_CAPTURE(raster, depth, true)->Apply(sizes);
BENCHMARK(landmark_fit)->Args({7, 63})->Args({22, 40})->Unit(benchmark::kMicrosecond);

}  // namespace
