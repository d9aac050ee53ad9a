#include "crosspose/matching/search.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <vector>

#include "crosspose/runtime/checks.hpp"
#include "crosspose/runtime/parallel.hpp"

namespace crosspose {
namespace {

using Eigen::Index;

constexpr Index kGroup = 32;         // distances that one comparison can rule out together
constexpr Index kLargestHeap = 128;  // for a larger k, sorting and merging is quicker

template <class T>
using Run = Eigen::Map<const Eigen::Array<T, Eigen::Dynamic, 1>>;

// Calls visit(j) on the distances that are under `bound`, which it may lower.
template <class T, class Visit>
void for_each_under(Run<T> row, const T& bound, Visit visit) {
  for (Index first = 0; first < row.size(); first += kGroup) {
    const Index end = std::min(first + kGroup, row.size());
    if (end == first + kGroup && row.template segment<kGroup>(first).minCoeff() >= bound) continue;
    for (Index j = first; j < end; ++j) {
      if (row[j] < bound) visit(j);
    }
  }
}

template <class T>
using Neighbours = std::vector<std::pair<T, Index>>;

// A radix sort by distance, which keeps equal ones in order.
template <class T>
void sort_stably(Neighbours<T>& items, Neighbours<T>& spare) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  constexpr int kBits = 8 * sizeof(T), kDigitBits = 11;
  spare.resize(items.size());
  for (int shift = 0; shift < kBits; shift += kDigitBits) {
    const auto digit = [=](T distance) {
      Bits bits;
      std::memcpy(&bits, &distance, sizeof bits);
      bits = distance < 0 ? ~bits : bits | Bits(1) << (kBits - 1);
      return bits >> shift & ((1 << kDigitBits) - 1);
    };
    std::array<Index, 1 << kDigitBits> places{};
    for (const auto& item : items) ++places[digit(item.first)];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), Index(0));
    for (const auto& item : items) spare[places[digit(item.first)]++] = item;
    items.swap(spare);
  }
}

// Merges from the far end, in place: those that fall beyond the k-th are dropped.
template <class T>
void merge_into(const Neighbours<T>& sorted, Index k, Index* indices, T* distances) {
  Index old = k - 1;
  for (Index next = Index(sorted.size()) - 1; next >= 0;) {
    const Index place = old + next + 1;
    const bool old_is_farther = old >= 0 && distances[old] > sorted[next].first;
    const auto item = old_is_farther ? std::pair(distances[old], indices[old]) : sorted[next];
    --(old_is_farther ? old : next);
    if (place < k) std::tie(distances[place], indices[place]) = item;
  }
}

}  // namespace

template <class T>
void keep_nearest(RowsView<T> block, Index first_index, Eigen::Ref<Rows<Index>> indices,
                  Eigen::Ref<Rows<T>> distances) {
  const Index k = indices.cols();
  require(k >= 1 && distances.cols() == k && indices.rows() == block.rows() &&
              distances.rows() == block.rows(),
          "indices and distances must have a row for each probe");
  if (block.cols() == 0) return;
  parallel_ranges(block.rows(), 0.2 * block.cols() + 50 * k, [&](Index first, Index last) {
    Neighbours<T> heap(std::min(k, kLargestHeap)), found, spare;
    for (Index i = first; i < last; ++i) {
      const Run<T> row(block.row(i).data(), block.cols());
      if (k == 1) {
        const T least = row.minCoeff();
        if (least >= distances(i, 0)) continue;
        distances(i, 0) = least;
        indices(i, 0) = first_index + (std::find(row.begin(), row.end(), least) - row.begin());
        continue;
      }
      if (k > kLargestHeap) {
        found.clear();
        found.reserve(row.size());
        for_each_under<T>(row, distances(i, k - 1),
                          [&](Index j) { found.emplace_back(row[j], first_index + j); });
        if (Index(found.size()) > kLargestHeap) {
          sort_stably(found, spare);
        } else {
          std::sort(found.begin(), found.end());
        }
        merge_into(found, k, &indices(i, 0), &distances(i, 0));
        continue;
      }
      // In descending order, they are already a heap with the worst on top.
      for (Index j = 0; j < k; ++j) heap[k - 1 - j] = {distances(i, j), indices(i, j)};
      for_each_under<T>(row, heap[0].first, [&](Index j) {
        std::pop_heap(heap.begin(), heap.end());
        heap.back() = {row[j], first_index + j};
        std::push_heap(heap.begin(), heap.end());
      });
      std::sort_heap(heap.begin(), heap.end());
      for (Index j = 0; j < k; ++j) std::tie(distances(i, j), indices(i, j)) = heap[j];
    }
  });
}

template void keep_nearest(RowsView<float>, Index, Eigen::Ref<Rows<Index>>,
                           Eigen::Ref<Rows<float>>);
template void keep_nearest(RowsView<double>, Index, Eigen::Ref<Rows<Index>>,
                           Eigen::Ref<Rows<double>>);

}  // namespace crosspose
