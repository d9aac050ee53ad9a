// The types of the dense linear algebra. As in the paper, a sample is a column, so a matrix of
// samples lies in memory just like NumPy's table of rows.
#pragma once

#include <Eigen/Core>
#include <vector>

#include "crosspose/runtime/pages.hpp"

namespace crosspose::linalg {

using Index = Eigen::Index;
using Indices = std::vector<Index>;
using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
using MatrixView = Eigen::Ref<const Matrix>;
using VectorView = Eigen::Ref<const Vector>;

constexpr double kEpsilon = Eigen::NumTraits<double>::epsilon();

// Uninitialised, and in huge pages where the system allows.
inline Matrix large_matrix(Index rows, Index cols) {
  Matrix matrix(rows, cols);
  prefer_huge_pages(matrix.data(), matrix.size() * sizeof(double));
  return matrix;
}

}  // namespace crosspose::linalg
