#include "crosspose/matching/signs.hpp"

#include <algorithm>

#include "crosspose/matching/patches_simd.hpp"
#include "crosspose/matching/signs_simd.hpp"
#include "crosspose/runtime/checks.hpp"
#include "crosspose/runtime/parallel.hpp"

namespace crosspose {
namespace {

constexpr int kMiddle = 5;      // of a table's values, 25 of which must add up within a byte
constexpr float kSpread = 2.4;  // their standard deviation in a typical patch
using Table = Eigen::Array<float, kTableBytes, 1>;

Table products_with_signs(const float* pixel) {
  static const Eigen::Array<float, kTableBytes, kQuad> signs = signs.NullaryExpr(
      [](Index pattern, Index channel) { return pattern >> channel & 1 ? 1.f : -1.f; });
  return signs.col(0) * pixel[0] + signs.col(1) * pixel[1] + signs.col(2) * pixel[2] +
         signs.col(3) * pixel[3];
}

}  // namespace

SignMatcher::SignMatcher(const PatchMatcher& full)
    : full_(full), cells_(full.cells_), side_(full.options_.stride / full.options_.step) {
  require(full.channels_ == kQuad && side_ <= 5 && code_size() >= 16,
          "a code needs four channels, 32 used pixels, and a stride of at most five steps");
}

// Two neighbouring cells share their bytes.
Eigen::VectorX<std::int8_t> SignMatcher::code(
    Eigen::Ref<const Eigen::VectorX<std::int8_t>> packed) const {
  require(packed.size() == full_.packed_size(), "a code is made from a packed face");
  Eigen::VectorX<std::int8_t> code = Eigen::VectorX<std::int8_t>::Zero(code_size());
  const int step = full_.options_.step;
  for (Index pixel = 0; pixel < side_ * side_; ++pixel) {
    const std::int8_t* plane =
        packed.data() + full_.position(pixel % side_ * step, pixel / side_ * step, 0);
    for (Index row = 0, cell = 0; row < cells_.rows; ++row) {
      for (Index col = 0; col < cells_.cols; ++col, ++cell) {
        const std::int8_t* quad = plane + (row * full_.padded_.cols + col) * kQuad;
        int signs = 0;
        for (int c = 0; c < kQuad; ++c) signs |= (quad[c] >= PatchMatcher::kZero) << c;
        code[cell / 2 * side_ * side_ + pixel] |= std::int8_t(signs << cell % 2 * 4);
      }
    }
  }
  return code;
}

Eigen::VectorXf SignMatcher::scores(Image<const float> probe, RowsView<float> weights,
                                    const std::vector<std::pair<int, int>>& shifts,
                                    RowsView<std::int8_t> codes,
                                    Eigen::Ref<const Eigen::VectorX<Index>> chosen) const {
  const int stride = full_.options_.stride, step = full_.options_.step;
  require(codes.cols() == code_size(), "codes must be rows of the matcher's code size");
  require((chosen.array() >= 0 && chosen.array() < codes.rows()).all(), "no such row of codes");
  require(!shifts.empty(), "there must be a shift");
  const double gain = full_.gain(probe, 1, "probe");
  const Eigen::ArrayXf energy = full_.probe_cells(probe, gain).square().colwise().sum();
  const Eigen::ArrayXf lengths = full_.patch_lengths(energy);
  const Eigen::ArrayXf shares = full_.shares_over_lengths(weights, lengths);
  const Index patch_pixels = 4 * side_ * side_;
  const double typical = (shares * lengths.square()).sum() / std::sqrt(patch_pixels);
  if (!(typical > 0 && kSpread / typical * gain < 1e30))
    return Eigen::VectorXf::Zero(chosen.size());
  const float levels = kSpread / typical;

  // A table for every row and used column, within a margin of one cell.
  const Index cols = (cells_.cols + 2) * side_, rows = (cells_.rows + 2) * stride;
  const Index row_bytes = cols * kTableBytes;
  std::vector<std::uint8_t> tables(rows * row_bytes, kMiddle);
  std::uint8_t* const origin = &tables[stride * row_bytes + side_ * kTableBytes];
  for (Index y = 0; y < cells_.rows * stride; ++y) {
    for (Index x = 0; x < cells_.cols * side_; ++x) {
      const Table products = products_with_signs(probe.data + (y * probe.cols + x * step) * kQuad);
      const Eigen::Array<int, kTableBytes, 1> table =
          (float(levels * gain) * products + (kMiddle + 0.5f))
              .max(0.f)
              .min(2.f * kMiddle)
              .cast<int>();
      std::copy_n(table.data(), kTableBytes, origin + y * row_bytes + x * kTableBytes);
    }
  }
  std::vector<std::int32_t> offsets;
  for (const auto& [x, y] : shifts) {
    require(x % step == 0 && std::max(x, y) <= stride && std::min(x, y) >= -stride,
            "a shift must be whole steps across, and not exceed the stride");
    offsets.push_back(-y * row_bytes - x / step * kTableBytes);
  }
  offsets.resize(round_up(offsets.size(), kSignShifts), offsets[0]);

  const Size grid = full_.patches();
  const Rows<float> factors =
      Rows<float>::Map(shares.data(), grid.rows, full_.padded_.cols).leftCols(grid.cols) *
      (4 / (levels * std::sqrt(float(kQuad * patch_pixels))));
  Rows<bool> needed = Rows<bool>::Zero(cells_.rows, cells_.cols);
  for (Index patch = 0; patch < factors.size(); ++patch) {
    if (factors(patch) > 0) needed.block<2, 2>(patch / grid.cols, patch % grid.cols).setOnes();
  }
  const float middle = factors.sum() * kMiddle * side_ * side_;
  const SignProbe layout{
      origin,           offsets.data(), needed.data(), factors.data(), Index(offsets.size()),
      step * row_bytes, side_,          cells_.rows,   cells_.cols,    code_size()};
  const auto score = dispatch<SignKernels>([](auto simd) { return &simd.score; });
  const Index count = chosen.size(), batches = divide_up(count, kSignBatch);
  Eigen::VectorXf out(batches * kSignBatch);
  parallel_ranges(batches, 1.0 * code_size() * offsets.size(), [&](Index first, Index last) {
    const Scratch<std::uint8_t> scratch(kSignBatch *
                                        (code_size() + 2 * cells_.cols * offsets.size()));
    for (Index start = first * kSignBatch; start < last * kSignBatch; start += kSignBatch) {
      const std::uint8_t* batch[2 * kSignBatch];
      for (Index i = 0; i < 2 * kSignBatch; ++i) {
        const Index row = chosen[std::min(start + i, count - 1)];
        batch[i] = reinterpret_cast<const std::uint8_t*>(codes.row(row).data());
      }
      score(layout, batch, scratch.data(), &out[start]);
    }
  });
  return out.head(count).array() - middle;
}

}  // namespace crosspose
