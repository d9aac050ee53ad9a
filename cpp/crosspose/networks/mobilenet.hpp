// Runs a MobileNet (Howard et al. 2017) with 8-bit 1 x 1 convolutions, a few rows at a time.
//
// For SFace on AVX2 it takes 6 ms, where LiteRT takes 14 with floats or with 8-bit weights.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <vector>

#include "crosspose/imaging/image.hpp"
#include "crosspose/runtime/scratch.hpp"

namespace crosspose {

using FloatTable = Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using PackedWeights = Eigen::Array<std::uint8_t, Eigen::Dynamic, 1>;

// A 1 x 1 convolution and its PReLU, in a form that serves every instruction set. `weights` has a
// row for each output. Outputs come in multiples of 32, and inputs are 32 or a multiple of 64.
PackedWeights pack_pointwise(const FloatTable& weights, const Eigen::ArrayXf& biases,
                             const Eigen::ArrayXf& slopes);

class MobileNet {
 public:
  // A 3 x 3 convolution of a square RGB image. `stem` has a column for each output, and as rows 27
  // weights, the bias and the PReLU's slope. A level stands for (level - 127.5) / 128.
  MobileNet(Index side, FloatTable stem);
  MobileNet(MobileNet&&) = default;

  // Adds a depthwise convolution and a pointwise one. `depthwise` has the rows of 9 weights, the
  // bias, the slope, and a mean that is taken off its results.
  void add_block(FloatTable depthwise, int step, Eigen::Ref<const PackedWeights> pointwise);

  // The last block's pointwise layer is dense: its outputs are one set for each pixel, which that
  // pixel alone feeds, and the vector is the sum of the sets.
  Index vector_length() const;
  // The side and the channels of a block's output.
  std::pair<Index, Index> map_shape(Index block) const;

  // `map` gets the output of the block numbered `mapped`, pixel by pixel. Thread-safe.
  void run(Image<const std::uint8_t> image, float* vector, Index mapped, float* map) const;

 private:
  struct Block {
    FloatTable depthwise;
    int step;
    Index side, outputs;  // after it
    Scratch<std::uint8_t> pointwise;
  };

  Index side_;
  FloatTable stem_;
  std::vector<Block> blocks_;
};

}  // namespace crosspose
