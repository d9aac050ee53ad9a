// A local texture operator: one code for each whole window of an image.
#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "crosspose/texture/circle_simd.hpp"

namespace crosspose {

template <class Value>
using Encoder = std::function<void(const Strip<Value>&)>;

struct Coder {
  int radius;                         // a window is 2 * radius + 1 pixels wide
  int bins;                           // codes are below this
  std::vector<std::uint16_t> labels;  // the code for each pattern; empty if patterns are codes
  Encoder<double> for_reals;
  std::variant<Encoder<double>, Encoder<float>, Encoder<std::int16_t>> for_bytes = for_reals;
};

// Bilinearly interpolated neighbours, east first, anticlockwise.
Circle circle_of(double radius, int points);

// Local binary patterns (Ojala, Pietikainen and Maenpaa 2002) on that circle. A bit is set where
// the neighbour is at least the centre.
Coder lbp(double radius, Mapping mapping, int points = 8);

inline Coder lbp(int radius, bool uniform) {
  return lbp(radius, uniform ? Mapping::uniform : Mapping::none);
}

// Local phase quantisation (Ojansivu and Heikkila 2008): the signs of four Fourier coefficients of
// an odd window, optionally decorrelated for a pixel correlation of 0.9. A zero gives the bit 0.
Coder lpq(int window, bool decorrelate);

}  // namespace crosspose
