#include "crosspose/matching/search.hpp"

#include <algorithm>
#include <vector>

#include "crosspose/runtime/checks.hpp"
#include "crosspose/runtime/parallel.hpp"

namespace crosspose {
namespace {

using Eigen::Index;

constexpr Index kGroup = 32;  // distances that one comparison can rule out together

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
    std::vector<std::pair<T, Index>> heap(k);
    for (Index i = first; i < last; ++i) {
      const Run<T> row(block.row(i).data(), block.cols());
      if (k == 1) {
        const T least = row.minCoeff();
        if (least >= distances(i, 0)) continue;
        distances(i, 0) = least;
        indices(i, 0) = first_index + (std::find(row.begin(), row.end(), least) - row.begin());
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
