// A local texture operator: one byte for each whole window of an image.
#pragma once

#include <array>
#include <functional>
#include <variant>

#include "crosspose/texture/codes_simd.hpp"

namespace crosspose {

template <class Value>
using Encoder = std::function<void(const Strip<Value>&)>;

struct Coder {
  int radius;                            // a window is 2 * radius + 1 pixels wide
  int bins;                              // codes are below this
  std::array<std::uint8_t, 256> labels;  // the code for each pattern of an encoder's bits
  Encoder<double> for_reals;
  std::variant<Encoder<double>, Encoder<float>, Encoder<std::int16_t>> for_bytes = for_reals;
};

// Local binary patterns (Ojala, Pietikainen and Maenpaa 2002) of 8 interpolated neighbours, east
// first, anticlockwise. A bit is set where the neighbour is at least the centre. `uniform` numbers
// the 58 codes with at most two circular bit changes in ascending order, and makes the rest 58.
Coder lbp(int radius, bool uniform);

// Local phase quantisation (Ojansivu and Heikkila 2008): the signs of four Fourier coefficients of
// an odd window, optionally decorrelated for a pixel correlation of 0.9. A zero gives the bit 0.
Coder lpq(int window, bool decorrelate);

}  // namespace crosspose
