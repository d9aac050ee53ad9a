#include "crosspose/networks/layers_simd.hpp"

#include "crosspose/runtime/vector.hpp"

#ifdef __AVX2__
#include <immintrin.h>  // always inlined, so no copy can leak into the baseline
#endif

namespace crosspose::layers {
namespace {

using Floats = Vector<float>;
using Words = Vector<std::int32_t>;
using Halves = Vector<std::uint16_t>;  // unsigned, as a sum may wrap on its way

constexpr Index kStep = kLanes<float>;
constexpr int kVectors = 2;  // of outputs in a tile; with 6 pixels that fills 16 registers
constexpr Index kAhead =
    2048;  // bytes; a lone pixel reads its weights as fast as memory gives them

inline Floats prelu(Floats x, Floats slope_less_one) {
  return x + slope_less_one * smaller(x, Floats{});
}

template <class T>
inline T* at_channel(T* first, Index panel_stride, Index channel) {
  return first + channel / kPanel * panel_stride + channel % kPanel;
}

// The sum of two products of unsigned and signed bytes in each half word, and each word's sum.
#if defined(__AVX512BW__)
inline Halves products(Halves a, Halves b) {
  return Halves(_mm512_maddubs_epi16(__m512i(a), __m512i(b)));
}
inline Words widened(Halves a) {
  return Words(_mm512_madd_epi16(__m512i(a), _mm512_set1_epi16(1)));
}
#elif defined(__AVX2__)
inline Halves products(Halves a, Halves b) {
  return Halves(_mm256_maddubs_epi16(__m256i(a), __m256i(b)));
}
inline Words widened(Halves a) {
  return Words(_mm256_madd_epi16(__m256i(a), _mm256_set1_epi16(1)));
}
#else
inline Halves products(Halves a, Halves b) {
  using Signed = Vector<std::int16_t>;
  return (a & 255) * Halves(Signed(b << 8) >> 8) + (a >> 8) * Halves(Signed(b) >> 8);
}
inline Words widened(Halves a) {
  return (Words(Vector<std::uint32_t>(a) << 16) >> 16) + (Words(a) >> 16);
}
#endif

// Calls tile(size, first) on runs of pixels, whose size is a constant.
template <class Tile>
inline void in_tiles(Index pixels, Tile tile) {
  Index first = 0;
  for (; first + 6 <= pixels; first += 6) tile(std::integral_constant<int, 6>(), first);
  for (; first + 3 <= pixels; first += 3) tile(std::integral_constant<int, 3>(), first);
  for (; first < pixels; ++first) tile(std::integral_constant<int, 1>(), first);
}

// Calls body(0), body(1) and so on. Unrolled, so that a tile's arrays stay in registers.
template <int Count, class Body>
[[gnu::always_inline]] inline void each(Body body) {
#pragma GCC unroll 8
  for (int i = 0; i < Count; ++i) body(i);
}

// The outputs from `channel` on.
template <int Vectors>
[[gnu::flatten]] void convolve_tiles(const Windows in, Index cols, const float* table,
                                     const Panels out, Index channel) {
  const float* biases = table + in.count * in.taps * out.channels + channel;
  in_tiles(cols, [&](auto size, Index first) {
    Floats sums[size][Vectors];
    each<size>(
        [&](int p) { each<Vectors>([&](int v) { sums[p][v] = load(biases + v * kStep); }); });
    const float* weights = table + channel;
    for (Index y = 0; y < in.count; ++y) {
      const float* values = in.rows[y] + first * in.step;
#pragma GCC unroll 1
      for (Index k = 0; k < in.taps; ++k, weights += out.channels) {
        each<size>([&](int p) {
          each<Vectors>(
              [&](int v) { sums[p][v] += values[p * in.step + k] * load(weights + v * kStep); });
        });
      }
    }
    each<Vectors>([&](int v) {
      float* target = at_channel(out.values, out.stride, channel + v * kStep) + first * kPanel;
      const Floats slope = load(biases + out.channels + v * kStep) - 1;
      each<size>([&](int p) { store(target + p * kPanel, prelu(sums[p][v], slope)); });
    });
  });
}

// The sums over a block of so many channels. Moves `words` past the block's weights.
template <int Pixels, Index Channels, class Use>
[[gnu::always_inline]] inline void sum_block(const std::uint8_t* levels, Index stride,
                                             const std::uint8_t*& words, Index apart, Use use) {
  Halves sums[Pixels][kVectors];
  each<kVectors>(
      [&](int v) { each<Pixels>([&](int p) { sums[p][v] = Halves(load(words + v * apart)); }); });
  words += kPanelWords;
#pragma GCC unroll 2
  for (Index k = 0; k < Channels; k += 4, words += kPanelWords) {
    Halves factors[kVectors];
    each<kVectors>([&](int v) { factors[v] = Halves(load(words + v * apart)); });
    __builtin_prefetch(words + kAhead);
    each<Pixels>([&](int p) {
      std::int32_t word;
      __builtin_memcpy(&word, levels + p * stride + k, 4);
      each<kVectors>([&](int v) { sums[p][v] += products(Halves(Words{} + word), factors[v]); });
    });
  }
  each<kVectors>([&](int v) { each<Pixels>([&](int p) { use(p, v, widened(sums[p][v])); }); });
}

// The outputs from `channel` on. A pixel's channels are whole blocks of this size.
template <Index Block>
[[gnu::flatten]] void pointwise_tiles(const Levels in, Index pixels, const std::uint8_t* weights,
                                      const Panels out, Index channel) {
  const Index panel_words = panel_bytes(in.channels) / 4;
  // The second vector is in the same panel, or in the next one.
  const Index apart = 4 * (kStep < kPanel ? kStep : panel_words);
  const std::uint8_t* header = weights + 4 * (channel / kPanel * panel_words + channel % kPanel);
  Floats scales[kVectors], biases[kVectors], slopes[kVectors];
  float* targets[kVectors];
  each<kVectors>([&](int v) {
    const auto row = [&](Index offset) { return Floats(load(header + offset + v * apart)); };
    scales[v] = row(offsetof(PanelHeader, scales)), biases[v] = row(offsetof(PanelHeader, biases));
    slopes[v] = row(offsetof(PanelHeader, slopes)) - 1;
    targets[v] = at_channel(out.values, out.stride, channel + v * kStep);
  });
  in_tiles(pixels, [&](auto size, Index first) {
    const std::uint8_t *words = header + sizeof(PanelHeader),
                       *levels = in.levels + first * in.channels;
    const auto add = [&](auto use) {
      sum_block<size, Block>(levels, in.channels, words, apart, use);
      levels += Block;
    };
    const auto finish = [&](int p, int v, Words total) {
      const Floats sum = __builtin_convertvector(total, Floats) * in.scales[first + p];
      store(targets[v] + (first + p) * kPanel, prelu(sum * scales[v] + biases[v], slopes[v]));
    };
    if (in.channels == Block) return add(finish);
    Words totals[size][kVectors];
    add([&](int p, int v, Words sum) { totals[p][v] = sum; });
    for (Index left = in.channels - 2 * Block; left > 0; left -= Block) {
      add([&](int p, int v, Words sum) { totals[p][v] += sum; });
    }
    add([&](int p, int v, Words sum) { finish(p, v, totals[p][v] + sum); });
  });
}

// Each column of three inputs is read once, and added to the outputs that it touches.
template <int Step>
void depthwise_row(const Panels rows[3], Index cols, const float* table, float* out, Index stride) {
  const Index channels = rows[0].channels;
  for (Index channel = 0; channel < channels; channel += kStep) {
    const auto row = [&](Index number) { return load(table + number * channels + channel); };
    const float* sources[3];
    Floats taps[3][3];
    each<3>([&](int y) {
      sources[y] = at_channel(rows[y].values, rows[y].stride, channel);
      each<3>([&](int x) { taps[y][x] = row(3 * y + x); });
    });
    const auto plus = [&](Floats sum, Index col, int tap) {
      each<3>([&](int y) { sum += load(sources[y] + col * kPanel) * taps[y][tap]; });
      return sum;
    };
    const Floats bias = row(kBias), slope = row(kSlope) - 1, mean = row(kMean);
    const auto emit = [&](Index col, Floats sum) {
      store(out + col * stride + channel, prelu(sum, slope) - mean);
    };
    if constexpr (Step == 1) {
      Floats sum = plus(bias, 0, 1), next = plus(bias, 0, 0);
      for (Index col = 1; col < cols; ++col) {
        emit(col - 1, plus(sum, col, 2));
        sum = plus(next, col, 1), next = plus(bias, col, 0);
      }
      emit(cols - 1, sum);
    } else {
      Floats sum = bias;
      for (Index col = 0; col < cols; col += 2) {
        emit(col / 2, plus(plus(sum, col, 1), col + 1, 2));
        sum = plus(bias, col + 1, 0);
      }
    }
  }
}

constexpr int kRunWords = kRun / 4;
constexpr int kWordStep = kStep < kRunWords ? kStep : kRunWords;
using Part = Vector<float, kWordStep>;

// Of a pixel's values, in units of the bounds.
inline float squared_size(const float* values, Index channels) {
  Part peaks = {};
  float norm = 0;
  for (Index first = 0; first < channels; first += kBlock) {
    Part halves[2] = {};
    for (Index run = first; run < smaller(first + kBlock, channels); run += kRun) {
      each<kRun / kWordStep>([&](int i) {
        const Part value = load<float, kWordStep>(values + run + i * kWordStep),
                   square = value * value;
        halves[2 * i * kWordStep / kRun] += square, peaks = larger(peaks, square);
      });
    }
    for (const Part& half : halves) norm = larger(norm, sum_lanes<float, kWordStep>(half));
  }
  return larger(norm * (1 / (kLevelsNorm * kLevelsNorm)),
                largest_lane<float, kWordStep>(peaks) * (1 / (kLargest * kLargest)));
}

}  // namespace

template <InstructionSet Set>
void LayerKernels<Set>::convolve(const Windows& in, Index cols, const float* table, Panels out) {
  Index channel = 0;
  for (; channel + kVectors * kStep <= out.channels; channel += kVectors * kStep) {
    convolve_tiles<kVectors>(in, cols, table, out, channel);
  }
  if (channel < out.channels) convolve_tiles<1>(in, cols, table, out, channel);
}

template <InstructionSet Set>
void LayerKernels<Set>::pool(const float* upper, const float* lower, Index cols, Index channels,
                             float* out) {
  for (Index col = 0; col < cols; ++col, upper += 2 * channels, lower += 2 * channels) {
    for (Index k = 0; k < channels; k += kStep, out += kStep) {
      const auto of = [&](const float* row) {
        return larger(load(row + k), load(row + channels + k));
      };
      store(out, larger(of(upper), of(lower)));
    }
  }
}

template <InstructionSet Set>
void LayerKernels<Set>::pointwise(Levels in, Index pixels, const std::uint8_t* weights,
                                  Panels out) {
  for (Index channel = 0; channel < out.channels; channel += kVectors * kStep) {
    (in.channels == kRun ? pointwise_tiles<kRun> : pointwise_tiles<kBlock>)(in, pixels, weights,
                                                                            out, channel);
  }
}

template <InstructionSet Set>
void LayerKernels<Set>::depthwise(const Panels rows[3], Index cols, int step, const float* table,
                                  float* out, Index out_stride) {
  (step == 1 ? depthwise_row<1> : depthwise_row<2>)(rows, cols, table, out, out_stride);
}

template <InstructionSet Set>
void LayerKernels<Set>::quantize(const float* values, Index stride, Index pixels, Levels out) {
  using Bits = Vector<std::uint32_t, kWordStep>;
  // Adding this rounds a float, and leaves its level in the lowest byte.
  constexpr float kRounder = 0x1.8p23f + kZeroLevel;
  constexpr std::uint32_t kRounderBits = 0x4b400000;
  for (Index p = 0; p < pixels; ++p) {
    out.scales[p] = __builtin_sqrtf(squared_size(values + p * stride, out.channels) + 1e-30f);
  }
  for (Index p = 0; p < pixels; ++p, values += stride) {
    const float gain = 1 / out.scales[p];
    std::uint8_t* levels = out.levels + p * out.channels;
    for (Index run = 0; run < out.channels; run += kRun) {
      each<kRunWords / kWordStep>([&](int part) {
        const Index word = part * kWordStep;
        Bits words = {};
        each<4>([&](int byte) {
          const Part value = load<float, kWordStep>(values + run + byte * kRunWords + word);
          words += (Bits(value * gain + kRounder) - kRounderBits) << 8 * byte;
        });
        store(levels + run + 4 * word, words);
      });
    }
  }
}

template struct LayerKernels<kCompiledFor>;

}  // namespace crosspose::layers
