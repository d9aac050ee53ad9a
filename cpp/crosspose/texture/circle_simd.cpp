#include "crosspose/texture/circle_simd.hpp"

#include "crosspose/runtime/vector.hpp"

namespace crosspose {
namespace {

using Doubles = Vector<double>;
using Patterns = Vector<std::int32_t>;
using Bits = Vector<std::uint32_t>;
using Wide = Vector<std::int64_t>;

constexpr int kStep = kLanes<double>;
constexpr int kRows = 5;  // that are done together

inline Patterns count_ones(Patterns bits) {
  bits -= bits >> 1 & 0x555555;
  bits = (bits & 0x333333) + (bits >> 2 & 0x333333);
  bits = (bits + (bits >> 4)) & 0x0f0f0f;
  return (bits + (bits >> 8) + (bits >> 16)) & 31;
}

inline Patterns mapped(Patterns patterns, int points, Mapping mapping) {
  const std::int32_t all = (1 << points) - 1;
  const auto rotated = [&](Patterns bits) { return (bits << 1 | bits >> (points - 1)) & all; };
  if (mapping == Mapping::rotation || mapping == Mapping::rotation_class) {
    Patterns least = patterns;
    for (int k = 1; k < points; ++k)
      least = smaller(least, (Patterns(Bits(patterns) << k) & all) | patterns >> (points - k));
    return least;
  }
  const auto without_lowest = [](Patterns bits) { return bits & (bits - 1); };
  const auto uniform = without_lowest(without_lowest(patterns ^ rotated(patterns))) == 0;
  if (mapping == Mapping::rotation_uniform) return uniform ? count_ones(patterns) : points + 1;
  // Without the top bit, a uniform pattern is one run of ones, and k runs end at the k-th bit.
  // The others are the complements of those, in reverse order.
  const int others = points * (points - 1) + 2;
  const auto high = patterns > all / 2;
  const Patterns run = high ? patterns ^ all : patterns;
  const Patterns end = count_ones(run | larger(run - 1, Patterns{}));
  const Patterns place = (end * (end - 1) >> 1) + count_ones(run);
  return uniform ? (high ? others - 1 - place : place) : others;
}

// Calls use(j, starts[j] + the image's value at the point) for Rows windows below one another,
// which share their interpolations across.
template <int Rows, class Use>
[[gnu::always_inline]] inline void sample(const double* corner, Index stride,
                                          const Circle::Point& point, const Doubles* starts,
                                          Use use) {
  const double *near = corner + point.y * stride + point.near_x,
               *far = corner + point.y * stride + point.far_x;
  if (point.on_pixel) {
#pragma GCC unroll 8
    for (int j = 0; j < Rows; ++j) use(j, starts[j] + load(near + j * stride));
    return;
  }
  Doubles above = load(near) + point.ratio * load(far);
#pragma GCC unroll 8
  for (int j = 0; j < Rows; ++j) {
    const Doubles below = load(near += stride) + point.ratio * load(far += stride);
    use(j, starts[j] + point.upper * above + point.lower * below);
    above = below;
  }
}

template <int Rows>
void code_rows(const Strip<double> strip, const Circle& circle, Index y) {
  for (Index x = 0; x < strip.cols; x += kStep) {
    const Index stride = strip.stride, offset = y * stride + x;
    const double *corner = strip.values + offset, *centre = corner + circle.reach * (stride + 1);
    Doubles starts[Rows];
    Wide patterns[Rows] = {};
    for (int j = 0; j < Rows; ++j) starts[j] = kLbpTie - load(centre + j * stride);
    for (int k = circle.count - 1; k >= 0; --k) {
      sample<Rows>(corner, stride, circle.points[k], starts,
                   [&](int j, Doubles rise) { patterns[j] += patterns[j] - (rise >= 0); });
    }
    for (int j = 0; j < Rows; ++j) {
      store(strip.codes + offset + j * stride,
            __builtin_convertvector(patterns[j], Vector<std::int32_t, kStep>));
    }
  }
}

template <int Rows>
void measure_rows(const Strip<double> strip, const Circle& circle, double scale, Index y,
                  double* out) {
  const double share = 1.0 / circle.count;
  for (Index x = 0; x < strip.cols; x += kStep) {
    const double* corner = strip.values + y * strip.stride + x;
    // Differences from the first point keep their digits, however bright the circle.
    Doubles starts[Rows] = {}, sums[Rows] = {}, squares[Rows] = {};
    sample<Rows>(corner, strip.stride, circle.points[0], starts,
                 [&](int j, Doubles first) { starts[j] = -first; });
    for (int k = 1; k < circle.count; ++k) {
      sample<Rows>(corner, strip.stride, circle.points[k], starts,
                   [&](int j, Doubles rise) { sums[j] += rise, squares[j] += rise * rise; });
    }
#pragma GCC unroll 8
    for (int j = 0; j < Rows; ++j) {
      const Doubles variance = (squares[j] - sums[j] * sums[j] * share) * share;
      const Doubles scaled = variance > kLbpTie * kLbpTie ? variance * scale : 0;
      double* target = out + (y + j) * strip.cols + x;
      if (x + kStep <= strip.cols) {
        store(target, scaled);
      } else {
        for (int lane = 0; lane < strip.cols - x; ++lane) target[lane] = scaled[lane];
      }
    }
  }
}

}  // namespace

template <InstructionSet Set>
void CircleKernels<Set>::codes(const Strip<double>& strip, const Circle& circle, Mapping mapping) {
  Index y = 0;
  for (; y + kRows <= strip.rows; y += kRows) code_rows<kRows>(strip, circle, y);
  for (; y < strip.rows; ++y) code_rows<1>(strip, circle, y);
  for (y = 0; y < strip.rows; ++y)
    map(strip.codes + y * strip.stride, strip.cols, circle.count, mapping);
}

template <InstructionSet Set>
void CircleKernels<Set>::variances(const Strip<double>& strip, const Circle& circle, double scale,
                                   double* out) {
  Index y = 0;
  for (; y + kRows <= strip.rows; y += kRows) measure_rows<kRows>(strip, circle, scale, y, out);
  for (; y < strip.rows; ++y) measure_rows<1>(strip, circle, scale, y, out);
}

template <InstructionSet Set>
void CircleKernels<Set>::map(std::int32_t* patterns, Index count, int points, Mapping mapping) {
  if (mapping == Mapping::none) return;
  for (Index k = 0; k < count; k += kLanes<std::int32_t>) {
    // Spare lanes may hold anything.
    store(patterns + k, mapped(load(patterns + k) & ((1 << points) - 1), points, mapping));
  }
}

template struct CircleKernels<kCompiledFor>;

}  // namespace crosspose
