#include "crosspose/texture/codes_simd.hpp"

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "crosspose/runtime/vector.hpp"

namespace crosspose {
namespace {

// The integer in each lane of a comparison of values.
template <class Value>
using Lane = std::conditional_t<sizeof(Value) == 8, std::int64_t, typename Strip<Value>::Code>;

// diagonal(level, near, sides, far) says whether the point between four pixels is at least `level`.
// It gets the nearest of them, the sum of the next two, and the farthest.
template <class Value, class Diagonal>
void lbp_strip(const Strip<Value> strip, int radius, int near, Diagonal diagonal) {
  using Code = Lane<Value>;
  using Codes = Vector<typename Strip<Value>::Code, kLanes<Value>>;
  const Index down = strip.stride;
  for (Index y = 0; y < strip.rows; ++y) {
    const Value* row = strip.values + (y + radius) * down + radius;
    for (Index x = 0; x < strip.cols; x += kLanes<Value>) {
      const Vector<Value> level = load(row + x);
      const auto at = [&](Index dx, Index dy) { return load(row + dy * down + x + dx); };
      const auto quarter = [&](int axis_x, int axis_y, int dx, int dy, Code bit) {
        const Index u = near * dx, v = near * dy;
        const auto sides = at(u + dx, v) + at(u, v + dy);
        return (~(level > at(radius * axis_x, radius * axis_y)) & bit) |
               (diagonal(level, at(u, v), sides, at(u + dx, v + dy)) & Code(2 * bit));
      };
      const auto codes = quarter(1, 0, 1, -1, 1) | quarter(0, -1, -1, -1, 4) |
                         quarter(-1, 0, -1, 1, 16) | quarter(0, 1, 1, 1, 64);
      store(strip.codes + y * down + x, __builtin_convertvector(codes, Codes));
    }
  }
}

using Levels = Vector<std::int16_t>;

// The floor of (sqrt 2 - 1) x, which 27146 / 65536 gives exactly for sizes up to 510.
inline Levels times_root_two_less_one(Levels x) {
#if defined(__AVX512BW__)
  return Levels(_mm512_mulhi_epi16(__m512i(x), _mm512_set1_epi16(27146)));
#elif defined(__AVX2__)
  return Levels(_mm256_mulhi_epi16(__m256i(x), _mm256_set1_epi16(27146)));
#else
  return (53 * x + (5 * x >> 8)) >> 7;
#endif
}

// With the pixels' differences from the centre, the neighbour's is a positive multiple of
// far + (sqrt 2 - 1) sides at radius 1, and of far + sqrt 2 sides + 2 near at radius 2.
template <int Radius>
void lbp_strip_of_levels(const Strip<std::int16_t>& strip) {
  lbp_strip(strip, Radius, Radius - 1, [](Levels level, Levels near, Levels sides, Levels far) {
    const Levels sum = far + times_root_two_less_one(sides - (level + level));
    return Radius == 1 ? ~(level > sum) : ~(5 * level > sum + sides + near + near);
  });
}

// LPQ's responses in the precision Real, for a column as wide as one vector.
// Radius 0 stands for any radius; the usual ones are compiled in so that their loops unroll.
template <class Real, int Radius>
class LpqColumn {
 public:
  using Reals = Vector<Real>;
  using Code = Lane<Real>;

  explicit LpqColumn(const LpqFilters& filters) : radius_(filters.radius) {
    for (int k = 1; k <= radius(); ++k) {
      cosines_[k] = filters.cosines[k], sines_[k] = filters.sines[k];
    }
    for (int i = 0; i < 32; ++i) mixing_[i] = Reals{} + Real(filters.mixing[i]);
    for (int j = 0; j < 8; ++j) masks_[j] = Vector<Code>{} + (1 << filters.bits[j]);
  }

  // Calls use(y, codes, the size of the faintest response) for each row.
  template <class Value, class Use>
  void code(const Value* values, Index stride, Index rows, Real tie, void* scratch, Use use) const {
    Spectrum* across = static_cast<Spectrum*>(scratch);
    for (Index y = 0; y < rows + 2 * radius(); ++y) {
      const Value* centre = values + y * stride + radius();
      across[y] = transform([&](int k) { return load_as<Real>(centre + k); });
    }
    for (Index y = 0; y < rows; ++y) {
      const Spectrum* centre = across + y + radius();
      const Spectrum flat = transform([&](int k) { return centre[k].flat; });
      const Spectrum cosine = transform([&](int k) { return centre[k].cosine; });
      const Spectrum sine = transform([&](int k) { return centre[k].sine; });
      const Reals parts[2][4] = {{cosine.flat, flat.cosine, cosine.cosine, sine.sine},
                                 {sine.flat, flat.sine, cosine.sine, sine.cosine}};
      Vector<Code> codes{};
      Reals faintest{};
#pragma GCC unroll 8
      for (int j = 0; j < 8; ++j) {
        const Reals *part = parts[j / 4], *mix = mixing_ + 4 * j;
        const Reals response =
            mix[0] * part[0] + mix[1] * part[1] + mix[2] * part[2] + mix[3] * part[3];
        codes |= (response > tie) & masks_[j];
        const Reals size = Reals(Vector<Code>(response) & ~Vector<Code>(-Reals{}));
        faintest = j == 0 ? size : smaller(faintest, size);
      }
      use(y, codes, faintest);
    }
  }

 private:
  // The sum of a window's samples, and their sums weighted by the cosine and by the sine.
  struct Spectrum {
    Reals flat, cosine, sine;
  };

  int radius() const { return Radius ? Radius : radius_; }

  template <class Sample>
  [[gnu::always_inline]] Spectrum transform(Sample sample) const {
    const Reals middle = sample(0), both = sample(1) + sample(-1);
    Spectrum spectrum{middle + both, middle + cosines_[1] * both,
                      sines_[1] * (sample(1) - sample(-1))};
    for (int k = 2; k <= radius(); ++k) {
      const Reals after = sample(k), before = sample(-k);
      spectrum.flat += after + before;
      spectrum.cosine += cosines_[k] * (after + before);
      spectrum.sine += sines_[k] * (after - before);
    }
    return spectrum;
  }

  int radius_;
  Real cosines_[128], sines_[128];
  Reals mixing_[32];
  Vector<Code> masks_[8];
};

// Codes the rows from `top` up to `bottom` and the columns from `left` up to `right`.
template <int Radius, class Value>
void lpq_in_doubles(const LpqColumn<double, Radius>& column, const Strip<Value> strip, Index top,
                    Index bottom, Index left, Index right, void* scratch) {
  using Codes = Vector<typename Strip<Value>::Code, kLanes<double>>;
  for (Index x = left; x < right; x += kLanes<double>) {
    const Index first = top * strip.stride + x;
    column.code(strip.values + first, strip.stride, bottom - top, kLpqTie * strip.span, scratch,
                [&](Index y, auto codes, auto) {
                  store(strip.codes + first + y * strip.stride,
                        __builtin_convertvector(codes, Codes));
                });
  }
}

template <int Radius>
void lpq_strip(const Strip<double> strip, const LpqFilters& filters, void* scratch) {
  lpq_in_doubles(LpqColumn<double, Radius>(filters), strip, 0, strip.rows, 0, strip.cols, scratch);
}

// Floats settle nearly every sign. Rows that have a response within their error are done again.
template <int Radius>
void lpq_strip(const Strip<float> strip, const LpqFilters& filters, void* scratch) {
  const LpqColumn<float, Radius> quick(filters);
  const LpqColumn<double, Radius> exact(filters);
  // On average a pixel weighs under 1.7 in a response, and meets under window + 11 roundings.
  const int window = 2 * filters.radius + 1;
  const float error = 1.7 * window * window * (strip.span + 1) / 2 * (window + 11) * 0x1p-24;
  for (Index x = 0; x < strip.cols; x += kLanes<float>) {
    Vector<float> faintest[kStripRows];
    quick.code(strip.values + x, strip.stride, strip.rows, 0, scratch,
               [&](Index y, auto codes, auto size) {
                 store(strip.codes + y * strip.stride + x, codes);
                 faintest[y] = size;
               });
    Vector<std::int32_t> marks{};  // a bit for each row
    for (Index y = strip.rows - 1; y >= 0; --y) marks = marks + marks - (faintest[y] <= error);
    unsigned doubts = 0;
    for (int lane = 0; lane < smaller<Index>(kLanes<float>, strip.cols - x); ++lane)
      doubts |= marks[lane];
    while (doubts) {
      const int top = __builtin_ctz(doubts), bottom = top + __builtin_ctz(~(doubts >> top));
      lpq_in_doubles(exact, strip, top, bottom, x, x + kLanes<float>, scratch);
      doubts = doubts >> bottom << bottom;
    }
  }
}

}  // namespace

template <InstructionSet Set>
template <class T, class Value>
void CodeKernels<Set>::rescale(const T* in, Size size, Value origin, Value scale, Value* out,
                               Index stride) {
  constexpr Index kStep = kLanes<Value>;
  for (Index y = 0; y < size.rows; ++y, in += size.cols, out += stride) {
    const Index whole = size.cols / kStep * kStep;
    for (Index x = whole; x < stride; x += kStep) store(out + x, Vector<Value>{});
    const auto convert = [&](Index x) {
      store(out + x, (load_as<Value>(in + x) - origin) * scale);
    };
    for (Index x = 0; x < whole; x += kStep) convert(x);
    if (whole > 0) {
      convert(size.cols - kStep);  // which overlaps the one before
    } else {
      for (Index x = 0; x < size.cols; ++x) out[x] = (in[x] - origin) * scale;
    }
  }
}

template <InstructionSet Set>
void CodeKernels<Set>::lbp(const Strip<double>& strip, int radius) {
  using Doubles = Vector<double>;
  const double reach = radius * 0.70710678118654752440;  // of a diagonal neighbour, per axis
  const double far_share = reach - int(reach), near_share = 1 - far_share;
  lbp_strip(strip, radius, int(reach),
            [=](Doubles level, Doubles near, Doubles sides, Doubles far) {
              const Doubles between = near_share * near_share * near +
                                      near_share * far_share * sides + far_share * far_share * far;
              return between >= level - kLbpTie;
            });
}

template <InstructionSet Set>
void CodeKernels<Set>::lbp(const Strip<std::int16_t>& strip, int radius) {
  (radius == 1 ? lbp_strip_of_levels<1> : lbp_strip_of_levels<2>)(strip);
}

template <InstructionSet Set>
template <class Value>
void CodeKernels<Set>::lpq(const Strip<Value>& strip, const LpqFilters& filters, void* scratch) {
  constexpr void (*kByRadius[])(Strip<Value>, const LpqFilters&, void*) = {
      lpq_strip<0>, lpq_strip<1>, lpq_strip<2>, lpq_strip<3>,
      lpq_strip<4>, lpq_strip<5>, lpq_strip<6>};
  kByRadius[filters.radius <= 6 ? filters.radius : 0](strip, filters, scratch);
}

template <InstructionSet Set>
template <class Sum>
void CodeKernels<Set>::take_shares(Sum* __restrict sums, Index blocks, int bins,
                                   float* __restrict out) {
  using Real = std::conditional_t<std::is_integral_v<Sum>, float, double>;
  for (Index block = 0; block < blocks; ++block, sums += bins, out += bins) {
    Vector<Sum> totals{};
    int k = 0;
    for (; k + kLanes<Sum> <= bins; k += kLanes<Sum>) totals += load(sums + k);
    Sum total = sum_lanes<Sum>(totals);
    for (; k < bins; ++k) total += sums[k];
    const Real divisor = total > 0 ? total : 1;
    for (k = 0; k < bins; ++k) out[k] = Real(sums[k]) / divisor;
  }
  __builtin_memset(sums - blocks * bins, 0, blocks * bins * sizeof(Sum));
}

using Kernels = CodeKernels<kCompiledFor>;
using Byte = std::uint8_t;
using Short = std::int16_t;
template struct CodeKernels<kCompiledFor>;
template void Kernels::rescale(const Byte*, Size, Short, Short, Short*, Index);
template void Kernels::rescale(const Byte*, Size, float, float, float*, Index);
template void Kernels::rescale(const Byte*, Size, double, double, double*, Index);
template void Kernels::rescale(const float*, Size, double, double, double*, Index);
template void Kernels::rescale(const double*, Size, double, double, double*, Index);
template void Kernels::lpq(const Strip<float>&, const LpqFilters&, void*);
template void Kernels::lpq(const Strip<double>&, const LpqFilters&, void*);
template void Kernels::take_shares(int*, Index, int, float*);
template void Kernels::take_shares(double*, Index, int, float*);

}  // namespace crosspose
