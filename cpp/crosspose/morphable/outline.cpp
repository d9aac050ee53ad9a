#include "crosspose/morphable/outline.hpp"

#include "crosspose/imaging/resample.hpp"
#include "crosspose/morphable/rasterizer.hpp"
#include "crosspose/runtime/checks.hpp"

namespace crosspose {
namespace {

using Eigen::Vector2d, Eigen::Vector3d;

constexpr double kZoom = 0.5;  // of the z-buffer
// In pixels, which are about millimetres:
constexpr double kShortest = 0.7;  // piece of contour that is worth a search
constexpr double kAside = 3;       // from the contour to where depths are compared
constexpr double kLeastDrop = 15;  // from the contour to what lies behind it
constexpr double kMostRise = 25;   // from the contour to its own side of the surface
constexpr double kInset = 0.5;     // an edge's own pixels are part backdrop

constexpr float kDark = 20;      // grey levels, under which contrast is mostly noise
constexpr double kFaint = 0.15;  // the contrast of an edge that is half trusted

// The distance along `direction` to the strongest nearby change of colour, and trust in it.
Vector2d strongest_edge(Image<const float> photo, const Vector2d& pixel, const Vector2d& direction,
                        int reach) {
  Eigen::Array3Xf profile = Eigen::Array3Xf::Zero(3, 2 * reach + 3);
  for (int k = 0; k < profile.cols(); ++k) {
    for (const double aside : {-2, 0, 2}) {
      const Vector2d at =
          pixel + (k - reach - 1) * direction + aside * Vector2d(-direction.y(), direction.x());
      Eigen::Array3f colour;
      sample(photo, at.x(), at.y(), colour.data());
      profile.col(k) += colour / 3;
    }
  }
  Vector2d best(0, 0);
  double best_score = 0;
  for (int step = -reach; step <= reach; ++step) {
    const Eigen::Array3f before = profile.col(step + reach), after = profile.col(step + reach + 2);
    const double contrast = ((after - before) / (after + before + kDark)).matrix().norm();
    const double score = contrast * std::exp(-1.5 * step * step / (reach * reach));
    if (score > best_score) best_score = score, best = {step, contrast};
  }
  return {best[0], best[1] * best[1] / (best[1] * best[1] + kFaint * kFaint)};
}

}  // namespace

std::vector<OutlinePoint> match_outline(const Mesh& mesh, const Eigen::VectorXi& eligible,
                                        const Camera& camera, Image<const float> photo, int reach) {
  require(photo.channels == 3 && photo.rows > 0 && photo.cols > 0, "photo must be RGB");
  require(reach >= 1, "reach must be positive");
  Camera small = camera;
  small.scale *= kZoom, small.center *= kZoom;
  const Size size{Index(photo.rows * kZoom) + 1, Index(photo.cols * kZoom) + 1};
  Eigen::ArrayXf depths(size.rows * size.cols);
  rasterize(mesh, small, true, {size, depths.data(), nullptr, nullptr});
  const auto depth_at = [&](const Vector2d& pixel) {
    const Eigen::Array2d cell = pixel.array() * kZoom + 0.5;
    const bool inside = (cell >= 0).all() && cell.x() < size.cols && cell.y() < size.rows;
    return inside ? depths[Index(cell.y()) * size.cols + Index(cell.x())] : NAN;
  };

  const Points normals = vertex_normals(mesh);
  Eigen::VectorXd facing(normals.rows());
  for (Index i = 0; i < facing.size(); ++i) {
    const Vector3d sight = camera.line_of_sight(camera.from_model(mesh.vertices.row(i)));
    facing[i] = (camera.rotation * normals.row(i).transpose()).dot(sight);
  }

  std::vector<OutlinePoint> points;
  for (const int triangle : eligible) {
    require(triangle >= 0 && triangle < mesh.triangles.rows(), "no such triangle");
    const Eigen::RowVector3i corners = mesh.triangles.row(triangle);
    const Vector3d cosines = facing(corners);
    if (!(cosines.minCoeff() < 0 && cosines.maxCoeff() >= 0)) continue;
    // The contour crosses the two edges along which the surface turns away.
    Eigen::Matrix<double, 3, 2> ends = Eigen::Matrix<double, 3, 2>::Zero();
    for (int a = 0, found = 0; a < 3; ++a) {
      const int b = (a + 1) % 3;
      if ((cosines[a] < 0) == (cosines[b] < 0)) continue;
      ends(b, found) = cosines[a] / (cosines[a] - cosines[b]);
      ends(a, found) = 1 - ends(b, found);
      ++found;
    }
    const Eigen::Matrix3d places = mesh.vertices(corners, Eigen::all).transpose();
    const Vector3d weights = ends.rowwise().mean(), w = camera.from_model(places * weights);
    const double length = (camera.rotation * places * (ends.col(0) - ends.col(1))).head<2>().norm();
    const Vector3d normal = camera.rotation * normals(corners, Eigen::all).transpose() * weights;
    const Vector2d pixel = camera.pixel(w),
                   outwards = Vector2d(normal.x(), -normal.y()).normalized();
    if (length > kShortest && depth_at(pixel + kAside * outwards) > kLeastDrop - w.z() &&
        depth_at(pixel - kAside * outwards) > -kMostRise - w.z()) {
      const Vector2d edge = strongest_edge(photo, pixel, outwards, reach);
      points.push_back(
          {triangle, weights, outwards, outwards.dot(pixel) + edge[0] - kInset, length * edge[1]});
    }
  }
  return points;
}

}  // namespace crosspose
