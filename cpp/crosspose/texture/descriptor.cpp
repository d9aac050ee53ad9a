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

// Reads one image a few rows at a time, so that the working memory stays in cache.
template <class T>
class StripReader {
 public:
  StripReader(Stack<const T> images, Index index)
      : pixels_(images.data + index * images.rows * images.cols), cols_(images.cols) {
    range_ = finite_range(pixels_, images.rows * cols_, "images");
    require(std::isfinite(span()), "images span too wide a range of values");
  }

  double span() const {
    return std::max(range_.high - range_.low, std::numeric_limits<double>::min());
  }

  // Calls use(y, strip) on the rows of windows from `top` up to `bottom`.
  template <class Value, class Use>
  void strips(int radius, Index top, Index bottom, Use use) const {
    constexpr bool kUnit = std::is_same_v<Value, double>;
    constexpr Index kSlack = kRowSlack / sizeof(typename Strip<Value>::Code);
    const Value origin = kUnit ? range_.low : int(range_.low + span() / 2);
    const Value scale = kUnit ? 1 / span() : 1;
    const Index margin = 2 * radius, most = std::min(kStripRows, bottom - top);
    const Index stride = round_up(cols_, kSlack) + kSlack;
    const Scratch<Value> values((most + margin) * stride);
    const Scratch<typename Strip<Value>::Code> codes(most * stride);
    for (; top < bottom; top += most) {
      const Index height = std::min(most, bottom - top);
      dispatch<CodeKernels>([&](auto simd) {
        simd.rescale(pixels_ + top * cols_, {height + margin, cols_}, origin, scale, values.data(),
                     stride);
      });
      use(top, Strip<Value>{values.data(), codes.data(), stride, height, cols_ - margin,
                            kUnit ? 1 : span()});
    }
  }

  // The same, once each strip has its patterns.
  template <class Use>
  void coded_strips(const Coder& coder, Index top, Index bottom, Use use) const {
    if constexpr (std::is_same_v<T, std::uint8_t>) {
      std::visit(
          [&](const auto& encoder) { this->coded_strips(encoder, coder.radius, top, bottom, use); },
          coder.for_bytes);
    } else {
      coded_strips(coder.for_reals, coder.radius, top, bottom, use);
    }
  }

 private:
  template <class Value, class Use>
  void coded_strips(const Encoder<Value>& encoder, int radius, Index top, Index bottom,
                    Use use) const {
    strips<Value>(radius, top, bottom, [&](Index first, const Strip<Value>& strip) {
      encoder(strip);
      use(first, strip);
    });
  }

  const T* pixels_;
  Index cols_;
  Range range_;
};

// Calls use(label), where label(pattern) is the code.
template <class Use>
void with_labels(const Coder& coder, Use use) {
  if (coder.labels.empty()) return use([](auto pattern) { return pattern; });
  use([labels = coder.labels.data()](auto pattern) { return labels[pattern]; });
}

// Calls use(image, top, bottom, its part of `out`) on bands of `size` windows, on several threads.
template <class T, class Out, class Use>
void for_each_band(Stack<const T> images, Size size, Out* out, Use use) {
  const double row_cost = kNanosecondsPerPixel * size.cols;
  parallel_for(images.count, row_cost * size.rows, [&](Index index) {
    const StripReader<T> image(images, index);
    parallel_for(divide_up(size.rows, kStripRows), row_cost * kStripRows, [&](Index band) {
      const Index top = band * kStripRows;
      use(image, top, std::min(top + kStripRows, size.rows), out + index * size.rows * size.cols);
    });
  });
}

// Adds rows to the histograms of their blocks, which stop at `ends`. Inlined, it lacks registers.
template <int Rows, class Pattern, class Label, class WeightAt, class Sum>
[[gnu::noinline]] void add_rows(const Pattern* patterns, Index stride,
                                const std::vector<Index>& ends, Label label, WeightAt weight_at,
                                Sum* histogram, Index bins) {
  Index x = 0;
  for (const Index end : ends) {
    for (; x < end; ++x) {
      Index codes[Rows];  // read first, so that they do not queue behind the counts
      for (int y = 0; y < Rows; ++y) codes[y] = label(patterns[y * stride + x]);
      for (int y = 0; y < Rows; ++y) histogram[codes[y]] += weight_at(y, x);
    }
    histogram += bins;
  }
}

// Fills the histograms of the block rows from `first` up to `last`. Sum is an integer for plain
// counts and a double for weights: float32 would stop counting at 2^24.
template <class Sum, class T, class Label, class WeightAt>
void count_blocks(const StripReader<T>& image, Size codes, Size grid, const Coder& coder,
                  Index first, Index last, Label label, WeightAt weight_at, float* histograms) {
  std::vector<Index> ends(grid.cols);
  for (Index block = 0; block < grid.cols; ++block)
    ends[block] = (block + 1) * codes.cols / grid.cols;
  const auto top_of = [&](Index block_row) { return block_row * codes.rows / grid.rows; };
  std::vector<Sum> sums(grid.cols * coder.bins);
  Index block_row = first, bottom = top_of(first + 1);
  const auto count_strip = [&](Index top, const auto& strip) {
    for (Index y = top, end = top + strip.rows; y < end;) {
      const auto add = [&](auto rows) {
        const auto weight = [=](Index down, Index x) { return weight_at(y + down, x); };
        add_rows<rows()>(strip.codes + (y - top) * strip.stride, strip.stride, ends, label, weight,
                         sums.data(), coder.bins);
        y += rows();
      };
      const Index stop = std::min(end, bottom);
      while (y + 4 <= stop) add(std::integral_constant<int, 4>());
      if (y + 3 == stop) add(std::integral_constant<int, 3>());
      if (y + 2 == stop) add(std::integral_constant<int, 2>());
      if (y < stop) add(std::integral_constant<int, 1>());
      if (y < bottom) continue;
      dispatch<CodeKernels>([&](auto simd) {
        simd.take_shares(sums.data(), grid.cols, coder.bins, histograms + block_row * sums.size());
      });
      bottom = top_of(++block_row + 1);
    }
  };
  image.coded_strips(coder, top_of(first), top_of(last), count_strip);
}

}  // namespace

Size code_size(Size image, int radius) {
  const Size size{image.rows - 2 * Index(radius), image.cols - 2 * Index(radius)};
  require(size.rows > 0 && size.cols > 0, "images must be at least as large as one window");
  return size;
}

template <class T, class Code>
void encode(Stack<const T> images, const Coder& coder, Code* codes) {
  require(Code(coder.bins - 1) + Index(1) == coder.bins, "the codes need a wider type");
  const Size size = code_size({images.rows, images.cols}, coder);
  for_each_band(images, size, codes, [&](const auto& image, Index top, Index bottom, Code* out) {
    image.coded_strips(coder, top, bottom, [&](Index first, const auto& strip) {
      with_labels(coder, [&](auto label) {
        for (Index y = 0; y < strip.rows; ++y) {
          const auto* patterns = strip.codes + y * strip.stride;
          std::transform(patterns, patterns + size.cols, out + (first + y) * size.cols, label);
        }
      });
    });
  });
}

template <class T>
void local_variances(Stack<const T> images, const Circle& circle, double* variances) {
  const Size size = code_size({images.rows, images.cols}, circle.reach);
  for_each_band(
      images, size, variances, [&](const auto& image, Index top, Index bottom, double* out) {
        const double scale = image.span() * image.span();
        require(std::isfinite(scale), "images span too wide a range of values");
        image.template strips<double>(circle.reach, top, bottom, [&](Index y, const auto& strip) {
          dispatch<CircleKernels>(
              [&](auto simd) { simd.variances(strip, circle, scale, out + y * size.cols); });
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
    const StripReader<T> image(images, index);
    float* out = histograms + index * grid.rows * grid.cols * coder.bins;
    parallel_for(parts, cost / parts, [&](Index part) {
      const Index first = part * grid.rows / parts, last = (part + 1) * grid.rows / parts;
      with_labels(coder, [&](auto label) {
        if (weights) {
          const Index cols = images.cols;
          const float* corner =
              weights + (index * images.rows + coder.radius) * cols + coder.radius;
          const auto weight_at = [=](Index y, Index x) { return corner[y * cols + x]; };
          count_blocks<double>(image, size, grid, coder, first, last, label, weight_at, out);
        } else {
          const auto one = [](Index, Index) { return 1; };
          count_blocks<int>(image, size, grid, coder, first, last, label, one, out);
        }
      });
    });
  });
}

#define INSTANTIATE(T)                                                   \
  template void encode(Stack<const T>, const Coder&, std::uint8_t*);     \
  template void encode(Stack<const T>, const Coder&, std::uint16_t*);    \
  template void encode(Stack<const T>, const Coder&, std::uint32_t*);    \
  template void local_variances(Stack<const T>, const Circle&, double*); \
  template void block_histograms(Stack<const T>, const Coder&, Size, const float*, float*);

INSTANTIATE(std::uint8_t)
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace crosspose
