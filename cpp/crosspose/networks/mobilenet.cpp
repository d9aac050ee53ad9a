#include "crosspose/networks/mobilenet.hpp"

#include <algorithm>

#include "crosspose/networks/row_ring.hpp"
#include "crosspose/runtime/checks.hpp"

namespace crosspose {
namespace {

using namespace layers;

constexpr Index kBand = 3;  // rows of floats that are made at a time; two bands stay in cache

class ByteMap {
 public:
  ByteMap(Index side, Index channels)
      : channels_(channels), levels_(side * side * channels), scales_(side * side) {}

  Levels from(Index pixel) const {
    return {levels_.data() + pixel * channels_, scales_.data() + pixel, channels_};
  }

 private:
  Index channels_;
  Scratch<std::uint8_t> levels_;
  Scratch<float> scales_;
};

// The depthwise convolution of a map, whose rows make(top, count, target) writes.
template <class Simd, class Make>
ByteMap depthwise_of(Simd simd, Index side, const FloatTable& table, int step, Make make) {
  const Index channels = table.cols(), cols = side / step, stride = channels + kPanel;
  const RowRing ring(side, side, channels, 2 * kBand);
  const Scratch<float> line(cols * stride);
  ByteMap result(cols, channels);
  for (Index y = 0, made = 0; y < cols; ++y) {
    while (made < std::min(step * y + 2, side)) {
      make(made, std::min(kBand, side - made), ring.row(made));
      made += kBand;
    }
    const Panels rows[] = {ring.row(step * y - 1), ring.row(step * y), ring.row(step * y + 1)};
    simd.depthwise(rows, side, step, table.data(), line.data(), stride);
    simd.quantize(line.data(), stride, cols, result.from(y * cols));
  }
  return result;
}

// With a border of zeros.
FloatTable padded_levels(Image<const std::uint8_t> image) {
  using Bytes = Eigen::Array<std::uint8_t, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const Eigen::Map<const Bytes> bytes(image.data, image.rows, 3 * image.cols);
  FloatTable levels = FloatTable::Zero(image.rows + 2, 3 * (image.cols + 2));
  levels.block(1, 3, bytes.rows(), bytes.cols()) = (bytes.cast<float>() - 127.5f) * (1.f / 128);
  return levels;
}

void copy_by_pixel(Panels panels, Index pixels, float* out) {
  for (Index pixel = 0; pixel < pixels; ++pixel) {
    for (Index panel = 0; panel < panels.channels / kPanel; ++panel) {
      out = std::copy_n(panels.values + panel * panels.stride + pixel * kPanel, kPanel, out);
    }
  }
}

}  // namespace

MobileNet::MobileNet(Index side, FloatTable stem) : side_(side), stem_(std::move(stem)) {
  require(side >= 1 && side <= 4096, "side must be from 1 to 4096");
  require(stem_.rows() == kStemRows && stem_.cols() > 0 && stem_.cols() % kRun == 0,
          "the stem must have 29 rows, and a multiple of 32 outputs");
}

void MobileNet::add_block(FloatTable depthwise, int step,
                          Eigen::Ref<const PackedWeights> pointwise) {
  const Index side = blocks_.empty() ? side_ : blocks_.back().side;
  const Index inputs = blocks_.empty() ? stem_.cols() : blocks_.back().outputs;
  require(depthwise.rows() == kDepthwiseRows && depthwise.cols() == inputs,
          "a depthwise layer must have 12 rows, and a column for each channel");
  require(step == 1 || (step == 2 && side % 2 == 0), "a step must be 1, or halve an even side");
  require(fills_blocks(inputs), "a block must have 32 inputs, or a multiple of 64");
  const Index outputs = pointwise.size() / panel_bytes(inputs) * kPanel;
  require(outputs > 0 && outputs % kRun == 0 && pointwise.size() % panel_bytes(inputs) == 0,
          "the pointwise layer was not packed for these channels");
  blocks_.push_back(
      {std::move(depthwise), step, side / step, outputs, Scratch<std::uint8_t>(pointwise.size())});
  std::copy_n(pointwise.data(), pointwise.size(), blocks_.back().pointwise.data());
}

Index MobileNet::vector_length() const {
  require(!blocks_.empty(), "the network has no blocks");
  const Index pixels = blocks_.back().side * blocks_.back().side;
  require(blocks_.back().outputs % (pixels * kRun) == 0,
          "the last layer must have a multiple of 32 outputs for each pixel");
  return blocks_.back().outputs / pixels;
}

std::pair<Index, Index> MobileNet::map_shape(Index block) const {
  require(block >= 0 && block + 1 < Index(blocks_.size()), "no such block has a map");
  return {blocks_[block].side, blocks_[block].outputs};
}

void MobileNet::run(Image<const std::uint8_t> image, float* vector, Index mapped,
                    float* map) const {
  require(image.rows == side_ && image.cols == side_ && image.channels == 3,
          "the image must be RGB, and of the network's size");
  const Index length = vector_length();
  const FloatTable levels = padded_levels(image);
  dispatch<LayerKernels>([&](auto simd) {
    const auto stem = [&](Index top, Index count, Panels out) {
      for (Index y = top; y < top + count; ++y, out.values += side_ * kPanel) {
        simd.convolve({{&levels(y, 0), &levels(y + 1, 0), &levels(y + 2, 0)}, 3, 9, 3}, side_,
                      stem_.data(), out);
      }
    };
    ByteMap bytes = depthwise_of(simd, side_, blocks_[0].depthwise, blocks_[0].step, stem);
    for (Index i = 0; i + 1 < Index(blocks_.size()); ++i) {
      const Block &block = blocks_[i], &next = blocks_[i + 1];
      const auto pointwise = [&](Index top, Index count, Panels out) {
        const Index first = top * block.side, pixels = count * block.side;
        simd.pointwise(bytes.from(first), pixels, block.pointwise.data(), out);
        if (i == mapped) copy_by_pixel(out, pixels, map + first * block.outputs);
      };
      bytes = depthwise_of(simd, block.side, next.depthwise, next.step, pointwise);
    }

    const Block& dense = blocks_.back();
    const Index set_bytes = length / kPanel * panel_bytes(dense.depthwise.cols());
    FloatTable sets(dense.side * dense.side, length);
    for (Index pixel = 0; pixel < sets.rows(); ++pixel) {
      simd.pointwise(bytes.from(pixel), 1, dense.pointwise.data() + pixel * set_bytes,
                     {&sets(pixel, 0), kPanel, length});
    }
    Eigen::Map<Eigen::ArrayXf>(vector, length) = sets.colwise().sum();
  });
}

}  // namespace crosspose
