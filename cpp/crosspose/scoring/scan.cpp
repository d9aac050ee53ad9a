#include "crosspose/scoring/scan.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <vector>

#include "crosspose/runtime/checks.hpp"
#include "crosspose/runtime/parallel.hpp"
#include "crosspose/scoring/scan_simd.hpp"

namespace crosspose {
namespace {

using Eigen::Index;

constexpr Index kLeastBatch = 256;     // candidates that gather between two prunings
constexpr Index kLongestCoded = 1024;  // values
constexpr float kQueryLevels = 16383;  // so that the longest row's sum fits 32 bits

Index code_width(Index values) {
  require(1 <= values && values <= kLongestCoded, "codes hold from 1 to 1,024 values");
  return (values + sizeof(float) + kCodeGroup - 1) / kCodeGroup * kCodeGroup;
}

// What one of `levels` units stands for, if the largest magnitude takes them all.
template <class Values>
float unit_of(const Values& values, float levels) {
  require(values.allFinite(), "only finite values have codes");
  return std::max(values.cwiseAbs().maxCoeff() / levels, std::numeric_limits<float>::min());
}

struct Candidate {
  float score;
  Index face, person;
};

// Leaves the `count` best people, in order, each with their best face.
void prune(std::vector<Candidate>& candidates, Index count) {
  const auto better = [](const Candidate& a, const Candidate& b) {
    return a.score != b.score ? a.score > b.score : a.face < b.face;
  };
  std::sort(candidates.begin(), candidates.end(), [&](const Candidate& a, const Candidate& b) {
    return a.person != b.person ? a.person < b.person : better(a, b);
  });
  const auto same = [](const Candidate& a, const Candidate& b) { return a.person == b.person; };
  candidates.erase(std::unique(candidates.begin(), candidates.end(), same), candidates.end());
  std::sort(candidates.begin(), candidates.end(), better);
  candidates.resize(std::min<Index>(candidates.size(), count));
}

}  // namespace

Eigen::VectorXf inner_products(Eigen::Ref<const Eigen::VectorXf> query, RowsView<float> rows) {
  require(rows.cols() == query.size(), "the rows must be as long as the query");
  const auto scan = dispatch<ScanKernels>([](auto simd) { return &simd.inner_products; });
  Eigen::VectorXf products(rows.rows());
  parallel_ranges(rows.rows(), 1 + 0.15 * rows.cols(), [&](Index first, Index last) {
    scan(query.data(), query.size(), rows.data() + first * rows.outerStride(), rows.outerStride(),
         last - first, products.data() + first);
  });
  return products;
}

Codes quantize(RowsView<float> rows) {
  Codes codes = Codes::Zero(rows.rows(), code_width(rows.cols()));
  for (Index i = 0; i < rows.rows(); ++i) {
    const float unit = unit_of(rows.row(i), 127);
    codes.row(i).head(rows.cols()) = (rows.row(i) / unit).array().rint().cast<std::int8_t>();
    std::memcpy(&codes(i, codes.cols() - sizeof unit), &unit, sizeof unit);
  }
  return codes;
}

Eigen::VectorXf code_products(Eigen::Ref<const Eigen::VectorXf> query,
                              RowsView<std::int8_t> codes) {
  require(codes.cols() == code_width(query.size()), "the codes must be of rows like the query");
  const float unit = unit_of(query, kQueryLevels);
  Eigen::VectorX<std::int16_t> levels = Eigen::VectorX<std::int16_t>::Zero(codes.cols());
  levels.head(query.size()) = (query / unit).array().rint().cast<std::int16_t>();
  const auto scan = dispatch<ScanKernels>([](auto simd) { return &simd.code_products; });
  Eigen::VectorXf products(codes.rows());
  parallel_ranges(codes.rows(), 1 + 0.04 * codes.cols(), [&](Index first, Index last) {
    scan(levels.data(), unit, codes.cols(), codes.data() + first * codes.outerStride(),
         codes.outerStride(), last - first, products.data() + first);
  });
  return products;
}

Eigen::VectorX<Index> best_per_person(Eigen::Ref<const Eigen::VectorXf> scores,
                                      Eigen::Ref<const Eigen::VectorX<Index>> owners,
                                      Eigen::Ref<const Eigen::VectorXf> handicaps, Index count) {
  require(scores.size() == owners.size() && count >= 1, "each score must have an owner");
  count = std::min(count, handicaps.size());
  std::vector<Candidate> candidates;
  float bound = -std::numeric_limits<float>::infinity();
  for (Index face = 0; face < scores.size(); ++face) {
    if (!(scores[face] > bound)) continue;  // spares most reads of the other two arrays
    const Index person = owners[face];
    require(0 <= person && person < handicaps.size(), "each owner must have a handicap");
    const float score = scores[face] - handicaps[person];
    if (!(score > bound)) continue;
    candidates.push_back({score, face, person});
    if (Index(candidates.size()) < 2 * count + kLeastBatch) continue;
    prune(candidates, count);
    if (Index(candidates.size()) == count) bound = candidates.back().score;
  }
  prune(candidates, count);
  Eigen::VectorX<Index> faces(candidates.size());
  for (Index i = 0; i < faces.size(); ++i) faces[i] = candidates[i].face;
  return faces;
}

}  // namespace crosspose
