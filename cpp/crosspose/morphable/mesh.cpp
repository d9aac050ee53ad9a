#include "crosspose/morphable/mesh.hpp"

#include <Eigen/Geometry>

#include "crosspose/runtime/checks.hpp"

namespace crosspose {

void check_indices(Eigen::Ref<const Triangles> triangles, Eigen::Index count) {
  const bool packed = triangles.outerStride() == 3;  // then one long run, which vectorises
  const Eigen::Index runs = packed ? 1 : triangles.rows(), length = packed ? triangles.size() : 3;
  const std::int32_t last = std::min<Eigen::Index>(count - 1, INT32_MAX);
  std::uint32_t signs = 0;
  for (Eigen::Index run = 0; run < runs; ++run) {
    const std::int32_t* indices = triangles.data() + run * triangles.outerStride();
    for (Eigen::Index i = 0; i < length; ++i)
      signs |= indices[i] | (last - std::uint32_t(indices[i]));
  }
  require(signs >> 31 == 0, "triangles must index existing vertices");
}

Points vertex_normals(const Mesh& mesh) {
  check_indices(mesh.triangles, mesh.vertices.rows());
  Points normals = Points::Zero(mesh.vertices.rows(), 3);
  for (Eigen::Index i = 0; i < mesh.triangles.rows(); ++i) {
    const Eigen::RowVector3i triangle = mesh.triangles.row(i);
    const Eigen::RowVector3d origin = mesh.vertices.row(triangle[0]);
    const Eigen::RowVector3d normal =
        (mesh.vertices.row(triangle[1]) - origin).cross(mesh.vertices.row(triangle[2]) - origin);
    for (const std::int32_t vertex : triangle) normals.row(vertex) += normal;
  }
  for (auto normal : normals.rowwise()) normal.normalize();
  return normals;
}

}  // namespace crosspose
