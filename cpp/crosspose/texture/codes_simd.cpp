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

// Hides where a value came from. GCC would load a vector again for each use, and carry those
// behind a pointer from row to row on the stack. Loads and stores are what limits the filters.
template <class T>
inline T opaque(T value) {
#ifdef __x86_64__
  if constexpr (std::is_pointer_v<T>) {
    asm("" : "+r"(value));
  } else {
    asm("" : "+v"(value));
  }
#endif
  return value;
}

// The sums under LPQ's eight filters in the precision Real, for a column as wide as one vector.
// Radius 0 stands for any radius; the usual ones are compiled in so that their loops unroll.
template <class Real, int Radius>
class LpqColumn {
 public:
  using Reals = Vector<Real>;

  explicit LpqColumn(const LpqFilters& filters) : radius_(filters.radius) {
    for (int k = 1; k <= radius(); ++k) {
      cosines_[k] = filters.cosines[k], sines_[k] = filters.sines[k];
    }
  }

  // Each row's sums are in the order that LpqFilters::mixing takes.
  template <class Value>
  [[gnu::always_inline]] void filter(const Value* values, Index stride, Index rows,
                                     Reals (*sums)[8]) const {
    Reals across[kStripRows + 2 * kMostRadius][3];
    for (Index y = 0; y < rows + 2 * radius(); ++y) {
      const Value* centre = values + y * stride + radius();
      const auto [flat, cosine, sine] =
          transform([&](int k) { return opaque(load_as<Real>(centre + k)); });
      across[y][0] = flat, across[y][1] = cosine, across[y][2] = sine;
    }
    Index y = 0;
    for (; y + 2 <= rows; y += 2) filter_down<2>(opaque(across + y), sums + y);
    if (y < rows) filter_down<1>(opaque(across + y), sums + y);
  }

 private:
  static constexpr int kMostRadius = Radius ? Radius : kMostLpqRadius;

  // The sum of a window's samples, and their sums weighted by the cosine and by the sine.
  struct Spectrum {
    Reals flat, cosine, sine;
  };

  int radius() const { return Radius ? Radius : radius_; }

  // Neighbouring rows share their loads.
  template <int Rows>
  [[gnu::always_inline]] void filter_down(const Reals (*across)[3], Reals (*sums)[8]) const {
    constexpr int kPlaces[3][3] = {{-1, 1, 5}, {0, 2, 6}, {4, 7, 3}};  // [across][down]
#pragma GCC unroll 3
    for (int kind = 0; kind < 3; ++kind) {
      Reals held[2 * Radius + Rows];
#pragma GCC unroll 14
      for (int k = 0; k < 2 * Radius + Rows; ++k) held[k] = opaque(across[k][kind]);
#pragma GCC unroll 2
      for (int y = 0; y < Rows; ++y) {
        const auto [flat, cosine, sine] = transform(
            [&](int k) { return Radius ? held[y + Radius + k] : across[y + radius() + k][kind]; });
        if (kind > 0) sums[y][kPlaces[kind][0]] = flat;
        sums[y][kPlaces[kind][1]] = cosine;
        sums[y][kPlaces[kind][2]] = sine;
      }
    }
  }

  template <class Sample>
  [[gnu::always_inline]] Spectrum transform(Sample sample) const {
    const Reals middle = sample(0);
    Spectrum spectrum{middle, middle, -Reals{}};
    for (int k = 1; k <= radius(); ++k) {
      const Reals after = sample(k), before = sample(-k);
      spectrum.flat += after + before;
      spectrum.cosine += cosines_[k] * (after + before);
      spectrum.sine += k == 1 ? after - before : sines_[k] * (after - before);
    }
    return spectrum;
  }

  int radius_;
  Real cosines_[kMostRadius + 1], sines_[kMostRadius + 1];
};

// The codes by their definition, in doubles.
template <int Radius>
class ExactLpq {
 public:
  explicit ExactLpq(const LpqFilters& filters) : column_(filters) {
    for (int i = 0; i < 32; ++i) mixing_[i] = Doubles{} + filters.mixing[i];
    for (int j = 0; j < 8; ++j) masks_[j] = Vector<std::int64_t>{} + (1 << filters.bits[j]);
  }

  // Codes the rows from `top` up to `bottom`, in one vector of columns from `left` on.
  // Inlined, it would take registers from the loops in floats.
  template <class Value>
  [[gnu::noinline]] void code(const Strip<Value> strip, Index top, Index bottom, Index left) const {
    using Codes = Vector<typename Strip<Value>::Code, kLanes<double>>;
    const Index first = top * strip.stride + left;
    const double tie = kLpqTie * strip.span;
    Doubles sums[kStripRows][8];
    column_.filter(strip.values + first, strip.stride, bottom - top, sums);
    for (Index y = 0; y < bottom - top; ++y) {
      Vector<std::int64_t> codes{};
#pragma GCC unroll 8
      for (int j = 0; j < 8; ++j) {
        const Doubles *part = sums[y] + j / 4 * 4, *mix = mixing_ + 4 * j;
        const Doubles response =
            mix[0] * part[0] + mix[1] * part[1] + mix[2] * part[2] + mix[3] * part[3];
        codes |= (response > tie) & masks_[j];
      }
      store(strip.codes + first + y * strip.stride, __builtin_convertvector(codes, Codes));
    }
  }

 private:
  using Doubles = Vector<double>;

  LpqColumn<double, Radius> column_;
  Doubles mixing_[32];
  Vector<std::int64_t> masks_[8];
};

template <int Radius>
void lpq_strip(const Strip<double> strip, const LpqFilters& filters) {
  const ExactLpq<Radius> exact(filters);
  for (Index x = 0; x < strip.cols; x += kLanes<double>) exact.code(strip, 0, strip.rows, x);
}

using Words = Vector<std::uint32_t>;

// The upper 16 bits of a float hold its sign, and order it by size. So two floats share a lane.
inline Levels upper_halves(Vector<float> low, Vector<float> high) {
#if defined(__AVX2__) && !defined(__AVX512BW__)
  return Levels(_mm256_blend_epi16(__m256i(Words(low) >> 16), __m256i(high), 0xaa));
#else
  return Levels(Words(low) >> 16 | (Words(high) & 0xffff0000));
#endif
}

// `value`, negated where `sign` is negative. Where `sign` is 0, it may be 0.
inline Levels with_sign_of(Levels sign, Levels value) {
#if defined(__AVX2__) && !defined(__AVX512BW__)
  return Levels(_mm256_sign_epi16(__m256i(value), __m256i(sign)));
#else
  return (value ^ sign >> 15) - (sign >> 15);
#endif
}

inline Vector<std::int32_t> add_halves(Levels pairs) {
#if defined(__AVX2__) && !defined(__AVX512BW__)
  return Vector<std::int32_t>(_mm256_madd_epi16(__m256i(pairs), _mm256_set1_epi16(1)));
#else
  return Vector<std::int32_t>(Words(pairs) + (Words(pairs) << 16)) >> 16;
#endif
}

// Floats settle nearly every sign. Rows that have a response within their error are done again.
template <int Radius>
void lpq_strip(const Strip<float> strip, const LpqFilters& filters) {
  using Floats = Vector<float>;
  const LpqColumn<float, Radius> quick(filters);
  const ExactLpq<Radius> exact(filters);
  const LpqShortcut& shortcut = *filters.shortcut;
  Floats shears[kLpqTurns][2];
  for (int turn = 0; turn < kLpqTurns; ++turn) {
    for (int k = 0; k < 2; ++k) shears[turn][k] = Floats{} + shortcut.shears[turn][k];
  }
  Levels weights[4];
  for (int k = 0; k < 4; ++k) {
    weights[k] = from_lanes<std::int16_t>([&](int i) { return shortcut.weights[k + i % 2 * 4]; });
  }
  const auto error = [&](int half) {
    return Floats{} + float(shortcut.errors[half] * (strip.span + 1) / 2);
  };
  const Levels doubtful = upper_halves(error(0), error(1));

  for (Index x = 0; x < strip.cols; x += kLanes<float>) {
    // Stored, since in one loop the chain of steps would be too long for rows to overlap.
    Floats filtered[kStripRows][8];
    quick.filter(strip.values + x, strip.stride, strip.rows, filtered);
    Words sure{};  // a bit for each row
    for (Index y = strip.rows - 1; y >= 0; --y) {
      Floats sums[8];
#pragma GCC unroll 8
      for (int k = 0; k < 8; ++k) sums[k] = opaque(filtered[y][k]);
#pragma GCC unroll 8
      for (int turn = 0; turn < kLpqTurns; ++turn) {
        Floats &one = sums[kLpqPlanes[turn][0]], &other = sums[kLpqPlanes[turn][1]];
        const Floats sheared = one + shears[turn][0] * other;
        other += shears[turn][1] * one;
        one = sheared;
      }
      Levels votes{}, least{};  // the votes add up to 2 code - 255
#pragma GCC unroll 4
      for (int k = 0; k < 4; ++k) {
        const Levels pair = upper_halves(sums[k], sums[k + 4]);
        votes += with_sign_of(pair, weights[k]);
        least = k == 0 ? pair & 0x7fff : smaller<Levels>(least, pair & 0x7fff);
      }
      store(strip.codes + y * strip.stride + x, (add_halves(votes) + 255) >> 1);
      sure = sure + sure - Words(Words(least > doubtful) == ~Words{});
    }
    const Words marks = sure ^ ((1u << strip.rows) - 1);
    for (Index left = 0; left < kLanes<float>; left += kLanes<double>) {
      unsigned doubts = 0;
      for (int lane = left; lane < left + kLanes<double>; ++lane) {
        doubts |= x + lane < strip.cols ? marks[lane] : 0;
      }
      while (doubts) {
        const int top = __builtin_ctz(doubts), bottom = top + __builtin_ctz(~(doubts >> top));
        exact.code(strip, top, bottom, x + left);
        doubts = doubts >> bottom << bottom;
      }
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
      const Vector<Value> levels = load_as<Value>(in + x) - origin;
      store(out + x, sizeof(Value) == 8 ? levels * scale : levels);
    };
#pragma GCC unroll 4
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
void CodeKernels<Set>::lpq(const Strip<Value>& strip, const LpqFilters& filters) {
  constexpr void (*kByRadius[])(Strip<Value>, const LpqFilters&) = {
      lpq_strip<0>, lpq_strip<1>, lpq_strip<2>, lpq_strip<3>,
      lpq_strip<4>, lpq_strip<5>, lpq_strip<6>};
  kByRadius[filters.radius <= 6 ? filters.radius : 0](strip, filters);
}

template <InstructionSet Set>
template <class Sum>
void CodeKernels<Set>::take_shares(Sum* __restrict sums, Index blocks, int bins,
                                   float* __restrict out) {
  using Real = std::conditional_t<std::is_integral_v<Sum>, float, double>;
  for (Index block = 0; block < blocks; ++block, sums += bins, out += bins) {
    Vector<Sum> totals{};
    int k = 0;
#pragma GCC unroll 4
    for (; k + kLanes<Sum> <= bins; k += kLanes<Sum>) totals += load(sums + k);
    Sum total = sum_lanes<Sum>(totals);
    for (; k < bins; ++k) total += sums[k];
    const Real divisor = total > 0 ? total : 1;
    for (k = 0; k + kLanes<Sum> <= bins; k += kLanes<Sum>) {
      const auto shares = __builtin_convertvector(load(sums + k), Vector<Real>) / divisor;
      store(out + k, __builtin_convertvector(shares, Vector<float, kLanes<Sum>>));
      store(sums + k, opaque(Vector<Sum>{}));  // beside the divisions, it costs nothing
    }
    for (; k < bins; ++k) out[k] = Real(sums[k]) / divisor, sums[k] = 0;
  }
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
template void Kernels::lpq(const Strip<float>&, const LpqFilters&);
template void Kernels::lpq(const Strip<double>&, const LpqFilters&);
template void Kernels::take_shares(int*, Index, int, float*);
template void Kernels::take_shares(double*, Index, int, float*);

}  // namespace crosspose
