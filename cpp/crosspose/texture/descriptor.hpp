// Code images and their block histograms (Ahonen, Hadid and Pietikainen 2004).
// T is std::uint8_t, float or double. Adding a constant to an image does not change its codes.
#pragma once

#include "crosspose/texture/coder.hpp"

namespace crosspose {

// Only whole windows are coded. Refuses an image smaller than one window.
Size code_size(Size image, int radius);
inline Size code_size(Size image, const Coder& coder) { return code_size(image, coder.radius); }

// `codes` holds code_size() values for each image. Code is unsigned, of 8, 16 or 32 bits, and wide
// enough for coder.bins.
template <class T, class Code>
void encode(Stack<const T> images, const Coder& coder, Code* codes);

// The variance of the points on each whole window's circle (VAR in Ojala et al. 2002).
template <class T>
void local_variances(Stack<const T> images, const Circle& circle, double* variances);

// Block i of n along an axis of m codes starts at floor(i m / n). Each histogram sums to 1, or to 0
// if its block has no weight. `weights` is null or has the images' size; a window counts with the
// weight at its centre. `histograms` holds grid.rows * grid.cols * coder.bins values per image.
template <class T>
void block_histograms(Stack<const T> images, const Coder& coder, Size grid, const float* weights,
                      float* histograms);

}  // namespace crosspose
