#include "crosspose/matching/patches.hpp"

#include <algorithm>
#include <cstring>

#include "crosspose/matching/patches_simd.hpp"
#include "crosspose/runtime/checks.hpp"
#include "crosspose/runtime/parallel.hpp"

namespace crosspose {
namespace {

// To the nearest whole number, for values above -128.
int rounded(double value) { return int(value + 128.5) - 128; }

}  // namespace

PatchMatcher::PatchMatcher(Size size, Index channels, PatchOptions options)
    : size_(size), channels_(channels), quads_(divide_up(channels, kQuad)), options_(options) {
  const auto [stride, step, reach_x, reach_y] = options;
  require(step >= 1 && stride >= step && stride % step == 0, "step must divide stride");
  require(reach_x >= 0 && reach_x <= stride && reach_y >= 0 && reach_y <= stride,
          "a shift must not exceed the stride");
  require(size.rows / 2 >= stride && size.cols / 2 >= stride && channels >= 1,
          "a face must hold at least one patch");
  require(double(size.rows) * size.cols * channels <= 1 << 24 && stride <= 32 && channels <= 64,
          "a face must have at most 2^24 values and 64 channels, and a stride of at most 32");
  cells_ = {size.rows / stride, size.cols / stride};
  padded_ = {cells_.rows + 2, cells_.cols + 2};
  run_ = round_up(cells_.rows * padded_.cols, kCellMultiple);
  plane_count_ = stride / step * (stride / step) * quads_;
  for (int y = 0; y < stride; y += step) {
    for (int x = 0; x < stride; x += step) {
      for (Index q = 0; q < quads_; ++q) {
        for (int dy = -reach_y; dy <= reach_y; ++dy) {
          for (int dx = -reach_x / step * step; dx <= reach_x; dx += step) {
            offsets_.push_back(position(x + dx, y + dy, q));
          }
        }
      }
    }
  }
  shift_count_ = offsets_.size() / plane_count_;
}

// The last plane's run reaches past its padding.
Index PatchMatcher::samples_size() const {
  const Index planes = options_.stride * (options_.stride / options_.step) * quads_;
  return (planes * padded_.rows * padded_.cols + 2 * kCellMultiple) * kQuad;
}

Index PatchMatcher::packed_size() const {
  return samples_size() + shift_count_ * run_ + sizeof(float);
}

Index PatchMatcher::position(Index x, Index y, Index quad) const {
  const int stride = options_.stride, step = options_.step;
  const Index plane =
      ((y + stride) % stride * (stride / step) + (x + stride) % stride / step) * quads_ + quad;
  const Index row = plane * padded_.rows + (y + stride) / stride;
  return (row * padded_.cols + (x + stride) / stride) * kQuad;
}

double PatchMatcher::gain(Image<const float> field, int limit, const char* name) const {
  require(field.rows == size_.rows && field.cols == size_.cols && field.channels == channels_,
          "a face must have the matcher's size");
  const auto range = finite_range(field.data, field.rows * field.cols * channels_, name);
  const double largest = std::max(range.high, -range.low);
  return largest > 0 ? limit / largest : 0;
}

Eigen::ArrayXf PatchMatcher::patch_lengths(const Eigen::ArrayXf& cell_energy) const {
  Eigen::ArrayXf squares = Eigen::ArrayXf::Zero(run_);
  const auto [rows, cols] = patches();
  for (Index row = 0; row < rows; ++row) {
    const Index cell = row * padded_.cols;
    for (const Index corner : {cell, cell + 1, cell + padded_.cols, cell + padded_.cols + 1}) {
      squares.segment(cell, cols) += cell_energy.segment(corner, cols);
    }
  }
  return squares.sqrt();
}

Eigen::VectorX<std::int8_t> PatchMatcher::pack(Image<const float> face) const {
  const double scale = gain(face, kZero - 1, "face");
  Eigen::VectorX<std::int8_t> packed = Eigen::VectorX<std::int8_t>::Constant(packed_size(), kZero);
  Eigen::ArrayXf energy = Eigen::ArrayXf::Zero(samples_size() / kQuad);
  for (Index y = 0; y < face.rows; ++y) {
    for (Index x = 0; x < options_.stride; x += options_.step) {
      for (Index q = 0; q < quads_; ++q) {
        const Index first = position(x, y, q), count = std::min(kQuad, channels_ - q * kQuad);
        std::int8_t* out = &packed[first];
        float* squares = &energy[first / kQuad];
        for (Index col = x, jump = options_.stride; col < face.cols; col += jump, out += kQuad) {
          const float* quad = face.data + (y * face.cols + col) * channels_ + q * kQuad;
          int sum = 0;
          for (Index c = 0; c < count; ++c) {
            const int value = rounded(scale * quad[c]);
            out[c] = kZero + value, sum += value * value;
          }
          *squares++ = sum;
        }
      }
    }
  }

  Eigen::ArrayXXf lengths(run_, shift_count_);
  for (Index shift = 0; shift < shift_count_; ++shift) {
    Eigen::ArrayXf cell_energy = Eigen::ArrayXf::Zero(run_);
    for (Index plane = 0; plane < plane_count_; ++plane) {
      cell_energy += energy.segment(offsets_[plane * shift_count_ + shift] / kQuad, run_);
    }
    lengths.col(shift) = patch_lengths(cell_energy);
  }
  // A byte b stands for b + 1 units.
  const float unit = std::max(lengths.maxCoeff(), 1.f) / 256;
  auto* bytes = reinterpret_cast<std::uint8_t*>(packed.data() + samples_size());
  const Eigen::ArrayXXi units = (lengths / unit - 0.5f).max(0.f).cast<int>();
  std::copy_n(units.data(), units.size(), bytes);
  std::memcpy(bytes + lengths.size(), &unit, sizeof unit);
  return packed;
}

Eigen::ArrayXXf PatchMatcher::probe_cells(Image<const float> probe, double scale) const {
  const int stride = options_.stride, step = options_.step;
  Eigen::ArrayXXf cells = Eigen::ArrayXXf::Zero(plane_count_ * kQuad, run_);
  for (Index row = 0; row < cells_.rows; ++row) {
    for (Index col = 0; col < cells_.cols; ++col) {
      float* out = &cells(0, row * padded_.cols + col);
      for (Index y = row * stride; y < (row + 1) * stride; y += step) {
        for (Index x = col * stride; x < (col + 1) * stride; x += step, out += quads_ * kQuad) {
          const float* pixel = probe.data + (y * probe.cols + x) * channels_;
          for (Index c = 0; c < channels_; ++c) out[c] = scale * pixel[c];
        }
      }
    }
  }
  return cells;
}

Eigen::ArrayXf PatchMatcher::shares_over_lengths(RowsView<float> weights,
                                                 const Eigen::ArrayXf& lengths) const {
  const Size grid = patches();
  require(weights.rows() == grid.rows && weights.cols() == grid.cols,
          "weights must have one entry per patch");
  require(weights.allFinite() && weights.minCoeff() >= 0, "weights must not be negative");
  const double total = weights.cast<double>().sum();
  Eigen::ArrayXf shares = Eigen::ArrayXf::Zero(run_);
  for (Index cell = 0; cell < run_ && total > 0; ++cell) {
    if (lengths[cell] == 0) continue;
    shares[cell] = weights(cell / padded_.cols, cell % padded_.cols) / total / lengths[cell];
  }
  return shares;
}

Eigen::VectorXf PatchMatcher::scores(Image<const float> probe, RowsView<std::int8_t> gallery,
                                     RowsView<float> weights) const {
  const Eigen::ArrayXXf cells = probe_cells(probe, gain(probe, 1, "probe"));
  require(gallery.cols() == packed_size(), "gallery rows must be packed faces");

  // Each cell gets the finest unit at which no sum of a pair of channels over a group of planes
  // can pass 16 bits, whatever the face.
  const Index groups = divide_up(plane_count_, kPlaneGroup);
  const float room = 32767 / (kZero - 1) - std::min(plane_count_, kPlaneGroup);  // rounding
  const Scratch<std::int8_t> planes(plane_count_ * run_ * kQuad);
  Eigen::Array<std::int16_t, Eigen::Dynamic, Eigen::Dynamic> bias(2 * run_, groups);
  Eigen::ArrayXf units(run_), energy(run_);
  for (Index cell = 0; cell < run_; ++cell) {
    const auto quads = Eigen::Array4Xf::Map(&cells(0, cell), kQuad, plane_count_);
    float unit = 1e-12f;
    for (Index first = 0; first < plane_count_; first += kPlaneGroup) {
      const auto sizes = quads.middleCols(first, std::min(kPlaneGroup, plane_count_ - first)).abs();
      const Eigen::Array4f sums = sizes.rowwise().sum();
      unit = std::max(
          {unit, sizes.maxCoeff() / 127, (sums[0] + sums[1]) / room, (sums[2] + sums[3]) / room});
    }
    float squares = 0;
    for (Index group = 0, plane = 0; group < groups; ++group) {
      Eigen::Array4i sums = Eigen::Array4i::Zero();
      for (; plane < std::min((group + 1) * kPlaneGroup, plane_count_); ++plane) {
        const Eigen::Array4i quad = (quads.col(plane) / unit + 128.5f).cast<int>() - 128;
        std::copy_n(quad.data(), kQuad, planes.data() + (plane * run_ + cell) * kQuad);
        sums += quad, squares += quad.cast<float>().square().sum();
      }
      bias(2 * cell, group) = std::int16_t(-kZero * (sums[0] + sums[1]));
      bias(2 * cell + 1, group) = std::int16_t(-kZero * (sums[2] + sums[3]));
    }
    units[cell] = unit, energy[cell] = squares * unit * unit;
  }
  const Eigen::ArrayXf factors = shares_over_lengths(weights, patch_lengths(energy));

  const PatchProbe layout{planes.data(), offsets_.data(), bias.data(), units.data(), factors.data(),
                          plane_count_,  shift_count_,    run_,        padded_.cols};
  const auto score = dispatch<PatchKernels>([](auto simd) { return &simd.score; });
  Eigen::VectorXf out(gallery.rows());
  parallel_ranges(gallery.rows(), 0.025 * offsets_.size() * run_, [&](Index first, Index last) {
    Eigen::ArrayXf scratch = Eigen::ArrayXf::Zero((shift_count_ + 1) * run_ + padded_.cols + 1);
    for (Index i = first; i < last; ++i) {
      const auto* face = reinterpret_cast<const std::uint8_t*>(gallery.row(i).data());
      const auto* next = i + 1 < gallery.rows() ? face + gallery.outerStride() : face;
      float unit;
      std::memcpy(&unit, face + packed_size() - sizeof unit, sizeof unit);
      out[i] = score(layout, face, face + samples_size(), next, scratch.data()) / unit;
      require(std::isfinite(out[i]), "gallery rows must be packed faces");
    }
  });
  return out;
}

}  // namespace crosspose
