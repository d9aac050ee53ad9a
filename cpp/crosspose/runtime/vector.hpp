// The compiler's vector types at the width being compiled. For *_simd.cpp alone.
//
// Those files must not use inline library code (Eigen, <algorithm>, <vector>, <cmath>): the linker
// keeps one copy of each inline function, and may pick an AVX one for the baseline path.
// Everything here has internal linkage for the same reason.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "crosspose/runtime/instruction_set.hpp"

namespace crosspose {
namespace {

constexpr InstructionSet kCompiledFor = InstructionSet::CROSSPOSE_COMPILED_FOR;
constexpr int kVectorBytes = 16 << static_cast<int>(kCompiledFor);

template <class T>
constexpr int kLanes = kVectorBytes / sizeof(T);

template <class T, int Lanes>
struct VectorOf {
  typedef T type __attribute__((vector_size(Lanes * sizeof(T))));
};

template <class T, int Lanes = kLanes<T>>
using Vector = typename VectorOf<T, Lanes>::type;

template <class T, int Lanes = kLanes<T>>
inline Vector<T, Lanes> load(const T* from) {
  Vector<T, Lanes> value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class T, class V>
inline void store(T* to, V value) {
  __builtin_memcpy(to, &value, sizeof value);
}

template <class T, class Lane, int... Index>
inline Vector<T, sizeof...(Index)> from_lanes(Lane lane, std::integer_sequence<int, Index...>) {
  return Vector<T, sizeof...(Index)>{T(lane(Index))...};
}

// The vector of lane(0), lane(1) and so on.
template <class T, int Lanes = kLanes<T>, class Lane>
inline Vector<T, Lanes> from_lanes(Lane lane) {
  return from_lanes<T>(lane, std::make_integer_sequence<int, Lanes>());
}

// Loads as many values as a vector of T holds, and converts them.
template <class T, class From>
inline Vector<T> load_as(const From* from) {
  if constexpr (sizeof(From) == 1 && sizeof(T) > 2) {  // in one step, GCC goes lane by lane
    const auto words = from_lanes<std::int32_t, kLanes<T>>([&](int lane) { return from[lane]; });
    return __builtin_convertvector(words, Vector<T>);
  } else {
    return from_lanes<T>([&](int lane) { return from[lane]; });
  }
}

template <class V>
inline V larger(V a, V b) {
  return a > b ? a : b;
}

template <class V>
inline V smaller(V a, V b) {
  return a < b ? a : b;
}

// Joins halves until one lane is left.
template <class T, int Lanes, class Join>
inline T join_lanes(Vector<T, Lanes> value, Join join) {
  if constexpr (Lanes == 2) {
    return join(value[0], value[1]);
  } else {
    Vector<T, Lanes / 2> halves[2];
    __builtin_memcpy(halves, &value, sizeof value);
    return join_lanes<T, Lanes / 2>(join(halves[0], halves[1]), join);
  }
}

template <class T, int Lanes = kLanes<T>>
inline T sum_lanes(Vector<T, Lanes> value) {
  return join_lanes<T, Lanes>(value, [](auto a, auto b) { return a + b; });
}

template <class T, int Lanes = kLanes<T>>
inline T largest_lane(Vector<T, Lanes> value) {
  return join_lanes<T, Lanes>(value, [](auto a, auto b) { return larger(a, b); });
}

}  // namespace
}  // namespace crosspose
