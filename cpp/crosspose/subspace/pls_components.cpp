#include "crosspose/linalg/deflated_product.hpp"
#include "crosspose/linalg/products.hpp"
#include "crosspose/subspace/deflation.hpp"

namespace crosspose::subspace {
namespace {

// The three forms that deflate. They differ in what the cross-covariance loses at each step.
class DeflatingPls {
 public:
  DeflatingPls(const PlsSamples& x, const PlsSamples& y, PlsForm form, Index capacity,
               StoppingRule stop)
      : x_(x),
        y_(y),
        form_(form),
        capacity_(capacity),
        stop_(stop),
        x_parts_(x, capacity),
        y_parts_(y, is_canonical() ? capacity : 0),
        y_loadings_(y.values.rows(), is_canonical() ? 0 : capacity),
        loading_basis_(x.values.rows(), form == PlsForm::simpls ? capacity : 0),
        coupling_(is_canonical() ? capacity : 0) {}

  PlsComponents run(Dimension dimension) {
    const double total = x_.norm * x_.norm;
    PlsComponents result;
    while (count_ < capacity_ && !dimension.is_reached(x_parts_.explained().sum(), total)) {
      const std::optional<SingularTriple> top = next_direction();
      if (!top || !(is_canonical() ? add_canonical(*top) : add_regression(*top))) break;
      result.convergence.push_back(top->convergence);
      ++count_;
    }
    result.energies = x_parts_.energies().head(count_);
    result.shares = x_parts_.explained().head(count_) / total;
    result.x = x_parts_.release(count_);
    if (form_ == PlsForm::simpls) result.x.rotations.resize(0, 0);
    if (is_canonical()) {
      result.y_shares = y_parts_.explained().head(count_);
      result.y = y_parts_.release(count_);
      result.coupling = coupling_.head(count_);
    } else {
      result.y.loadings = y_loadings_.leftCols(count_);
      result.y_shares =
          result.y.loadings.cwiseAbs2().colwise().sum().transpose().cwiseProduct(result.energies);
    }
    result.y_shares /= y_.norm * y_.norm;
    return result;
  }

 private:
  bool is_canonical() const { return form_ == PlsForm::canonical; }

  std::optional<SingularTriple> next_direction() {
    if (cross_) {
      SingularTriple top = cross_->top(stop_);
      if (top.value > std::max(kLargestShrinkage * formed_value_, noise_)) return top;
    }
    form_cross_covariance();
    SingularTriple top = cross_->top(stop_);
    formed_value_ = top.value;
    if (top.value > noise_) return top;
    return std::nullopt;
  }

  void form_cross_covariance() {
    cross_.reset();
    Matrix residual;
    if (count_ > 0) {
      residual = y_.values;
      if (is_canonical()) {
        subtract_outer(residual, y_parts_.loadings(), y_parts_.scores());
      } else {
        subtract_outer(residual, y_loadings_.leftCols(count_), x_parts_.scores());
      }
    }
    Matrix product = times_transpose(x_.values, count_ > 0 ? residual : y_.values);
    if (form_ == PlsForm::simpls) {
      project_out(product, loading_basis_.leftCols(count_), loading_basis_.leftCols(count_));
    } else {
      project_out(product, x_parts_.loadings(), x_parts_.rotations());
    }
    cross_.emplace(std::move(product), capacity_ - count_);

    // Each view's rounding error, times what is left of the other view.
    const double x_left = std::sqrt(std::max(0.0, x_.norm * x_.norm - x_parts_.explained().sum()));
    const double y_left = count_ > 0 ? residual.norm() : y_.norm;
    noise_ = kEpsilon * (x_left * y_.norm + x_.norm * y_left);
  }

  bool add_regression(const SingularTriple& top) {
    const bool simpls = form_ == PlsForm::simpls;
    Vector weight = top.left;
    const auto basis = loading_basis_.leftCols(simpls ? count_ : 0);
    project_out(weight, basis, basis);
    if (!x_parts_.extract(simpls ? weight.normalized() : x_parts_.orthogonalized(weight))) {
      return false;
    }
    const double energy = x_parts_.energies()[count_];
    const auto x_loading = x_parts_.loadings().col(count_).eval();
    // Y t = S' w, which the singular triple already holds.
    y_loadings_.col(count_) = top.right * (top.value / energy);
    if (!simpls) {
      cross_->subtract(x_loading, top.value * top.right);
      return true;
    }
    Vector direction = x_loading;
    for (int pass = 0; pass < 2; ++pass) project_out(direction, basis, basis);
    loading_basis_.col(count_) = direction.normalized();
    cross_->remove_left(loading_basis_.col(count_));
    return true;
  }

  bool add_canonical(const SingularTriple& top) {
    if (!x_parts_.extract(x_parts_.orthogonalized(top.left))) return false;
    if (!y_parts_.extract(y_parts_.orthogonalized(top.right))) return false;
    coupling_[count_] = top.value / x_parts_.energies()[count_];
    // The update below needs an exact triple.
    if (stop_.tolerance > 0 || !top.convergence.reached) {
      cross_.reset();
      return true;
    }
    // With weights w, c and loadings p, q: (I - p w') S (I - c q') = S - s w c' + s (p-w)(q-c)'.
    cross_->subtract(top.left, top.value * top.right);
    cross_->subtract(top.left - x_parts_.loadings().col(count_),
                     top.value * (y_parts_.loadings().col(count_) - top.right));
    return true;
  }

  const PlsSamples &x_, &y_;
  const PlsForm form_;
  const Index capacity_;
  const StoppingRule stop_;
  Index count_ = 0;
  Deflation x_parts_, y_parts_;
  Matrix y_loadings_, loading_basis_;
  Vector coupling_;
  std::optional<DeflatedProduct> cross_;
  double formed_value_ = 0, noise_ = 0;
};

PlsComponents svd_components(const PlsSamples& x, const PlsSamples& y, Dimension dimension) {
  const Matrix product = times_transpose(x.values, y.values);
  SingularTriples svd = top_singular_triples(product, dimension, 8 * kEpsilon * x.norm * y.norm);
  const Vector energies = transpose_times(x.values, svd.left).colwise().squaredNorm();
  PlsComponents result;
  result.coupling = svd.values.cwiseQuotient(energies);
  result.shares = svd.values.cwiseAbs2() / product.squaredNorm();
  result.x.weights = std::move(svd.left);
  result.y.weights = std::move(svd.right);
  return result;
}

}  // namespace

PlsComponents pls_components(const PlsSamples& x, const PlsSamples& y, PlsForm form,
                             Dimension dimension, StoppingRule stop) {
  const bool regression = form == PlsForm::nipals || form == PlsForm::simpls;
  const Index responses = y.values.rows();
  dimension = dimension.at_most(std::min(x.values.rows(), x.values.cols()));
  if (!regression || responses == 0) dimension = dimension.at_most(responses);
  if (form == PlsForm::svd) return svd_components(x, y, dimension);
  return DeflatingPls(x, y, form, dimension.count, stop).run(dimension);
}

}  // namespace crosspose::subspace
