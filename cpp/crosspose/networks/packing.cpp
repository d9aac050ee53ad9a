#include <cmath>
#include <cstring>

#include "crosspose/networks/layers_simd.hpp"
#include "crosspose/networks/mobilenet.hpp"
#include "crosspose/runtime/checks.hpp"

namespace crosspose {
namespace {

using namespace layers;

// The channel in a byte of a pixel's levels.
Index channel_at(Index byte) {
  return byte / kRun * kRun + byte % 4 * (kRun / 4) + byte % kRun / 4;
}

// The finest that the bounds allow, for one output's weights in the order of the levels.
float scale_of(const Eigen::ArrayXf& weights) {
  float scale = std::max(weights.abs().maxCoeff() / kLargest, 1e-30f);
  for (Index first = 0; first < weights.size(); first += kBlock) {
    float squares[2] = {};
    for (Index k = first; k < std::min(first + kBlock, weights.size()); k += 2) {
      scale = std::max(scale, std::abs(weights[k] + weights[k + 1]) / kLargest);
      squares[k / 2 % 2] += weights.segment<2>(k).square().sum();
    }
    scale = std::max(scale, std::sqrt(std::max(squares[0], squares[1])) / kWeightsNorm);
  }
  return scale;
}

// Writes one output's column of a panel's blocks.
void write_blocks(const Eigen::ArrayXf& levels, std::uint8_t* out) {
  for (Index first = 0; first < levels.size(); first += kBlock) {
    std::uint16_t starts[2] = {};
    std::uint8_t* start_word = out;
    for (Index k = first; k < std::min(first + kBlock, levels.size()); ++k) {
      if (k % 4 == 0) out += kPanelWords;
      out[k % 4] = std::uint8_t(int(levels[k]));
      starts[k / 2 % 2] -= kZeroLevel * int(levels[k]);
    }
    std::memcpy(start_word, starts, sizeof starts);
    out += kPanelWords;
  }
}

}  // namespace

PackedWeights pack_pointwise(const FloatTable& weights, const Eigen::ArrayXf& biases,
                             const Eigen::ArrayXf& slopes) {
  const Index outputs = weights.rows(), inputs = weights.cols();
  require(weights.size() > 0 && outputs % kRun == 0 && fills_blocks(inputs),
          "outputs must come in multiples of 32, and inputs be 32 or a multiple of 64");
  require(biases.size() == outputs && slopes.size() == outputs,
          "each output needs a bias and a slope");
  require((weights.abs() < 1e15f).all(), "weights must be finite");
  PackedWeights packed(outputs / kPanel * panel_bytes(inputs));
  for (Index first = 0; first < outputs; first += kPanel) {
    std::uint8_t* panel = packed.data() + first / kPanel * panel_bytes(inputs);
    PanelHeader header;
    for (Index i = 0; i < kPanel; ++i) {
      const Eigen::ArrayXf row = Eigen::ArrayXf::NullaryExpr(
          inputs, [&](Index byte) { return weights(first + i, channel_at(byte)); });
      header.scales[i] = scale_of(row);
      header.biases[i] = biases[first + i], header.slopes[i] = slopes[first + i];
      write_blocks((row / header.scales[i]).round(), panel + sizeof header + 4 * i);
    }
    std::memcpy(panel, &header, sizeof header);
  }
  return packed;
}

}  // namespace crosspose
