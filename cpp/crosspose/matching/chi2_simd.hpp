// The sum of (a - b)^2 / (a + b), one chunk of the bins at a time.
//
// That is also a + b - 4 / (1 / a + 1 / b). From stored reciprocals the last term is cheaper, and
// it vanishes in a probe's empty bins. But it cancels on similar rows, so a pair uses it only for
// the chunks in which it loses under three bits.
#pragma once

#include <cstddef>

#include "crosspose/runtime/instruction_set.hpp"

namespace crosspose {

constexpr std::ptrdiff_t kChi2WidthMultiple = 64, kChi2TileRows = 32, kChi2MostProbes = 256;
// A segment of the gallery's reciprocals stays in the L1 cache, and a byte can index it.
constexpr int kSegmentBins = 256, kMostSegments = 4;
// Of a row: a tile of such chunks stays in the L1 cache.
constexpr std::ptrdiff_t kChunkBytes = kMostSegments * kSegmentBins * sizeof(float);

// A chunk of a row. Bins are positive and at most 2^30, and a product of two is a normal number.
template <class T>
struct Chi2Row {
  const T* bins;
  T* reciprocals;
  double mass, earlier_mass;  // the sums of this chunk's bins and of those before it
  // A probe lists only the reciprocals of its filled bins, each with its place in its segment.
  unsigned char* places;
  int ends[kMostSegments];
};

template <InstructionSet>
struct Chi2Kernels {
  using Index = std::ptrdiff_t;

  // Brings the row up to date with a new chunk of bins.
  template <class T>
  static void invert(Chi2Row<T>& row, Index width, bool is_probe);
  // Both add to out[i * out_stride + j] the sum for probes[i] and gallery[j]. The first takes
  // kTileRows of the gallery, and reads only their bins. The second takes kChi2TileRows, and `out`
  // must hold the sums of the earlier chunks.
  template <class T>
  static void add_plainly(const Chi2Row<T>* probes, Index probe_count, const Chi2Row<T>* gallery,
                          Index width, T* out, Index out_stride);
  template <class T>
  static void add_inverted(const Chi2Row<T>* probes, Index probe_count, const Chi2Row<T>* gallery,
                           Index width, T* out, Index out_stride);
  // As add_plainly, for one probe and whole rows, whose bins stand for bin * scale + shift. False,
  // with `out` of no use, if a bin of the gallery is negative, NaN or too large.
  template <class T>
  static bool add_unpacked(const T* probe, const T* const* gallery, Index length, T scale, T shift,
                           T* out);
};

}  // namespace crosspose
