#include "crosspose/linalg/scatter.hpp"

#include "crosspose/linalg/passes_simd.hpp"
#include "crosspose/linalg/products.hpp"
#include "crosspose/runtime/parallel.hpp"
#include "crosspose/runtime/scratch.hpp"

namespace crosspose::linalg {
namespace {

// Narrow samples are multiplied where they lie, which BLAS would first repack. A PLS fit of
// 20,000 x 200 to 200 takes 67 ms that way, and 74 by BLAS (AMD EPYC, AVX2, OpenBLAS 0.3.30).
constexpr Index kNarrow = 512, kNarrowBatch = 96;
// The parts do not depend on the thread count, so neither does their sum.
constexpr Index kPartSamples = 4096, kMostParts = 8;

Scatter narrow_scatter(const BatchReader& read, Index samples, Index leading, Index trailing) {
  constexpr Index kPadding = PassKernels<InstructionSet::baseline>::kPadding;
  // An odd number of cache lines, so that a feature's values fall in different sets.
  const Index width = round_up(leading + trailing, kPadding) | kPadding;
  const Index parts = std::clamp<Index>(samples / kPartSamples, 1, kMostParts);
  std::vector<Matrix> sums(parts);
  parallel_for(parts, 0.03 * double(samples / parts * width * width), [&](Index part) {
    sums[part].setZero(width, round_up(leading, kPadding));
    const Scratch<double> storage(width * kNarrowBatch);
    Eigen::Map<Matrix> buffer(storage.data(), width, kNarrowBatch);
    buffer.setZero();
    const Index end = samples * (part + 1) / parts;
    for (Index first = samples * part / parts; first < end; first += kNarrowBatch) {
      const Index count = std::min(kNarrowBatch, end - first);
      read(first, buffer.topLeftCorner(leading + trailing, count));
      dispatch<PassKernels>([&](auto simd) {
        simd.add_column_products(buffer.data(), count, leading + trailing, width, leading,
                                 sums[part].data());
      });
      stop_if_interrupted();
    }
  });
  for (Index part = 1; part < parts; ++part) sums[0] += sums[part];
  return {sums[0].topLeftCorner(leading, leading).triangularView<Eigen::Lower>(),
          sums[0].block(leading, 0, trailing, leading).transpose()};
}

}  // namespace

Scatter scatter_of(const BatchReader& read, Index samples, Index leading, Index trailing) {
  if (leading + trailing <= kNarrow) return narrow_scatter(read, samples, leading, trailing);
  Scatter sums{Matrix::Zero(leading, leading), Matrix::Zero(leading, trailing)};
  Matrix buffer(leading + trailing, std::min(kBatchSamples, samples));
  for (Index first = 0; first < samples; first += kBatchSamples) {
    auto batch = buffer.leftCols(std::min(kBatchSamples, samples - first));
    read(first, batch);
    add_row_gram(sums.gram, batch.topRows(leading));
    add_outer(sums.cross, 1, batch.topRows(leading), batch.bottomRows(trailing));
  }
  return sums;
}

BatchReader stacked_reader(const std::vector<CentredTable>& tables) {
  return [&tables](Index first, Eigen::Ref<Matrix> batch) {
    Index row = 0;
    for (const CentredTable& table : tables) {
      table.copy_samples(first, batch.middleRows(row, table.feature_count()));
      row += table.feature_count();
    }
  };
}

}  // namespace crosspose::linalg
