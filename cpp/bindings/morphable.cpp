#include "crosspose/morphable/landmark_fit.hpp"
#include "crosspose/morphable/nearest.hpp"
#include "crosspose/morphable/visibility.hpp"
#include "images.hpp"

namespace crosspose::bindings {
namespace {

using PointsView = Eigen::Ref<const Points>;
using TrianglesView = Eigen::Ref<const Triangles>;

SurfacePoints as_points(const Array<std::int32_t>& triangle, const Array<float>& barycentric) {
  require(barycentric.size() == 3 * triangle.size(), "each pixel needs three weights");
  return {triangle.data(), barycentric.data(), triangle.size()};
}

void bind_camera(py::module_& module) {
  py::class_<Camera>(module, "Camera")
      .def(py::init([](const Eigen::Vector3d& angles, const Eigen::Vector2d& translation,
                       const Eigen::Vector2d& center, double scale, double inverse_distance) {
        return Camera{rotation_from_angles(angles), translation, center, scale, inverse_distance};
      }))
      .def_property_readonly("angles",
                             [](const Camera& c) { return angles_from_rotation(c.rotation); })
      .def_readonly("rotation", &Camera::rotation)
      .def_readonly("translation", &Camera::translation)
      .def_readonly("center", &Camera::center)
      .def_readonly("scale", &Camera::scale)
      .def_readonly("inverse_distance", &Camera::inverse_distance);
  module.def("project", &project, ReleaseGil());
}

void bind_rasterizer(py::module_& module) {
  module.def(
      "vertex_normals",
      [](PointsView vertices, TrianglesView triangles) {
        return vertex_normals({vertices, triangles});
      },
      ReleaseGil());
  module.def("rasterize", [](PointsView vertices, TrianglesView triangles, const Camera& camera,
                             Index rows, Index cols, bool cull_back_faces) {
    Array<std::int32_t> triangle({rows, cols});
    Array<float> barycentric({rows, cols, Index(3)});
    Raster raster{{rows, cols}, nullptr, triangle.mutable_data(), barycentric.mutable_data()};
    const auto depth = filled<float>({rows, cols}, [&](float* out) {
      raster.depth = out;
      rasterize({vertices, triangles}, camera, cull_back_faces, raster);
    });
    return py::make_tuple(depth, triangle, barycentric);
  });
  module.def("interpolate", [](const Array<std::int32_t>& triangle, const Array<float>& barycentric,
                               TrianglesView triangles, const Array<float>& attributes) {
    const SurfacePoints points = as_points(triangle, barycentric);
    const float* values = attributes.data();
    const Index vertices = attributes.shape(0), channels = attributes.shape(1);
    return filled<float>({points.count, channels}, [&](float* out) {
      interpolate(points, triangles, values, vertices, channels, out);
    });
  });
  module.def("locate", [](const Array<std::int32_t>& triangle, const Array<float>& barycentric,
                          PointsView vertices, TrianglesView triangles, const Camera& camera,
                          Index rows, Index cols, int resolution) {
    const SurfacePoints points = as_points(triangle, barycentric);
    Array<float> pixels({points.count, Index(2)});
    float* pairs = pixels.mutable_data();
    const auto visibility = filled<float>({points.count}, [&](float* out) {
      locate(points, {vertices, triangles}, camera, {rows, cols}, resolution, pairs, out);
    });
    return py::make_tuple(pixels, visibility);
  });
}

void bind_nearest(py::module_& module) {
  py::class_<SurfaceTree>(module, "SurfaceTree")
      .def(py::init([](PointsView vertices, TrianglesView triangles) {
        const WithoutGil released;
        return SurfaceTree({vertices, triangles});
      }))
      .def(
          "nearest",
          [](const SurfaceTree& tree, PointsView points, PointsView directions, double reach) {
            auto [triangle, barycentric] = tree.nearest(points, directions, reach);
            return std::pair(std::move(triangle), std::move(barycentric));
          },
          ReleaseGil());
}

void bind_fit(py::module_& module) {
  py::class_<LandmarkFit>(module, "LandmarkFit")
      .def_readonly("camera", &LandmarkFit::camera)
      .def_readonly("coefficients", &LandmarkFit::coefficients)
      .def_readonly("error", &LandmarkFit::error)
      .def_readonly("iterations", &LandmarkFit::iterations)
      .def_readonly("converged", &LandmarkFit::converged);
  module.def(
      "fit_landmarks",
      [](PointsView mean, PointsView normals, RowsView<float> basis,
         Eigen::Ref<const ImagePoints> landmarks, double prior, double inverse_distance) {
        return fit_landmarks({mean, normals, basis}, landmarks, {prior, inverse_distance});
      },
      ReleaseGil());
}

}  // namespace

void bind_morphable(py::module_& module) {
  bind_camera(module);
  bind_rasterizer(module);
  bind_nearest(module);
  bind_fit(module);
}

}  // namespace crosspose::bindings
