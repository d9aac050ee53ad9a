// Products and triangular solves, by BLAS. Empty matrices are allowed.
#pragma once

#include "crosspose/linalg/matrix.hpp"

namespace crosspose::linalg {

Matrix times(const MatrixView& a, const MatrixView& b);            // A B
Matrix transpose_times(const MatrixView& a, const MatrixView& b);  // A' B
Matrix times_transpose(const MatrixView& a, const MatrixView& b);  // A B'

// target += factor A B
void add_product(Eigen::Ref<Matrix> target, double factor, const MatrixView& a,
                 const MatrixView& b);
// target += factor A B'
void add_outer(Eigen::Ref<Matrix> target, double factor, const MatrixView& a, const MatrixView& b);
inline void subtract_outer(Eigen::Ref<Matrix> target, const MatrixView& a, const MatrixView& b) {
  add_outer(target, -1, a, b);
}
// target -= A (B' target), which is a projection when B' A = I.
void project_out(Eigen::Ref<Matrix> target, const MatrixView& a, const MatrixView& b);

Matrix column_gram(const MatrixView& a);  // A' A
Matrix row_gram(const MatrixView& a);     // A A'
// Adds A A' to the lower triangle alone.
void add_row_gram(Matrix& lower, const MatrixView& a);
// The symmetric matrix with this lower triangle.
Matrix mirrored(Matrix lower);

Matrix solve_lower(const MatrixView& lower, Matrix b);            // inv(L) B
Matrix solve_lower_transpose(const MatrixView& lower, Matrix b);  // inv(L') B

// The blocks one above the other.
Matrix stack(const std::vector<MatrixView>& blocks);

}  // namespace crosspose::linalg
