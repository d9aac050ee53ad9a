#include "crosspose/matching/signs_simd.hpp"

#include "crosspose/runtime/vector.hpp"

// Intrinsics are always inlined, so no copy can leak into the baseline.
#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace crosspose {
namespace {

using Index = std::ptrdiff_t;
using Byte = std::uint8_t;
constexpr int kFaces = kVectorBytes < 32 ? kVectorBytes : 32;  // to a vector, a byte each
constexpr int kVectors = 2;                                    // that share each load of a table
using Bytes = Vector<Byte, kFaces>;
using Words = Vector<std::int32_t, kFaces / 4>;
using Floats = Vector<float, kFaces / 4>;

#if defined(__AVX2__)
inline __m128i sixteen(const Byte* from) { return __m128i(load<Byte, 16>(from)); }
inline Bytes piece(const Byte* const* codes, Index at) {
  return Bytes(_mm256_set_m128i(sixteen(codes[16] + at), sixteen(codes[0] + at)));
}
inline void interleave(Bytes a, Bytes b, Bytes* out) {
  out[0] = Bytes(_mm256_unpacklo_epi8(__m256i(a), __m256i(b)));
  out[1] = Bytes(_mm256_unpackhi_epi8(__m256i(a), __m256i(b)));
}
inline Bytes table_at(const Byte* from) {
  return Bytes(_mm256_broadcastsi128_si256(sixteen(from)));
}
inline Bytes look_up(Bytes table, Bytes signs) {
  return Bytes(_mm256_shuffle_epi8(__m256i(table), __m256i(signs)));
}
inline Bytes mean(Bytes a, Bytes b) { return Bytes(_mm256_avg_epu8(__m256i(a), __m256i(b))); }
#else
inline Bytes piece(const Byte* const* codes, Index at) { return load<Byte, kFaces>(codes[0] + at); }
inline void interleave(Bytes a, Bytes b, Bytes* out) {
#if defined(__x86_64__)
  out[0] = Bytes(_mm_unpacklo_epi8(__m128i(a), __m128i(b)));
  out[1] = Bytes(_mm_unpackhi_epi8(__m128i(a), __m128i(b)));
#elif defined(__aarch64__)
  out[0] = Bytes(vzip1q_u8(uint8x16_t(a), uint8x16_t(b)));
  out[1] = Bytes(vzip2q_u8(uint8x16_t(a), uint8x16_t(b)));
#else
  for (int i = 0; i < 32; ++i) out[i / 16][i % 16] = i % 2 ? b[i / 2] : a[i / 2];
#endif
}
inline Bytes table_at(const Byte* from) { return load<Byte, kFaces>(from); }
[[gnu::noinline]] Bytes look_up_each(Bytes table, Bytes signs) {
  for (int i = 0; i < kFaces; ++i) signs[i] = table[signs[i]];
  return signs;
}
inline Bytes look_up(Bytes table, Bytes signs) {
#if defined(__aarch64__)
  return Bytes(vqtbl1q_u8(uint8x16_t(table), uint8x16_t(signs)));
#elif defined(__x86_64__)
  // Not part of the baseline, but all processors since 2011 have it, and the loop is far slower.
  if (__builtin_expect(!!__builtin_cpu_supports("ssse3"), 1)) {
    asm volatile("pshufb %1, %0" : "+x"(table) : "x"(signs));
    return table;
  }
#endif
  return look_up_each(table, signs);
}
inline Bytes mean(Bytes a, Bytes b) { return (a | b) - ((a ^ b) >> 1); }
#endif

// Row i of `columns` gets byte i of each code.
void transpose(const Byte* const* codes, Index size, Bytes* columns) {
  for (Index next = 0; next < size; next += 16) {
    const Index at = smaller(next, size - 16);  // the last step overlaps the one before
    Bytes a[16], b[16];
    for (int i = 0; i < 16; ++i) a[i] = piece(codes + i, at);
    for (int i = 0; i < 8; ++i) interleave(a[i], a[i + 8], b + 2 * i);
    for (int i = 0; i < 8; ++i) interleave(b[i], b[i + 8], a + 2 * i);
    for (int i = 0; i < 8; ++i) interleave(a[i], a[i + 8], b + 2 * i);
    for (int i = 0; i < 8; ++i) interleave(b[i], b[i + 8], columns + at + 2 * i);
  }
}

// One cell's products under each shift.
template <int Nibble>
void multiply(const SignProbe& probe, const Bytes* columns, const Byte* tables, Bytes* products) {
  const Index side = probe.cell, size = probe.code_size, row_step = probe.row_step;
  for (Index shift = 0; shift < probe.shift_count; shift += kSignShifts) {
    Bytes sums[kSignShifts][kVectors] = {};
    const Byte* first[kSignShifts];
    for (int s = 0; s < kSignShifts; ++s) first[s] = tables + probe.offsets[shift + s];
    const Bytes* column = columns;
    for (Index row = 0; row < side * row_step; row += row_step) {
#pragma GCC unroll 1
      for (Index at = row; at < row + side * kTableBytes; at += kTableBytes, ++column) {
        Bytes signs[kVectors];
        for (int v = 0; v < kVectors; ++v)
          signs[v] = Bytes(Words(column[v * size]) >> 4 * Nibble) & 15;
        for (int s = 0; s < kSignShifts; ++s) {
          const Bytes table = table_at(first[s] + at);
          for (int v = 0; v < kVectors; ++v) sums[s][v] += look_up(table, signs[v]);
        }
      }
    }
    for (int s = 0; s < kSignShifts; ++s) {
      for (int v = 0; v < kVectors; ++v) *products++ = sums[s][v];
    }
  }
}

// Adds the patch whose cells start at `above` and `below`, and `next` after each.
inline void add_patch(const Bytes* above, const Bytes* below, Index next, float factor,
                      Floats* totals) {
  Bytes best{};
  for (Index i = 0; i < next; i += kVectors) {
    best = larger(mean(mean(above[i], below[i]), mean(above[i + next], below[i + next])), best);
  }
  for (int k = 0; k < 4; ++k) {
    totals[k] += factor * __builtin_convertvector(Words(best) >> 8 * k & 255, Floats);
  }
}

void score_vectors(const SignProbe probe, const Byte* const* codes, Bytes* columns, float* out) {
  constexpr int kCount = kVectors * kFaces;
  const Index size = probe.code_size, next = kVectors * probe.shift_count;
  for (int v = 0; v < kVectors; ++v) transpose(codes + v * kFaces, size, columns + v * size);
  const Index lines_per_cell = kCount * (size / 64 + 1) / (probe.cell_rows * probe.cell_cols) + 1;
  Bytes *above = columns + kVectors * size, *below = above + probe.cell_cols * next;
  Floats totals[kVectors][4] = {};
  const float* factor = probe.factors;
  for (Index row = 0, cell = 0, face = 0, at = 0; row < probe.cell_rows; ++row) {
    for (Index col = 0; col < probe.cell_cols; ++col, ++cell) {
      for (Index line = 0; line < lines_per_cell && face < kCount; ++line) {
        __builtin_prefetch(codes[kCount + face] + at, 0, 2);
        if ((at += 64) >= size) at = 0, ++face;
      }
      if (!probe.needed[cell]) continue;
      const Byte* tables = probe.tables + probe.cell * (row * probe.row_step + col * kTableBytes);
      const Bytes* own = columns + cell / 2 * probe.cell * probe.cell;
      (cell % 2 ? multiply<1> : multiply<0>)(probe, own, tables, below + col * next);
    }
    for (Index col = 0; row > 0 && col + 1 < probe.cell_cols; ++col, ++factor) {
      for (int v = 0; v < kVectors && *factor > 0; ++v) {
        add_patch(above + col * next + v, below + col * next + v, next, *factor, totals[v]);
      }
    }
    Bytes* const used = above;
    above = below, below = used;
  }
  for (int i = 0; i < kCount; ++i) out[i] = totals[i / kFaces][i % 4][i % kFaces / 4];
}

}  // namespace

template <InstructionSet Set>
void SignKernels<Set>::score(const SignProbe& probe, const Byte* const* codes, Byte* scratch,
                             float* out) {
  for (Index first = 0; first < kSignBatch; first += kVectors * kFaces) {
    score_vectors(probe, codes + first, reinterpret_cast<Bytes*>(scratch), out + first);
  }
}

template struct SignKernels<kCompiledFor>;

}  // namespace crosspose
