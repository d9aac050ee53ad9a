#include "crosspose/linalg/deflated_product.hpp"

#include "crosspose/linalg/products.hpp"

namespace crosspose::linalg {
namespace {

void append(Matrix& matrix, const MatrixView& columns) {
  matrix.conservativeResize(columns.rows(), matrix.cols() + columns.cols());
  matrix.rightCols(columns.cols()) = columns;
}

}  // namespace

DeflatedProduct::DeflatedProduct(Matrix product, Index requests)
    : transposed_(product.cols() > product.rows()), product_(std::move(product)) {
  if (transposed_) product_.transposeInPlace();
  lefts_.resize(product_.rows(), 0);
  rights_.resize(product_.cols(), 0);
  gram_ = column_gram(product_);
  // The reduction costs about size / 2 products with the Gram matrix, and a request about 40.
  const Index size = gram_.rows();
  if (size > 256 && 80 * requests > size) {
    reduced_.emplace(std::move(gram_));
    updates_.resize(size, 0);
  }
}

Vector DeflatedProduct::apply(const VectorView& right) const {
  Vector left = times(product_, right);
  add_product(left, -1, lefts_, transpose_times(rights_, right));
  return left;
}

Vector DeflatedProduct::apply_transpose(const VectorView& left) const {
  Vector right = transpose_times(product_, left);
  add_product(right, -1, rights_, transpose_times(lefts_, left));
  return right;
}

void DeflatedProduct::apply_gram(const VectorView& in, Vector& out) const {
  if (!reduced_) {
    out.setZero();
    add_product(out, 1, gram_, in);
    return;
  }
  const Index inner = in.size() - 1;
  const auto beside = reduced_->subdiagonal.head(inner);
  out = reduced_->diagonal.cwiseProduct(in);
  out.head(inner) += beside.cwiseProduct(in.tail(inner));
  out.tail(inner) += beside.cwiseProduct(in.head(inner));
  Vector shares = transpose_times(updates_, in);
  for (Index i = 0; i < shares.size(); i += 2) std::swap(shares[i], shares[i + 1]);
  add_product(out, -1, updates_, shares);
}

SingularTriple DeflatedProduct::top(StoppingRule stop) const {
  auto [right, convergence] = top_eigenvector(
      product_.cols(), [this](const VectorView& in, Vector& out) { apply_gram(in, out); }, stop);
  if (reduced_) right = reduced_->from_reduced(right);
  Vector left = apply(right);
  double value = left.norm();
  if (value > 0) left *= 1 / value;
  if (value > 0 && (stop.tolerance > 0 || !convergence.reached)) {
    right = apply_transpose(left);
    right /= value = right.norm();
    if (transposed_) {
      left = apply(right);
      left /= value = left.norm();
    }
  }
  if (transposed_) left.swap(right);
  return {std::move(left), value, std::move(right), convergence};
}

Matrix DeflatedProduct::to_gram_basis(Matrix columns) const {
  return reduced_ ? reduced_->to_reduced(std::move(columns)) : columns;
}

void DeflatedProduct::update(const VectorView& a, const VectorView& b, const Matrix& pair) {
  if (reduced_) {
    append(updates_, pair);
  } else {
    subtract_outer(gram_, pair, pair.rowwise().reverse());
  }
  append(lefts_, a);
  append(rights_, b);
  if (16 * lefts_.cols() > product_.cols()) {
    subtract_outer(product_, lefts_, rights_);
    lefts_.resize(Eigen::NoChange, 0);
    rights_.resize(Eigen::NoChange, 0);
  }
}

void DeflatedProduct::subtract(const VectorView& left, const VectorView& right) {
  const VectorView &a = transposed_ ? right : left, &b = transposed_ ? left : right;
  // (S - a b')'(S - a b') = S'S - g b' - b g', where g = S'a - (a'a / 2) b.
  Matrix pair(b.size(), 2);
  pair.col(0) = apply_transpose(a) - a.squaredNorm() / 2 * b;
  pair.col(1) = b;
  update(a, b, to_gram_basis(std::move(pair)));
}

void DeflatedProduct::remove_left(const VectorView& unit) {
  if (transposed_) return subtract(unit, apply(unit));
  const Vector image = apply_transpose(unit);
  Matrix pair = to_gram_basis(image).replicate(1, 2);
  pair.col(0) /= 2;
  update(unit, image, pair);
}

}  // namespace crosspose::linalg
