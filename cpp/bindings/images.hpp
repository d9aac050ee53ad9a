// NumPy arrays as the core's image views.
#pragma once

#include "bindings.hpp"
#include "crosspose/imaging/image.hpp"
#include "crosspose/runtime/checks.hpp"

namespace crosspose::bindings {

template <class T>
Image<const T> as_image(const Array<T>& array) {
  require(array.ndim() == 3, "an image must have the axes (rows, columns, channels)");
  return {array.data(), array.shape(0), array.shape(1), array.shape(2)};
}

template <class T>
Stack<const T> as_stack(const Array<T>& array) {
  require(array.ndim() == 3, "a stack must have the axes (images, rows, columns)");
  return {array.data(), array.shape(0), array.shape(1), array.shape(2)};
}

// A new array, which fill(data) writes while the GIL is released.
template <class T, class Fill>
Array<T> filled(std::vector<py::ssize_t> shape, Fill fill) {
  Array<T> array(shape);
  T* data = array.mutable_data();
  {
    const WithoutGil released;
    fill(data);
  }
  return array;
}

}  // namespace crosspose::bindings
