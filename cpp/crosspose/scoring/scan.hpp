// The exact search of a gallery: every face's score, and then the best faces of the best people.
#pragma once

#include "crosspose/matching/distances.hpp"

namespace crosspose {

// The inner product of `query` with each row.
Eigen::VectorXf inner_products(Eigen::Ref<const Eigen::VectorXf> query, RowsView<float> rows);

// The best face of each of the `count` best people, best first; of equal scores, the earlier face.
// Face i belongs to person owners[i], whose scores all count for handicaps[owners[i]] less.
// A score of minus infinity or NaN stands for a face that was not compared.
Eigen::VectorX<Eigen::Index> best_per_person(Eigen::Ref<const Eigen::VectorXf> scores,
                                             Eigen::Ref<const Eigen::VectorX<Eigen::Index>> owners,
                                             Eigen::Ref<const Eigen::VectorXf> handicaps,
                                             Eigen::Index count);

}  // namespace crosspose
