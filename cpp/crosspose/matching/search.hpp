// Each probe's nearest gallery rows, gathered from one block of distances after another.
#pragma once

#include "crosspose/matching/distances.hpp"

namespace crosspose {

// `indices` and `distances` hold the best so far, nearest first, and start with infinite distances.
// `block` is for the gallery rows from `first_index` on, which come later than those and so lose
// ties. T is float or double.
template <class T>
void keep_nearest(RowsView<T> block, Eigen::Index first_index,
                  Eigen::Ref<Rows<Eigen::Index>> indices, Eigen::Ref<Rows<T>> distances);

}  // namespace crosspose
