// The cross-products of tall tables, which are read in batches and never copied whole.
#pragma once

#include <functional>

#include "crosspose/linalg/table.hpp"

namespace crosspose::linalg {

constexpr Index kBatchSamples = 256;  // few enough to stay in cache

// Sums over the samples of x x' (the lower triangle alone) and of x y', where x is a sample's
// leading rows and y the rest.
struct Scatter {
  Matrix gram, cross;
};
// `read` fills a batch with the samples from `first` on. It may run on several threads at once.
using BatchReader = std::function<void(Index first, Eigen::Ref<Matrix> batch)>;
Scatter scatter_of(const BatchReader& read, Index samples, Index leading, Index trailing);
// Reads the tables' samples one above the other. The tables must outlive it.
BatchReader stacked_reader(const std::vector<CentredTable>& tables);

}  // namespace crosspose::linalg
