// Most triangles cover a few pixels, so a loop over one triangle's pixels would end where the
// processor cannot foresee it. The pixels of many triangles are listed first, then shaded together.
#include "crosspose/morphable/rasterizer_simd.hpp"

#include <type_traits>

#include "crosspose/runtime/vector.hpp"

namespace crosspose {
namespace {

constexpr int kRows = kLanes<double> < 4 ? kLanes<double> : 4;  // whose spans are found together
constexpr int kRun = 8;                                         // pixels that are listed together
constexpr int kLongSpan = 6;  // pixels; where spans are longer on average, each is shaded by itself
constexpr int kMostSpans = 256, kMostPixels = 512;

using Doubles = Vector<double, kRows>;

using Ints = Vector<int, kRows>;

// One row of one triangle each.
struct Spans {
  int owner[kMostSpans], y[kMostSpans], first[kMostSpans], end[kMostSpans];
};

struct Pixels {
  int span[kMostPixels + kRun], x[kMostPixels + kRun];
};

inline Ints rounded_up(Doubles value) {
  const Doubles nearest = value + 0x1.8p52 - 0x1.8p52;
  return __builtin_convertvector(nearest + (nearest < value ? Doubles{} + 1 : Doubles{}), Ints);
}

// Stores the spans of the rows from `top` on, from position `at`.
inline void find_spans(const ScreenTriangle& triangle, int top, Doubles width, Spans& spans,
                       int at) {
  const Ints rows = top + from_lanes<int, kRows>([](int lane) { return lane; });
  const Doubles y = from_lanes<double, kRows>([&](int lane) { return rows[lane]; });
  Doubles from{}, to = width;
  for (int k = 0; k < 3; ++k) {
    // Two triangles that share an edge find the very same crossing.
    const Doubles a = triangle.a[k] - Doubles{};
    const Doubles crossing = -(triangle.b[k] * y + triangle.c[k]) / a;
    const Vector<std::int64_t, kRows> enters = a > 0;
    from = larger(Doubles(Vector<std::int64_t, kRows>(crossing) & enters), from);
    to = smaller(enters ? width : crossing, to);
  }
  from = smaller(from, width);
  store(spans.y + at, rows);
  store(spans.first + at, rounded_up(from));
  store(spans.end + at, rounded_up(larger(to, from)));
}

template <bool DepthOnly>
void shade(const ScreenTriangle* triangles, const Spans& spans, const Pixels& pixels, int count,
           Index cols, float* depths, int* indices, float* barycentric) {
  for (int i = 0; i < count; ++i) {
    const ScreenTriangle& triangle = triangles[spans.owner[pixels.span[i]]];
    const int row = spans.y[pixels.span[i]];
    const double x = pixels.x[i], y = row;
    Doubles weights[4 / kRows], sums{}, moments{};
    for (int part = 0; part < 4 / kRows; ++part) {
      const auto of = [&](const double* values) {
        return load<double, kRows>(values + part * kRows);
      };
      weights[part] =
          (of(triangle.a) * x + (of(triangle.b) * y + of(triangle.c))) * of(triangle.weights);
      const Doubles moment = weights[part] * of(triangle.depths);
      sums = part ? sums + weights[part] : weights[part],
      moments = part ? moments + moment : moment;
    }
    const double share = 1 / sum_lanes<double, kRows>(sums);
    const float depth = sum_lanes<double, kRows>(moments) * share;
    const Index pixel = row * cols + pixels.x[i];
    if constexpr (DepthOnly) {
      depths[pixel] = smaller(depth, depths[pixel]);
    } else if (depth < depths[pixel]) {
      depths[pixel] = depth, indices[pixel] = triangle.index;
      Vector<float, kRows> shares[4 / kRows];
      for (int part = 0; part < 4 / kRows; ++part) {
        shares[part] = __builtin_convertvector(weights[part] * share, Vector<float, kRows>);
      }
      for (int k = 0; k < 3; ++k) barycentric[3 * pixel + k] = shares[k / kRows][k % kRows];
    }
  }
}

// As `shade`, with neighbouring pixels in the lanes. `cols` is at least kRows.
template <bool DepthOnly>
void shade_along(const ScreenTriangle* triangles, const Spans& spans, int count, Index cols,
                 float* depths, int* indices, float* barycentric) {
  using Floats = Vector<float, kRows>;
  const Ints steps = from_lanes<int, kRows>([](int lane) { return lane; });
  for (int span = 0; span < count; ++span) {
    const ScreenTriangle& triangle = triangles[spans.owner[span]];
    const int first = spans.first[span], end = spans.end[span], row = spans.y[span];
    double starts[3];
    for (int k = 0; k < 3; ++k) starts[k] = triangle.b[k] * row + triangle.c[k];
    for (int next = first; next < end; next += kRows) {
      const int left = smaller<int>(next, cols - kRows);  // the next row may be another thread's
      const Ints columns = left + steps;
      const Doubles x = from_lanes<double, kRows>([&](int lane) { return columns[lane]; });
      Doubles weights[3];
      for (int k = 0; k < 3; ++k)
        weights[k] = (triangle.a[k] * x + starts[k]) * triangle.weights[k];
      const Doubles share = 1 / (weights[0] + weights[2] + weights[1]);
      const Doubles moment = weights[0] * triangle.depths[0] + weights[2] * triangle.depths[2] +
                             weights[1] * triangle.depths[1];
      const Index pixel = row * cols + left;
      const Floats depth = __builtin_convertvector(moment * share, Floats);
      const Ints won =
          (columns >= next) & (columns < end) & (depth < load<float, kRows>(depths + pixel));
      const auto put = [](auto* to, Ints chosen, auto values) {
        store(to, chosen ? values : load<std::remove_pointer_t<decltype(to)>, kRows>(to));
      };
      put(depths + pixel, won, depth);
      if constexpr (!DepthOnly) {
        put(indices + pixel, won, Ints{} + triangle.index);
        Floats shares[3];
        for (int k = 0; k < 3; ++k) shares[k] = __builtin_convertvector(weights[k] * share, Floats);
#pragma GCC unroll 3
        for (int at = 0; at < 3 * kRows; at += kRows) {
          put(barycentric + 3 * pixel + at,
              from_lanes<int, kRows>([&](int lane) { return won[(at + lane) / 3]; }),
              from_lanes<float, kRows>(
                  [&](int lane) { return shares[(at + lane) % 3][(at + lane) / 3]; }));
        }
      }
    }
  }
}

void fill(const ScreenTriangle* triangles, const Spans& spans, int count, Index cols, float* depths,
          int* indices, float* barycentric) {
  Index area = 0;
  for (int span = 0; span < count; ++span) area += spans.end[span] - spans.first[span];
  if (area > kLongSpan * count) {
    const auto along = indices ? shade_along<false> : shade_along<true>;
    return along(triangles, spans, count, cols, depths, indices, barycentric);
  }
  constexpr int kStep = kLanes<int> < kRun ? kLanes<int> : kRun;
  const auto steps = from_lanes<int, kStep>([](int lane) { return lane; });
  const auto flush = indices ? shade<false> : shade<true>;
  Pixels pixels;
  int listed = 0;
  Vector<int, kStep> owners{};
  for (int span = 0; span < count; ++span, owners += 1) {
    auto x = steps + spans.first[span];
    int left = spans.end[span] - spans.first[span];
    do {
      for (int k = 0; k < kRun; k += kStep, x += kStep) {
        store(pixels.x + listed + k, x);
        store(pixels.span + listed + k, owners);
      }
      listed += smaller(left, kRun);
      if (listed > kMostPixels) {
        flush(triangles, spans, pixels, listed, cols, depths, indices, barycentric);
        listed = 0;
      }
    } while ((left -= kRun) > 0);
  }
  flush(triangles, spans, pixels, listed, cols, depths, indices, barycentric);
}

}  // namespace

template <InstructionSet Set>
void RasterKernels<Set>::draw(const ScreenTriangle* triangles, int count, Index cols, float* depth,
                              int* indices, float* barycentric) {
  const Doubles width = Doubles{} + double(cols);
  Spans spans;
  int found = 0;
  for (int owner = 0; owner < count; ++owner) {
    const ScreenTriangle& triangle = triangles[owner];
    for (int top = triangle.top; top < triangle.bottom; top += kRows) {
      find_spans(triangle, top, width, spans, found);
      store(spans.owner + found, Ints{} + owner);
      found += smaller(triangle.bottom - top, kRows);
      if (found + kRows <= kMostSpans) continue;
      fill(triangles, spans, found, cols, depth, indices, barycentric);
      found = 0;
    }
  }
  fill(triangles, spans, found, cols, depth, indices, barycentric);
}

template struct RasterKernels<kCompiledFor>;

}  // namespace crosspose
