#include "crosspose/linalg/products.hpp"

#include "crosspose/linalg/fortran.hpp"

namespace crosspose::linalg {
namespace {

constexpr int kUnitStep = 1;
constexpr double kOne = 1;

// A matrix, or its transpose, as BLAS describes it.
struct Operand {
  Operand(const MatrixView& matrix, bool transpose)
      : data(matrix.data()),
        transposed(transpose),
        rows(narrow(transpose ? matrix.cols() : matrix.rows())),
        cols(narrow(transpose ? matrix.rows() : matrix.cols())),
        stride(narrow(std::max(matrix.outerStride(), matrix.rows()))) {}

  Flag flag(bool flip = false) const { return transposed != flip ? "T" : "N"; }
  Size stored_rows() const { return transposed ? &cols : &rows; }
  Size stored_cols() const { return transposed ? &rows : &cols; }
  Size step_down() const { return transposed ? &stride : &kUnitStep; }
  Size step_across() const { return transposed ? &kUnitStep : &stride; }

  const double* data;
  bool transposed;
  int rows, cols, stride;
};

// target = factor A B + keep target. The general routine is slow when an operand is a vector.
void multiply(Eigen::Ref<Matrix> target, double keep, double factor, Operand a, Operand b) {
  const int stride = Operand(target, false).stride;
  if (target.size() == 0 || a.cols == 0) {
    if (keep == 0) target.setZero();
  } else if (b.cols == 1) {
    dgemv_(a.flag(), a.stored_rows(), a.stored_cols(), &factor, a.data, &a.stride, b.data,
           b.step_down(), &keep, target.data(), &kUnitStep);
  } else if (a.rows == 1) {
    dgemv_(b.flag(true), b.stored_rows(), b.stored_cols(), &factor, b.data, &b.stride, a.data,
           a.step_across(), &keep, target.data(), &stride);
  } else if (a.cols == 1 && keep == 1) {
    dger_(&a.rows, &b.cols, &factor, a.data, a.step_down(), b.data, b.step_across(), target.data(),
          &stride);
  } else {
    dgemm_(a.flag(), b.flag(), &a.rows, &b.cols, &a.cols, &factor, a.data, &a.stride, b.data,
           &b.stride, &keep, target.data(), &stride);
  }
}

Matrix product(Operand a, Operand b) {
  Matrix result = large_matrix(a.rows, b.cols);
  multiply(result, 0, 1, a, b);
  return result;
}

void add_gram(Matrix& lower, Operand a) {
  if (a.rows == 0 || a.cols == 0) return;
  dsyrk_("L", a.flag(), &a.rows, &a.cols, &kOne, a.data, &a.stride, &kOne, lower.data(), &a.rows);
}

Matrix solve(Operand lower, Matrix b) {
  if (b.size() == 0) return b;
  const int count = narrow(b.cols());
  dtrsm_("L", "L", lower.flag(), "N", &lower.rows, &count, &kOne, lower.data, &lower.stride,
         b.data(), &lower.rows);
  return b;
}

Matrix gram(Operand a) {
  Matrix lower = large_matrix(a.rows, a.rows);
  lower.setZero();
  add_gram(lower, a);
  return mirrored(std::move(lower));
}

}  // namespace

Matrix times(const MatrixView& a, const MatrixView& b) { return product({a, false}, {b, false}); }

Matrix transpose_times(const MatrixView& a, const MatrixView& b) {
  return product({a, true}, {b, false});
}

Matrix times_transpose(const MatrixView& a, const MatrixView& b) {
  return product({a, false}, {b, true});
}

void add_product(Eigen::Ref<Matrix> target, double factor, const MatrixView& a,
                 const MatrixView& b) {
  multiply(target, 1, factor, {a, false}, {b, false});
}

void add_outer(Eigen::Ref<Matrix> target, double factor, const MatrixView& a, const MatrixView& b) {
  multiply(target, 1, factor, {a, false}, {b, true});
}

void project_out(Eigen::Ref<Matrix> target, const MatrixView& a, const MatrixView& b) {
  add_product(target, -1, a, transpose_times(b, target));
}

Matrix column_gram(const MatrixView& a) { return gram({a, true}); }

Matrix row_gram(const MatrixView& a) { return gram({a, false}); }

void add_row_gram(Matrix& lower, const MatrixView& a) { add_gram(lower, {a, false}); }

Matrix mirrored(Matrix lower) {
  constexpr Index kTile = 32;  // keeps the strided reads in cache
  const Index size = lower.rows();
  for (Index first = 0; first < size; first += kTile) {
    for (Index j = first + 1; j < size; ++j) {
      for (Index i = first; i < std::min(j, first + kTile); ++i) lower(i, j) = lower(j, i);
    }
  }
  return lower;
}

Matrix solve_lower(const MatrixView& lower, Matrix b) {
  return solve({lower, false}, std::move(b));
}

Matrix solve_lower_transpose(const MatrixView& lower, Matrix b) {
  return solve({lower, true}, std::move(b));
}

Matrix stack(const std::vector<MatrixView>& blocks) {
  Index rows = 0;
  for (const MatrixView& block : blocks) rows += block.rows();
  Matrix result(rows, blocks.front().cols());
  Index first = 0;
  for (const MatrixView& block : blocks) {
    result.middleRows(first, block.rows()) = block;
    first += block.rows();
  }
  return result;
}

}  // namespace crosspose::linalg
