#include <array>
#include <bitset>

#include "crosspose/runtime/checks.hpp"
#include "crosspose/texture/coder.hpp"

namespace crosspose {
namespace {

constexpr int kUniformCodes = 58;

std::array<std::uint8_t, 256> labels_of(bool uniform) {
  std::array<std::uint8_t, 256> table;
  int next = 0;
  for (int code = 0; code < 256; ++code) {
    const std::bitset<8> changes = code ^ (code << 1 | code >> 7);
    table[code] = !uniform || changes.count() <= 2 ? next++ : kUniformCodes;
  }
  return table;
}

}  // namespace

Coder lbp(int radius, bool uniform) {
  require(radius >= 1, "radius must be at least 1");
  const auto encode = [=](const auto& strip) {
    dispatch<CodeKernels>([&](auto simd) { simd.lbp(strip, radius); });
  };
  Coder coder{radius, uniform ? kUniformCodes + 1 : 256, labels_of(uniform), encode};
  if (radius <= kNarrowLbpRadius) coder.for_bytes.emplace<Encoder<std::int16_t>>(encode);
  return coder;
}

}  // namespace crosspose
