#include "crosspose/matching/distances.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include "crosspose/matching/chi2_simd.hpp"
#include "crosspose/matching/pairwise_simd.hpp"
#include "crosspose/runtime/checks.hpp"
#include "crosspose/runtime/pages.hpp"
#include "crosspose/runtime/parallel.hpp"
#include "crosspose/runtime/scratch.hpp"

namespace crosspose {
namespace {

using Eigen::Index;

// With fewer probes, it does not pay to transpose or invert the gallery.
constexpr Index kManyProbes = 6;

template <class T>
using Column = Eigen::Array<T, Eigen::Dynamic, 1>;

// The power of two that brings `value` near 1. It is exact, and keeps squares within range.
template <class T>
T unit_scale(double value) {
  constexpr int kLimit = std::numeric_limits<T>::max_exponent - 30;
  return std::ldexp(T(1), -std::clamp(std::ilogb(value), -kLimit, kLimit + 20));
}

// Infinite for a row of zeros. Refuses rows that the metric cannot take.
template <class T>
Column<double> inverse_lengths(RowsView<T> rows, Metric metric, const char* name) {
  Column<double> squares(rows.rows());
  const bool negative = dispatch<PairwiseKernels>([&](auto simd) {
    const Strided<const T> all{rows.data(), rows.rows(), rows.outerStride()};
    return simd.square_rows(all, rows.cols(), squares.data());
  });
  Column<double> inverses = squares.rsqrt();
  for (Index i = 0; i < rows.rows(); ++i) {
    if (squares[i] > 1e-280 && squares[i] < 1e280) continue;
    const auto [low, high] = finite_range(rows.row(i).data(), rows.cols(), name);
    const double scale = unit_scale<double>(std::max(high, -low));
    const double length = (rows.row(i).template cast<double>() * scale).norm();
    if (length > 0) inverses[i] = std::min(scale / length, std::numeric_limits<double>::max());
  }
  if (negative && metric == Metric::chi2) {
    throw std::invalid_argument(std::string(name) + " must not have negative bins");
  }
  return inverses;
}

// Rows, and what to multiply each by.
template <class T>
struct Scaled {
  RowsView<T> rows;
  Column<T> scales;

  Index count() const { return rows.rows(); }
  // Rows past the last repeat it.
  void pack(Index row, Index first, Index width, Index padded, T shift, T* out) const {
    row = std::min(row, count() - 1);
    dispatch<PairwiseKernels>([&](auto simd) {
      simd.pack(rows.row(row).data() + first, width, padded, scales[row], shift, out);
    });
  }
};

// Packs the probes a chunk at a time, each with one tile of the gallery after another. Calls
// packed(row, slot, padded) on each row, numbering the probes first, then add(j, padded).
template <class T, class Packed, class Add>
void for_each_tile(const Scaled<T>& probes, const Scaled<T>& gallery, Index tile_rows,
                   Index multiple, T shift, T* buffer, Packed packed, Add add) {
  constexpr Index kChunk = kChunkBytes / sizeof(T);
  for (Index first = 0; first < probes.rows.cols(); first += kChunk) {
    const Index width = std::min(kChunk, probes.rows.cols() - first);
    const Index padded = round_up(width, multiple);
    for (Index i = 0; i < probes.count(); ++i) {
      probes.pack(i, first, width, padded, shift, buffer + i * padded);
      packed(i, i, padded);
    }
    for (Index j = 0; j < gallery.count(); j += tile_rows) {
      for (Index k = 0; k < tile_rows; ++k) {
        const Index slot = probes.count() + k;
        gallery.pack(j + k, first, width, padded, shift, buffer + slot * padded);
        packed(probes.count() + j + k, slot, padded);
      }
      add(j, padded);
    }
  }
}

// Keeps the product of two empty bins' sums a normal number: they add 0 / tiny.
template <class T>
T bin_shift() {
  return std::sqrt(std::numeric_limits<T>::min());
}

// Raising the longest row to 2^20 leaves the most room below it.
template <class T>
T common_scale(double inverse_length) {
  return unit_scale<T>(1 / inverse_length) * 0x1p20;
}

// Few probes are bound by reading the gallery, so this checks it in the same pass, and takes the
// scale from the probes alone. False if the gallery is unsound or does not suit that scale.
template <class T>
bool chi2_in_one_pass(RowsView<T> probes, T scale, RowsView<T> gallery, Eigen::Ref<Rows<T>> out) {
  if (scale < 1 || probes.cols() < kSegmentBins) return false;
  for (Index first = 0; first < gallery.rows(); first += kTileRows) {
    const Index count = std::min<Index>(kTileRows, gallery.rows() - first);
    const T* rows[kTileRows];
    for (Index j = 0; j < kTileRows; ++j)
      rows[j] = gallery.row(first + std::min(j, count - 1)).data();
    for (Index i = 0; i < probes.rows(); ++i) {
      T sums[kTileRows] = {};
      const bool sound = dispatch<Chi2Kernels>([&](auto simd) {
        return simd.add_unpacked(probes.row(i).data(), rows, probes.cols(), scale, bin_shift<T>(),
                                 sums);
      });
      if (!sound) return false;
      for (Index j = 0; j < count; ++j) out(i, first + j) = sums[j] * (1 / scale);
    }
  }
  return true;
}

template <class T>
void add_chi2(const Scaled<T>& probes, const Scaled<T>& gallery, bool many, Rows<T>& sums) {
  // Over fewer bins, the magnified rounding errors would not average out.
  const bool inverted = many && probes.rows.cols() >= 2 * kSegmentBins;
  const Index tile = inverted ? kChi2TileRows : kTileRows;
  const Index size = (probes.count() + tile) * kChunkBytes / sizeof(T);
  const Scratch<T> bins(size), reciprocals(inverted ? size : 0);
  const Scratch<unsigned char> places(inverted ? size : 0);
  std::vector<Chi2Row<T>> rows(probes.count() + gallery.count() + tile);
  dispatch<Chi2Kernels>([&](auto simd) {
    const auto packed = [&](Index row, Index slot, Index padded) {
      rows[row].bins = bins.data() + slot * padded;
      if (!inverted) return;
      rows[row].reciprocals = reciprocals.data() + slot * padded;
      rows[row].places = places.data() + slot * padded;
      simd.invert(rows[row], padded, row < probes.count());
    };
    const auto add = [&](Index j, Index padded) {
      const Chi2Row<T>*left = rows.data(), *right = left + probes.count() + j;
      if (inverted)
        return simd.add_inverted(left, probes.count(), right, padded, &sums(0, j), sums.cols());
      simd.add_plainly(left, probes.count(), right, padded, &sums(0, j), sums.cols());
    };
    for_each_tile(probes, gallery, tile, kChi2WidthMultiple, bin_shift<T>(), bins.data(), packed,
                  add);
  });
}

template <class T>
void add_by_tiles(Term term, const Scaled<T>& probes, const Scaled<T>& gallery, Rows<T>& sums) {
  const Scratch<T> buffer((probes.count() + kTileRows) * kChunkBytes / sizeof(T));
  const auto add = [&](Index j, Index padded) {
    dispatch<PairwiseKernels>([&](auto simd) {
      simd.add_tiles(term, buffer.data(), probes.count(), buffer.data() + probes.count() * padded,
                     padded, &sums(0, j), sums.cols());
    });
  };
  for_each_tile(
      probes, gallery, kTileRows, kTileWidthMultiple, T(0), buffer.data(), [](auto...) {}, add);
}

template <class T>
void add_by_panels(Term term, const Scaled<T>& probes, const Scaled<T>& gallery, Rows<T>& sums) {
  const Index length = probes.rows.cols();
  const Scratch<T> buffer(probes.count() * std::min(kPanelDepth<T>, length));
  for (Index first = 0; first < length; first += kPanelDepth<T>) {
    const Index width = std::min(kPanelDepth<T>, length - first);
    for (Index i = 0; i < probes.count(); ++i) {
      probes.pack(i, first, width, width, 0, buffer.data() + i * width);
    }
    const Strided<const T> left{buffer.data(), probes.count(), width},
        right{gallery.rows.data() + first, gallery.count(), gallery.rows.outerStride()};
    dispatch<PairwiseKernels>([&](auto simd) {
      simd.add_panels(term, left, right, gallery.scales.data(), width, sums.data(), sums.cols());
    });
  }
}

// One task's part of the matrix. It checks its gallery rows itself, which brings them into cache.
template <class T>
void fill_block(RowsView<T> probes, Eigen::Ref<const Column<double>> probe_inverses,
                RowsView<T> gallery, Metric metric, bool many, Eigen::Ref<Rows<T>> out) {
  const double probe_inverse = probe_inverses.minCoeff();
  if (metric == Metric::chi2 && !many &&
      chi2_in_one_pass<T>(probes, common_scale<T>(probe_inverse), gallery, out))
    return;
  const Column<double> gallery_inverses = inverse_lengths<T>(gallery, metric, "gallery");
  const T scale = common_scale<T>(std::min(probe_inverse, gallery_inverses.minCoeff()));
  const auto scaled = [&](RowsView<T> rows, Eigen::Ref<const Column<double>> inverses) {
    if (metric != Metric::cosine) return Scaled<T>{rows, Column<T>::Constant(rows.rows(), scale)};
    const double largest = std::numeric_limits<T>::max();
    return Scaled<T>{rows, inverses.min(largest).template cast<T>()};
  };
  const Scaled<T> left = scaled(probes, probe_inverses), right = scaled(gallery, gallery_inverses);

  Rows<T> sums =
      Rows<T>::Zero(round_up(out.rows(), kPanelRows), round_up(out.cols(), kTileWidthMultiple));
  const Term term = metric == Metric::cosine ? Term::product : Term::squared_difference;
  if (metric == Metric::chi2) {
    add_chi2(left, right, many, sums);
  } else {
    (many ? add_by_panels<T> : add_by_tiles<T>)(term, left, right, sums);
  }

  dispatch<PairwiseKernels>([&](auto simd) {
    for (Index i = 0, count = out.cols(); i < out.rows(); ++i) {
      T* row = out.row(i).data();
      if (metric == Metric::cosine) simd.complement(&sums(i, 0), count, row);
      if (metric == Metric::euclidean) simd.root(&sums(i, 0), count, 1 / scale, row);
      if (metric == Metric::chi2) out.row(i) = sums.row(i).head(count) * (1 / scale);
      if (scale < 1) finite_range(row, count, "the distances overflow: they");
    }
  });
}

// The size of the fewest equal parts of at most `most`, each a whole number of `multiple`.
Index part_size(Index count, Index most, Index multiple) {
  return round_up(divide_up(count, divide_up(count, most)), multiple);
}

}  // namespace

template <class T>
Rows<T> distances(RowsView<T> probes, RowsView<T> gallery, Metric metric) {
  require(probes.cols() == gallery.cols(), "probes and gallery must have the same width");
  const Column<double> probe_inverses = inverse_lengths<T>(probes, metric, "probes");
  Rows<T> out(probes.rows(), gallery.rows());
  if (out.size() == 0) {
    inverse_lengths<T>(gallery, metric, "gallery");
    return out;
  }
  prefer_huge_pages(out.data(), out.size() * sizeof(T));

  // A task's packed probes and sums stay in the L2 cache. With few probes, so do its gallery rows.
  const bool many = probes.rows() >= kManyProbes;
  const Index length = probes.cols(), row_bytes = (length + 1) * sizeof(T);
  const Index height = part_size(probes.rows(), kChi2MostProbes, 1);
  const Index most = (metric == Metric::chi2 ? 2048 : 1024) / sizeof(T);
  const Index width = many ? part_size(gallery.rows(), most, kTileWidthMultiple)
                           : round_up(divide_up(1 << 17, row_bytes), kTileRows);
  const Index columns = divide_up(gallery.rows(), width);
  const double cost = 0.008 * (height + 8) * width * (row_bytes + 100);
  parallel_for(divide_up(probes.rows(), height) * columns, cost, [&](Index task) {
    const Index top = task / columns * height, rows = std::min(height, probes.rows() - top);
    const Index left = task % columns * width, cols = std::min(width, gallery.rows() - left);
    fill_block<T>(probes.middleRows(top, rows), probe_inverses.segment(top, rows),
                  gallery.middleRows(left, cols), metric, many, out.block(top, left, rows, cols));
  });
  // The two orders of a pair round differently, and clustering wants an exactly symmetric matrix.
  if (metric == Metric::chi2 && probes.rows() == gallery.rows() && probes == gallery) {
    for (Index i = 1; i < out.rows(); ++i) out.row(i).head(i) = out.col(i).head(i);
  }
  return out;
}

template Rows<float> distances(RowsView<float>, RowsView<float>, Metric);
template Rows<double> distances(RowsView<double>, RowsView<double>, Metric);

}  // namespace crosspose
