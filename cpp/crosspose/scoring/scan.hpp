// The exact search of a gallery: every face's score, and then the best faces of the best people.
#pragma once

#include <cstdint>

#include "crosspose/matching/distances.hpp"

namespace crosspose {

// The inner product of `query` with each row.
Eigen::VectorXf inner_products(Eigen::Ref<const Eigen::VectorXf> query, RowsView<float> rows);

// Scalar quantisation. A row is a byte for each value, zeros up to a multiple of 16 bytes, and in
// the last four of those the float that one unit stands for: a 127th of the largest magnitude.
using Codes = Eigen::Matrix<std::int8_t, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
Codes quantize(RowsView<float> rows);

// inner_products for such codes, from about a quarter of the memory. Each is off by at most half
// its row's unit times the query's 1-norm, and 1/32,000 of the query's largest magnitude times
// the row's 1-norm.
Eigen::VectorXf code_products(Eigen::Ref<const Eigen::VectorXf> query, RowsView<std::int8_t> codes);

// The best face of each of the `count` best people, best first; of equal scores, the earlier face.
// Face i belongs to person owners[i], whose scores all count for handicaps[owners[i]] less.
// No handicap may be negative.
// A score of minus infinity or NaN stands for a face that was not compared.
Eigen::VectorX<Eigen::Index> best_per_person(Eigen::Ref<const Eigen::VectorXf> scores,
                                             Eigen::Ref<const Eigen::VectorX<Eigen::Index>> owners,
                                             Eigen::Ref<const Eigen::VectorXf> handicaps,
                                             Eigen::Index count);

}  // namespace crosspose
