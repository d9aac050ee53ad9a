// A short code of a face, and a rough shifted patch score on it, to pick candidates among many.
// The code is the sign of each of four channels at every used pixel. Four signs choose one of 16
// products that the probe has tabulated, which one instruction does for 32 faces (the fast scan of
// André, Kermarrec and Le Scouarnec 2015).
#pragma once

#include <utility>

#include "crosspose/matching/patches.hpp"

namespace crosspose {

class SignMatcher {
 public:
  // The faces must have four channels, and cells of at most 5 x 5 used pixels.
  explicit SignMatcher(const PatchMatcher& full);

  Index code_size() const { return divide_up(cells_.rows * cells_.cols, 2) * side_ * side_; }

  // Of a face that `full` has packed.
  Eigen::VectorX<std::int8_t> code(Eigen::Ref<const Eigen::VectorX<std::int8_t>> packed) const;

  // About the mean cosine between the probe's patches and the signs, for the chosen rows of
  // `codes`. Each patch takes its best of the (x, y) `shifts`, whose x is a multiple of the step.
  Eigen::VectorXf scores(Image<const float> probe, RowsView<float> weights,
                         const std::vector<std::pair<int, int>>& shifts,
                         RowsView<std::int8_t> codes,
                         Eigen::Ref<const Eigen::VectorX<Index>> chosen) const;

 private:
  PatchMatcher full_;
  Size cells_;
  Index side_;  // of a cell, in used pixels
};

}  // namespace crosspose
