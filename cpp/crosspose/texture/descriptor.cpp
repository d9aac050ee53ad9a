#include "crosspose/texture/descriptor.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include "crosspose/runtime/checks.hpp"
#include "crosspose/runtime/parallel.hpp"
#include "crosspose/runtime/scratch.hpp"

namespace crosspose {
namespace {

constexpr double kNanosecondsPerPixel = 1.5;

// Codes one image a few rows at a time, so that the working memory stays in cache.
template <class T>
class ImageCoder {
 public:
  ImageCoder(Stack<const T> images, Index index, const Coder& coder)
      : pixels_(images.data + index * images.rows * images.cols),
        cols_(images.cols),
        coder_(coder) {
    range_ = finite_range(pixels_, images.rows * cols_, "images");
    require(std::isfinite(range_.high - range_.low), "images span too wide a range of values");
  }

  // Calls use(y, patterns) for each row of windows from `top` up to `bottom`.
  template <class Use>
  void rows(Index top, Index bottom, Use use) const {
    if constexpr (std::is_same_v<T, std::uint8_t>) {
      std::visit([&](const auto& encoder) { this->rows(encoder, top, bottom, use); },
                 coder_.for_bytes);
    } else {
      rows(coder_.for_reals, top, bottom, use);
    }
  }

 private:
  template <class Value, class Use>
  void rows(const Encoder<Value>& encoder, Index top, Index bottom, Use use) const {
    constexpr bool kUnit = std::is_same_v<Value, double>;
    constexpr Index kSlack = kRowSlack / sizeof(Value);
    const double span = std::max(range_.high - range_.low, std::numeric_limits<double>::min());
    const Value origin = kUnit ? range_.low : int(range_.low + span / 2);
    const Value scale = kUnit ? 1 / span : 1;
    const Index margin = 2 * coder_.radius, most = std::min(kStripRows, bottom - top);
    const Index stride = round_up(cols_, kSlack) + kSlack;
    const Scratch<Value> values((most + margin) * stride);
    const Scratch<typename Strip<Value>::Code> codes(most * stride);
    for (; top < bottom; top += most) {
      const Index height = std::min(most, bottom - top);
      dispatch<CodeKernels>([&](auto simd) {
        simd.rescale(pixels_ + top * cols_, {height + margin, cols_}, origin, scale, values.data(),
                     stride);
      });
      encoder({values.data(), codes.data(), stride, height, cols_ - margin, kUnit ? 1 : span});
      for (Index y = 0; y < height; ++y) use(top + y, codes.data() + y * stride);
    }
  }

  const T* pixels_;
  Index cols_;
  const Coder& coder_;
  Range range_;
};

// Fills the histograms of the block rows from `first` up to `last`. Sum is an integer for plain
// counts and a double for weights: float32 would stop counting at 2^24.
template <class Sum, class T, class WeightAt>
void count_blocks(const ImageCoder<T>& image, Size codes, Size grid, const Coder& coder,
                  Index first, Index last, WeightAt weight_at, float* histograms) {
  std::vector<Index> ends(grid.cols);
  for (Index block = 0; block < grid.cols; ++block)
    ends[block] = (block + 1) * codes.cols / grid.cols;
  const auto top_of = [&](Index block_row) { return block_row * codes.rows / grid.rows; };
  std::vector<Sum> sums(grid.cols * coder.bins);
  Index block_row = first, bottom = top_of(first + 1);
  image.rows(top_of(first), top_of(last), [&, bins = coder.bins](Index y, const auto* patterns) {
    const std::uint8_t* labels = coder.labels.data();
    Sum* histogram = sums.data();
    Index x = 0;
    for (const Index end : ends) {
      for (; x + 4 <= end; x += 4) {
        for (Index u = x; u < x + 4; ++u) histogram[labels[patterns[u]]] += weight_at(y, u);
      }
      for (; x < end; ++x) histogram[labels[patterns[x]]] += weight_at(y, x);
      histogram += bins;
    }
    if (y + 1 < bottom) return;
    dispatch<CodeKernels>([&](auto simd) {
      simd.take_shares(sums.data(), grid.cols, bins, histograms + block_row * sums.size());
    });
    bottom = top_of(++block_row + 1);
  });
}

}  // namespace

Size code_size(Size image, const Coder& coder) {
  const Size size{image.rows - 2 * Index(coder.radius), image.cols - 2 * Index(coder.radius)};
  require(size.rows > 0 && size.cols > 0, "images must be at least as large as one window");
  return size;
}

template <class T>
void encode(Stack<const T> images, const Coder& coder, std::uint8_t* codes) {
  const Size size = code_size({images.rows, images.cols}, coder);
  const double row_cost = kNanosecondsPerPixel * size.cols;
  parallel_for(images.count, row_cost * size.rows, [&](Index index) {
    const ImageCoder<T> image(images, index, coder);
    parallel_for(divide_up(size.rows, kStripRows), row_cost * kStripRows, [&](Index strip) {
      const Index top = strip * kStripRows;
      image.rows(top, std::min(top + kStripRows, size.rows), [&](Index y, const auto* patterns) {
        std::transform(patterns, patterns + size.cols, codes + (index * size.rows + y) * size.cols,
                       [&](auto pattern) { return coder.labels[pattern]; });
      });
    });
  });
}

template <class T>
void block_histograms(Stack<const T> images, const Coder& coder, Size grid, const float* weights,
                      float* histograms) {
  const Size size = code_size({images.rows, images.cols}, coder);
  require(grid.rows >= 1 && grid.rows <= size.rows && grid.cols >= 1 && grid.cols <= size.cols,
          "grid must have from one block to as many as there are whole windows, along each axis");
  require(size.rows * size.cols <= std::numeric_limits<int>::max(), "images are too large");
  if (weights) {
    require(finite_range(weights, images.rows * images.cols * images.count, "weights").low >= 0,
            "weights must not be negative");
  }
  const double cost = kNanosecondsPerPixel * size.rows * size.cols;
  const Index parts = std::clamp<Index>(cost / 100e3, 1, grid.rows);
  parallel_for(images.count, cost, [&](Index index) {
    const ImageCoder<T> image(images, index, coder);
    float* out = histograms + index * grid.rows * grid.cols * coder.bins;
    parallel_for(parts, cost / parts, [&](Index part) {
      const Index first = part * grid.rows / parts, last = (part + 1) * grid.rows / parts;
      if (weights) {
        const Index cols = images.cols;
        const float* corner = weights + (index * images.rows + coder.radius) * cols + coder.radius;
        const auto weight_at = [=](Index y, Index x) { return corner[y * cols + x]; };
        count_blocks<double>(image, size, grid, coder, first, last, weight_at, out);
      } else {
        const auto one = [](Index, Index) { return 1; };
        count_blocks<int>(image, size, grid, coder, first, last, one, out);
      }
    });
  });
}

template void encode(Stack<const std::uint8_t>, const Coder&, std::uint8_t*);
template void encode(Stack<const float>, const Coder&, std::uint8_t*);
template void encode(Stack<const double>, const Coder&, std::uint8_t*);
template void block_histograms(Stack<const std::uint8_t>, const Coder&, Size, const float*, float*);
template void block_histograms(Stack<const float>, const Coder&, Size, const float*, float*);
template void block_histograms(Stack<const double>, const Coder&, Size, const float*, float*);

}  // namespace crosspose
