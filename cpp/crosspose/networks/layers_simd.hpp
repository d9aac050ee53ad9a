// The layers of networks with depthwise separable convolutions. Each ends in a PReLU.
//
// An 8-bit 1 x 1 convolution multiplies bytes and adds the products in 16 bits, which is three
// times the rate of floats. The bounds below prove that no sum overflows.
#pragma once

#include <cstddef>
#include <cstdint>

#include "crosspose/runtime/instruction_set.hpp"

namespace crosspose::layers {

using Index = std::ptrdiff_t;

// Float maps are stored in panels: so many channels of each pixel, and then the next ones.
constexpr Index kPanel = 16;
// Bytes are stored in runs of so many channels, as 8 words. Word i has the channels i, i + 8,
// i + 16 and i + 24, so the lower halves of the words hold a run's first 16 channels.
constexpr Index kRun = 32;
// The words' lower halves in a block of channels share one 16-bit sum, and so do the upper ones.
constexpr Index kBlock = 64;

// Of the values that share a sum. With rounding, |a . w| <= (170 + 3) (186 + 3) < 2^15.
constexpr float kLevelsNorm = 170, kWeightsNorm = 186;
// Of a value, and of the sum of a half word's two weights: the processor saturates their products.
constexpr float kLargest = 127;
constexpr int kZeroLevel = 128;

// The weights of a panel of outputs are this, and then for each block of inputs the 16-bit sums'
// starts, which cancel kZeroLevel, and a word for each output and 4 inputs.
struct PanelHeader {
  float scales[kPanel], biases[kPanel], slopes[kPanel];
};
constexpr Index kPanelWords = 4 * kPanel;  // in bytes

constexpr bool fills_blocks(Index inputs) { return inputs == kRun || inputs % kBlock == 0; }

// Static, as the kernels must share no inline function between instruction sets.
static constexpr Index panel_bytes(Index inputs) {
  return sizeof(PanelHeader) + ((inputs + kBlock - 1) / kBlock + inputs / 4) * kPanelWords;
}

// Pixels of `channels` bytes. A value is (level - kZeroLevel) times its pixel's scale.
struct Levels {
  std::uint8_t* levels;
  float* scales;
  Index channels;
};

// Pixels of a float map, whose panels lie `stride` floats apart.
struct Panels {
  float* values;
  Index stride, channels;
};

// The windows of a row of outputs: each is `taps` floats from each of `count` rows, and the next
// one lies `step` floats further.
struct Windows {
  const float* rows[3];
  Index count, taps, step;
};

// A float layer's table has a column for each output. Its rows are the weights, the bias and the
// slope, and in a depthwise layer a mean that is taken off the results.
constexpr Index kStemRows = 27 + 2;
enum Depthwise : Index { kBias = 9, kSlope, kMean, kDepthwiseRows };

template <InstructionSet>
struct LayerKernels {
  // One row of a convolution in floats.
  static void convolve(const Windows& in, Index cols, const float* table, Panels out);
  static void pointwise(Levels in, Index pixels, const std::uint8_t* weights, Panels out);
  // One row of a 3 x 3 depthwise convolution with a step of 1 or 2, less its means. `rows` are
  // those above, at and below it. Each pixel's channels are written together, `out_stride` apart.
  static void depthwise(const Panels rows[3], Index cols, int step, const float* table, float* out,
                        Index out_stride);
  // The largest of each 2 x 2 pixels, from two rows.
  static void pool(const float* upper, const float* lower, Index cols, Index channels, float* out);
  // Gives each pixel the finest scale that the bounds allow.
  static void quantize(const float* values, Index stride, Index pixels, Levels out);
};

}  // namespace crosspose::layers
