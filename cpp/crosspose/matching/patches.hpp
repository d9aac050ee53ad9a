// The shifted patch score: the weighted mean, over a probe's patches, of each one's best cosine
// with a gallery face under small shifts. Outside its edges a face is zero.
// A gallery face is rounded to 7 bits of its largest value, and each cell of the probe to about 5
// bits of its own.
#pragma once

#include <cstdint>
#include <vector>

#include "crosspose/imaging/image.hpp"
#include "crosspose/matching/distances.hpp"
#include "crosspose/runtime/scratch.hpp"

namespace crosspose {

struct PatchOptions {
  int stride;   // between patches, which are twice as wide and high
  int step;     // between the pixels used; divides the stride
  int reach_x;  // of the shifts, which go in units of `step`
  int reach_y;  // of the shifts, which go in units of 1
};

class PatchMatcher {
 public:
  PatchMatcher(Size size, Index channels, PatchOptions options);

  Size patches() const { return {cells_.rows - 1, cells_.cols - 1}; }
  Index packed_size() const;

  // Reorders a face so that, under any shift, each sample of all cells is one contiguous run,
  // and appends the length of each shifted patch.
  Eigen::VectorX<std::int8_t> pack(Image<const float> face) const;

  // `gallery` holds packed faces, and `weights` has the size patches().
  Eigen::VectorXf scores(Image<const float> probe, RowsView<std::int8_t> gallery,
                         RowsView<float> weights) const;

 private:
  static constexpr int kZero = 64;  // a packed face's bytes are unsigned

  // Of the first byte of pixel (x, y)'s quad in a packed face; x is a multiple of the step.
  Index position(Index x, Index y, Index quad) const;
  Index samples_size() const;
  // The factor that takes the field's largest value to `limit`.
  double gain(Image<const float> field, int limit, const char* name) const;
  // The probe's used values, times `scale`: a column for each cell of a run, a quad per plane.
  Eigen::ArrayXXf probe_cells(Image<const float> probe, double scale) const;
  // At each patch's top left cell, the root of the sum over its four cells.
  Eigen::ArrayXf patch_lengths(const Eigen::ArrayXf& cell_energy) const;
  // Each patch's share of the weights, divided by its length.
  Eigen::ArrayXf shares_over_lengths(RowsView<float> weights, const Eigen::ArrayXf& lengths) const;

  Size size_;
  Index channels_, quads_;
  PatchOptions options_;
  Size cells_;         // of stride x stride pixels; a patch is 2 x 2 cells
  Size padded_;        // with a ring of cells for the shifts
  Index run_;          // cells in a plane, with the ring's columns and up to a whole vector
  Index plane_count_;  // quads in a cell
  Index shift_count_;
  std::vector<std::int32_t> offsets_;
};

}  // namespace crosspose
