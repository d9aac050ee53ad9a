#include "crosspose/networks/pyramid_net.hpp"

#include "crosspose/imaging/resample.hpp"
#include "crosspose/networks/row_ring.hpp"
#include "crosspose/runtime/checks.hpp"

namespace crosspose {

using namespace layers;

// Makes each map's rows in order, as the maps that it feeds ask for them.
class PyramidNet::Run {
 public:
  Run(const std::vector<Unit>& units, Image<const std::uint8_t> image, const float* levels)
      : units_(units),
        image_(image),
        levels_(levels),
        window_(FloatTable::Zero(3, 3 * (image.cols + 1))) {
    for (const Unit& unit : units) {
      const Index rows = image.rows / unit.stride, cols = image.cols / unit.stride;
      const Index channels = unit.pointwise.cols(), kept = unit.uses > 1 ? rows : 2;
      const Index joined = unit.pools || unit.coarser ? cols * (unit.pointwise.rows() - 2) : 0;
      maps_.push_back({rows, cols, channels, kept, RowRing(rows, cols, channels, 3),
                       Scratch<float>(joined), Scratch<float>(kept * cols * channels)});
    }
  }

  // Pixel by pixel. It stays valid while one more row is asked for.
  const float* row(Index number, Index y) {
    Map& map = maps_[number];
    const auto place = [&](Index at) {
      return map.values.data() + at % map.kept * map.cols * map.channels;
    };
    for (; map.made <= y; ++map.made) {
      number == 0 ? make_stem_row(map.made, place(map.made)) : make_row(number, place(map.made));
    }
    return place(y);
  }

 private:
  struct Map {
    Index rows, cols, channels, kept;
    RowRing mixed;  // after the pointwise convolution
    Scratch<float> input, values;
    Index made = 0, mixed_rows = 0;
  };

  void make_stem_row(Index y, float* out) {
    // The rows above and below take turns, and the first pixel of each stays zero.
    const Index above = y % 2 * 2, below = 2 - above, bytes = 3 * image_.cols;
    map_levels(image_.data + 2 * y * bytes, bytes, levels_, &window_(1, 3));
    map_levels(image_.data + (2 * y + 1) * bytes, bytes, levels_, &window_(below, 3));
    const Windows in{{&window_(above, 0), &window_(1, 0), &window_(below, 0)}, 3, 9, 6};
    dispatch<LayerKernels>([&](auto simd) {
      simd.convolve(in, maps_[0].cols, units_[0].pointwise.data(), {out, 0, kPanel});
    });
  }

  void make_row(Index number, float* out) {
    const Unit& unit = units_[number];
    Map& map = maps_[number];
    const Index y = map.made, inputs = maps_[unit.source].channels;
    dispatch<LayerKernels>([&](auto simd) {
      for (Index& next = map.mixed_rows; next < std::min(y + 2, map.rows); ++next) {
        simd.convolve({{input_row(number, next)}, 1, inputs, inputs}, map.cols,
                      unit.pointwise.data(), map.mixed.row(next));
      }
      const Panels rows[] = {map.mixed.row(y - 1), map.mixed.row(y), map.mixed.row(y + 1)};
      simd.depthwise(rows, map.cols, 1, unit.depthwise.data(), out, map.channels);
    });
  }

  const float* input_row(Index number, Index y) {
    const Unit& unit = units_[number];
    const Index cols = maps_[number].cols, channels = maps_[unit.source].channels;
    float* joined = maps_[number].input.data();
    const float* values = row(unit.source, unit.pools ? 2 * y : y);
    if (unit.pools) {
      const float* lower = row(unit.source, 2 * y + 1);
      dispatch<LayerKernels>([&](auto simd) { simd.pool(values, lower, cols, channels, joined); });
      values = joined;
    }
    if (!unit.coarser) return values;
    const float* coarse = row(*unit.coarser, y / 2);
    for (Index x = 0; x < cols; ++x) {
      const float* own = values + x * channels;
      std::transform(own, own + channels, coarse + x / 2 * channels, joined + x * channels,
                     std::plus());
    }
    return joined;
  }

  const std::vector<Unit>& units_;
  Image<const std::uint8_t> image_;
  const float* levels_;
  FloatTable window_;
  std::vector<Map> maps_;
};

PyramidNet::PyramidNet(FloatTable stem) {
  require(stem.rows() == kStemRows && stem.cols() == kPanel, "the stem must be 29 x 16");
  units_.push_back({0, false, {}, std::move(stem), {}, 2});
}

Index PyramidNet::add_unit(Index source, bool pools, std::optional<Index> coarser,
                           FloatTable pointwise, FloatTable depthwise) {
  const auto unit = [&](Index number) -> Unit& {
    require(number >= 0 && number < Index(units_.size()), "there is no such map");
    return units_[number];
  };
  const Index inputs = unit(source).pointwise.cols(), stride = unit(source).stride << pools;
  require(pointwise.rows() == inputs + 2 && depthwise.rows() == kDepthwiseRows &&
              pointwise.cols() == depthwise.cols() && pointwise.cols() % kPanel == 0 &&
              pointwise.cols() > 0,
          "a unit's tables must fit its source, and have a multiple of 16 outputs");
  require(stride <= 1024, "a map may be at most 1024 times smaller than the image");
  require(!coarser ||
              (unit(*coarser).stride == 2 * stride && unit(*coarser).pointwise.cols() == inputs),
          "the coarser map must be half as large, with the same channels");
  ++unit(source).uses;
  if (coarser) ++unit(*coarser).uses;
  units_.push_back({source, pools, coarser, std::move(pointwise), std::move(depthwise), stride});
  return units_.size() - 1;
}

FloatTable PyramidNet::run(Image<const std::uint8_t> image, const Eigen::ArrayXf& levels) const {
  require(image.channels == 3 && image.rows * image.cols > 0 && levels.size() == 256,
          "the image must be RGB, with 256 levels");
  const Index channels = units_.back().pointwise.cols();
  Index pixels = 0;
  for (const Unit& unit : units_) {
    require(image.rows % unit.stride == 0 && image.cols % unit.stride == 0,
            "the image's sides must be multiples of the largest stride");
    require(unit.uses || unit.pointwise.cols() == channels, "the results must have equal channels");
    if (!unit.uses) pixels += image.rows / unit.stride * (image.cols / unit.stride);
  }
  FloatTable results(pixels, channels);
  Run maps(units_, image, levels.data());
  float* out = results.data();
  for (Index number = 0; number < Index(units_.size()); ++number) {
    const Unit& unit = units_[number];
    for (Index y = 0; !unit.uses && y < image.rows / unit.stride; ++y) {
      out = std::copy_n(maps.row(number, y), image.cols / unit.stride * channels, out);
    }
  }
  return results;
}

}  // namespace crosspose
