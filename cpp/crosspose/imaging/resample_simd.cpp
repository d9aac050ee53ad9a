#include "crosspose/imaging/resample_simd.hpp"

#include "crosspose/runtime/vector.hpp"

namespace crosspose {
namespace {

using Floats = Vector<float>;
using Ints = Vector<std::int32_t>;
constexpr int kStep = kLanes<float>;

inline Floats byte_of(Ints words, int index) {
  return __builtin_convertvector(words >> 8 * index & 0xff, Floats);
}

// Splits positions along an axis into the pixel before them and the share of the one after.
inline Ints split(Floats position, Index length, Floats& share) {
  position = smaller(larger(position, Floats{}), Floats{} + float(length - 1));
  const Ints before = smaller(__builtin_convertvector(position, Ints), Ints{} + int(length - 2));
  share = position - __builtin_convertvector(before, Floats);
  return before;
}

// Up to a vector of pixels from a word each, with `room` pixels left in their row.
inline void write_pixels(Ints words, Index room, std::uint8_t* out) {
  std::int32_t pixels[kStep];
  store(pixels, words);
  if (room > kStep) {
    for (int i = 0; i < kStep; ++i) __builtin_memcpy(out + 3 * i, pixels + i, 4);
  } else {
    for (Index i = 0; i < room; ++i) __builtin_memcpy(out + 3 * i, pixels + i, 3);
  }
}

}  // namespace

template <InstructionSet Set>
void ResampleKernels<Set>::add_line(Image<const std::uint8_t> image, const float start[2],
                                    const float step[2], Index count, float* sums) {
  static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
  Floats lanes;
  for (int lane = 0; lane < kStep; ++lane) lanes[lane] = lane;
  const int stride = 3 * image.cols;
  // In passes, since a vector cannot be loaded right after its lanes were stored one by one.
  constexpr Index kRun = 96;
  for (Index first = 0; first < count; first += kRun) {
    const Index length = smaller(kRun, count - first);
    float rights[kRun], belows[kRun];
    std::int32_t offsets[kRun], words[4][kRun];
    for (Index i = 0; i < length; i += kStep) {
      Floats right, below;
      const Ints x = split(start[0] + step[0] * (lanes + float(first + i)), image.cols, right);
      const Ints y = split(start[1] + step[1] * (lanes + float(first + i)), image.rows, below);
      store(offsets + i, y * stride + 3 * x), store(rights + i, right), store(belows + i, below);
    }
    // A pair of pixels is six bytes: read as the first four and the last four.
    for (Index i = 0; i < length; ++i) {
      const std::uint8_t* pair = image.data + offsets[i];
      __builtin_memcpy(&words[0][i], pair, 4);
      __builtin_memcpy(&words[1][i], pair + 2, 4);
      __builtin_memcpy(&words[2][i], pair + stride, 4);
      __builtin_memcpy(&words[3][i], pair + stride + 2, 4);
    }
    for (Index i = 0; i < length; i += kStep) {
      const Floats right = load(rights + i), below = load(belows + i);
      for (int channel = 0; channel < 3; ++channel) {
        Floats rows[2];
        for (int row = 0; row < 2; ++row) {
          const Floats left = byte_of(load(words[2 * row] + i), channel);
          rows[row] = left + right * (byte_of(load(words[2 * row + 1] + i), channel + 1) - left);
        }
        float* sum = sums + channel * count + first + i;
        store(sum, load(sum) + rows[0] + below * (rows[1] - rows[0]));
      }
    }
  }
}

template <InstructionSet Set>
void ResampleKernels<Set>::write_means(const float* sums, float share, Index plane, Index count,
                                       std::uint8_t* out) {
  for (Index first = 0; first < count; first += kStep) {
    Ints words{};
    for (int channel = 0; channel < 3; ++channel) {
      const Floats mean = load(sums + channel * plane + first) * share + 0.5f;
      words |= __builtin_convertvector(mean, Ints) << 8 * channel;
    }
    write_pixels(words, count - first, out + 3 * first);
  }
}

template <InstructionSet Set>
void ResampleKernels<Set>::resize_row(const std::uint8_t* source, Index stride, Index bytes,
                                      const Tap* down, const Tap* across, int samples, Index cols,
                                      float* __restrict line, std::uint8_t* out) {
  const Tap first = down[0], last = down[samples - 1];
  const std::uint8_t* __restrict a = source + first.before * stride, * __restrict b =
                                                                         source +
                                                                         last.before * stride;
  if (samples == 1) {
    for (Index i = 0; i < bytes; ++i) {
      line[i] = first.shares[0] * a[i] + first.shares[1] * a[i + stride];
    }
  } else {
    for (Index i = 0; i < bytes; ++i) {
      line[i] = first.shares[0] * a[i] + first.shares[1] * a[i + stride] + last.shares[0] * b[i] +
                last.shares[1] * b[i + stride];
    }
  }
  using Pixel = Vector<float, 4>;
  const auto blend = [&](const Tap& tap) {
    const float* pair = line + 3 * tap.before;
    return tap.shares[0] * load<float, 4>(pair) + tap.shares[1] * load<float, 4>(pair + 3);
  };
  constexpr Index kRun = 64;
  for (Index start = 0; start < cols; start += kRun, out += 3 * kRun) {
    const Index length = smaller(kRun, cols - start);
    float means[3 * kRun + 1];
    for (Index x = 0; x < length; ++x, across += samples) {
      const Pixel sum = samples == 1 ? blend(across[0]) : blend(across[0]) + blend(across[1]);
      store(means + 3 * x, sum);  // the next pixel overwrites the fourth value
    }
    for (Index i = 0; i < 3 * length; ++i) out[i] = int(means[i] + 0.5f);
  }
}

template <InstructionSet Set>
void ResampleKernels<Set>::grey(const std::uint8_t* __restrict rgb, Index count,
                                const float weights[3], float* __restrict out) {
  const float red = weights[0], green = weights[1], blue = weights[2];
  for (Index i = 0; i < count; ++i) {
    out[i] = red * rgb[3 * i] + green * rgb[3 * i + 1] + blue * rgb[3 * i + 2];
  }
}

template <InstructionSet Set>
void ResampleKernels<Set>::halve_row(const std::uint8_t* __restrict upper,
                                     const std::uint8_t* __restrict lower, Index cols,
                                     std::uint8_t* __restrict out) {
  // Every byte is averaged with its neighbours, which vectorises; then every other pixel is kept.
  constexpr Index kPixels = 256;
  std::uint8_t means[6 * kPixels];
  for (Index first = 0; first < cols; first += kPixels) {
    const Index count = smaller(kPixels, cols - first);
    const std::uint8_t *a = upper + 6 * first, *b = lower + 6 * first;
    for (Index i = 0; i < 6 * count - 3; ++i)
      means[i] = (a[i] + a[i + 3] + b[i] + b[i + 3] + 2) / 4;
    std::uint8_t* pixels = out + 3 * first;
#pragma GCC unroll 4
    for (Index x = 0; x + 1 < count; ++x) __builtin_memcpy(pixels + 3 * x, means + 6 * x, 4);
    __builtin_memcpy(pixels + 3 * (count - 1), means + 6 * (count - 1), 3);
  }
}

template struct ResampleKernels<kCompiledFor>;

}  // namespace crosspose
