// Runs a feature pyramid of depthwise separable units, such as YuNet, on an image of any size.
//
// Each row goes through all the layers while it is in cache. On AVX2 that takes YuNet a fifth to a
// third less time than LiteRT, which writes each layer whole.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <optional>
#include <vector>

#include "crosspose/imaging/image.hpp"
#include "crosspose/networks/mobilenet.hpp"

namespace crosspose {

// Maps are known by their numbers, and the stem's is 0. Their channels come in multiples of 16.
class PyramidNet {
 public:
  // A 3 x 3 convolution with a step of 2 and 16 outputs. The table is as for a MobileNet.
  explicit PyramidNet(FloatTable stem);

  // Adds the map that a pointwise and then a depthwise convolution make of the map `source`. That
  // is first halved by its maxima if it `pools`, and a `coarser` one is doubled and added to it.
  // `pointwise` has the rows of weights, the bias and the slope. Returns the new map's number.
  Index add_unit(Index source, bool pools, std::optional<Index> coarser, FloatTable pointwise,
                 FloatTable depthwise);

  // The pixels of each map that feeds no other, one after another, with a row for each. Each byte
  // of the RGB image stands for one of 256 `levels`. Thread-safe.
  FloatTable run(Image<const std::uint8_t> image, const Eigen::ArrayXf& levels) const;

 private:
  struct Unit {
    Index source;
    bool pools;
    std::optional<Index> coarser;
    FloatTable pointwise, depthwise;
    Index stride;  // in the image's pixels
    int uses = 0;
  };
  class Run;

  std::vector<Unit> units_;
};

}  // namespace crosspose
