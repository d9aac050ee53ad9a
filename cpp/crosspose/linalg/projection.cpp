#include "crosspose/linalg/projection.hpp"

#include <algorithm>

#include "crosspose/matching/pairwise_simd.hpp"
#include "crosspose/runtime/checks.hpp"
#include "crosspose/runtime/parallel.hpp"
#include "crosspose/runtime/scratch.hpp"

namespace crosspose::linalg {
namespace {

// A task's centred rows stay in the L2 cache.
constexpr Index kTaskRows = 120, kChunk = kPanelDepth<double>;

}  // namespace

Matrix project(const Table& table, const VectorView& mean, const MatrixView& weights,
               const VectorView& offset) {
  require(mean.size() == weights.rows() && offset.size() == weights.cols(),
          "the model's arrays do not fit one another");
  require_of(table, table.columns == mean.size(), " does not have the model's number of columns");
  const Index features = table.columns, components = weights.cols();
  const Vector zeros = Vector::Zero(kChunk), ones = Vector::Ones(std::max(kChunk, components));
  Matrix scores(components, table.rows);

  const double cost = 0.04 * kTaskRows * features * (components + 8);
  parallel_for(divide_up(table.rows, kTaskRows), cost, [&](Index task) {
    const Index top = task * kTaskRows, rows = std::min(kTaskRows, table.rows - top);
    const Scratch<double> centred(rows * std::min(kChunk, features));
    Matrix sums =
        Matrix::Zero(round_up(components, kTileWidthMultiple), round_up(rows, kPanelRows));
    for (Index first = 0; first < features; first += kChunk) {
      const Index count = std::min(kChunk, features - first);
      for (Index i = 0; i < rows; ++i) {
        table.centre(top + i, first, count, mean.data() + first, zeros.data(), ones.data(),
                     centred.data() + i * count);
      }
      const Strided<const double> left{centred.data(), rows, count},
          right{weights.data() + first, components, weights.outerStride()};
      dispatch<PairwiseKernels>([&](auto simd) {
        simd.add_panels(Term::product, left, right, ones.data(), count, sums.data(), sums.rows());
      });
    }
    scores.middleCols(top, rows) = sums.topLeftCorner(components, rows).colwise() + offset;
  });

  // NaN or infinity in a row reaches all its scores, even through a weight of 0.
  const bool finite = std::isfinite(scores.sum());
  if (!finite || components == 0) require_finite(table);
  require_of(table, finite, " holds values so large that its scores overflow");
  return scores;
}

}  // namespace crosspose::linalg
