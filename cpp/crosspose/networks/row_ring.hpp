#pragma once

#include <algorithm>

#include "crosspose/networks/layers_simd.hpp"
#include "crosspose/runtime/scratch.hpp"

namespace crosspose::layers {

// The last `kept` rows of a float map, and a row of zeros for what lies past its edge.
class RowRing {
 public:
  RowRing(Index rows, Index cols, Index channels, Index kept)
      : rows_(rows),
        cols_(cols),
        channels_(channels),
        kept_(kept),
        values_(channels / kPanel * stride()),
        zeros_(cols * kPanel) {
    std::fill_n(zeros_.data(), cols * kPanel, 0);
  }

  Panels row(Index y) const {
    if (y < 0 || y >= rows_) return {zeros_.data(), 0, channels_};
    return {values_.data() + y % kept_ * cols_ * kPanel, stride(), channels_};
  }

 private:
  // An odd number of cache lines, so that the panels fall in different sets.
  Index stride() const { return (kept_ * cols_ | 1) * kPanel; }

  Index rows_, cols_, channels_, kept_;
  Scratch<float> values_, zeros_;
};

}  // namespace crosspose::layers
