#include "crosspose/illumination/pixels_simd.hpp"

#include "crosspose/runtime/vector.hpp"

namespace crosspose {
namespace {

using Doubles = Vector<double>;
using Bits = Vector<std::uint64_t>;
constexpr int kStep = kLanes<double>;
constexpr double kRounder = 0x1.8p52;  // adding it leaves the nearest integer in the low bits
constexpr double kLog2 = 0.6931471805599453, kPi = 3.141592653589793;
constexpr Doubles kZero{};

inline void narrow(double* to, Doubles value) { store(to, value); }
inline void narrow(std::uint8_t* to, Doubles value) {
  store(to, __builtin_convertvector(Bits(value + kRounder), Vector<std::uint8_t, kStep>));
}

template <class T>
inline Doubles widen_part(const T* from, Index count) {
  T part[kStep] = {};
  __builtin_memcpy(part, from, count * sizeof(T));
  return load_as<double>(part);
}

template <class Out, class Function, class... In>
inline void map(Index count, Out* out, Function function, const In*... in) {
  Index i = 0;
  for (; i + kStep <= count; i += kStep) narrow(out + i, function(load_as<double>(in + i)...));
  Out part[kStep];
  narrow(part, function(widen_part(in + i, count - i)...));
  __builtin_memcpy(out + i, part, (count - i) * sizeof(Out));
}

inline Doubles size_of(Doubles x) { return larger(x, -x); }

inline Doubles unit_of(Doubles x, Range range) {
  return smaller(larger((x - range.low) / (range.high - range.low), kZero), kZero + 1);
}

// x (1 + s / 3 + s^2 / 5 + ...), which is atanh x for s = x^2 and atan x for s = -x^2.
inline Doubles odd_series(Doubles x, Doubles s) {
  Doubles sum = kZero;
#pragma GCC unroll 8
  for (int k = 15; k >= 1; k -= 2) sum = sum * s + 1.0 / k;
  return x * sum;
}

// x = 2^e m with m between the roots of 1/2 and 2, and log m = 2 atanh((m - 1) / (m + 1)).
inline Doubles log_of(Doubles x) {
  const Bits biased = Bits(x * 1.4142135623730951) >> 52;
  const Doubles m = Doubles(Bits(x) - ((biased - 1023) << 52)), z = (m - 1) / (m + 1);
  const Doubles e = Doubles(biased + Bits(kZero + kRounder)) - (kRounder + 1023);
  return e * kLog2 + 2 * odd_series(z, z * z);
}

// x = n log 2 + r, and Taylor's series for the small r.
inline Doubles exp_of(Doubles x) {
  x = smaller(larger(x, kZero - 700), kZero + 700);
  const Doubles shifted = x * (1 / kLog2) + kRounder, r = x - (shifted - kRounder) * kLog2;
  Doubles sum = kZero + 1;
  double factor = 1;
#pragma GCC unroll 11
  for (int k = 11; k >= 1; --k) sum = sum * r + (factor *= k);
  return Doubles(Bits(sum * (1 / factor)) + (Bits(shifted) << 52));
}

// Folded into the first octant, then turned back by the nearest multiple of pi / 8.
inline Doubles atan2_of(Doubles y, Doubles x) {
  const Doubles rise = smaller(size_of(y), size_of(x));
  const Doubles run = larger(larger(size_of(y), size_of(x)), kZero + 1e-300);
  const auto second = rise > 0.198912367379658 * run, third = rise > 0.668178637919299 * run;
  const Doubles slope = third ? kZero + 1 : second ? kZero + 0.41421356237309503 : kZero;
  const Doubles z = (rise - slope * run) / (run + slope * rise);
  Doubles angle = third ? kZero + kPi / 4 : second ? kZero + kPi / 8 : kZero;
  angle += odd_series(z, -z * z);
  angle = size_of(y) > size_of(x) ? kPi / 2 - angle : angle;
  angle = x < 0 ? kPi - angle : angle;
  return y < 0 ? -angle : angle;
}

}  // namespace

template <InstructionSet Set>
template <class In>
void PixelKernels<Set>::unit(const In* in, Index count, Range range, double* out) {
  map(count, out, [=](Doubles x) { return unit_of(x, range); }, in);
}

template <InstructionSet Set>
template <class In, class Out>
void PixelKernels<Set>::levels(const In* in, Index count, Range range, double slack, Out* out) {
  const double shift = 0.5 - slack;  // rounding to the nearest then rounds up
  map(
      count, out, [=](Doubles x) { return 255 * unit_of(x, range) + shift + kRounder - kRounder; },
      in);
}

template <InstructionSet Set>
void PixelKernels<Set>::log(const double* in, Index count, double* out) {
  map(count, out, [](Doubles x) { return log_of(x); }, in);
}

template <InstructionSet Set>
void PixelKernels<Set>::power_of_size(const double* in, Index count, double exponent, double* out) {
  const auto power = [=](Doubles x) {
    return size_of(x) > 1e-300 ? exp_of(exponent * log_of(size_of(x))) : kZero;
  };
  map(count, out, power, in);
}

template <InstructionSet Set>
void PixelKernels<Set>::tanh(const double* in, Index count, double gain, double* out) {
  map(count, out, [=](Doubles x) { return 1 - 2 / (exp_of(2 * gain * x) + 1); }, in);
}

template <InstructionSet Set>
void PixelKernels<Set>::atan2(const double* y, const double* x, Index count, double* out) {
  map(count, out, [](Doubles a, Doubles b) { return atan2_of(a, b); }, y, x);
}

template <InstructionSet Set>
void PixelKernels<Set>::upper_mean(const double* const* taps, const double* weights,
                                   Index tap_count, Index count, double* out) {
  for (Index x = 0; x < count; x += kStep) {
    Doubles sum = kZero, total = kZero, weight = kZero, result;
    for (Index k = 0; k < tap_count; ++k) sum += load(taps[k] + x);
    const Doubles mean = sum / double(tap_count);
    for (Index k = 0; k < tap_count; ++k) {
      const Doubles value = load(taps[k] + x), kept = value >= mean ? kZero + weights[k] : kZero;
      total += kept * value, weight += kept;
    }
    result = total / weight;
    for (int lane = 0; lane < smaller<Index>(kStep, count - x); ++lane)
      out[x + lane] = result[lane];
  }
}

using Kernels = PixelKernels<kCompiledFor>;
template struct PixelKernels<kCompiledFor>;
template void Kernels::unit(const std::uint8_t*, Index, Range, double*);
template void Kernels::unit(const float*, Index, Range, double*);
template void Kernels::unit(const double*, Index, Range, double*);
template void Kernels::levels(const std::uint8_t*, Index, Range, double, double*);
template void Kernels::levels(const float*, Index, Range, double, double*);
template void Kernels::levels(const double*, Index, Range, double, double*);
template void Kernels::levels(const double*, Index, Range, double, std::uint8_t*);

}  // namespace crosspose
