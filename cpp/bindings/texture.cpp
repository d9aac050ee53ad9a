#include "crosspose/imaging/filter.hpp"
#include "crosspose/imaging/resample.hpp"
#include "crosspose/texture/descriptor.hpp"
#include "images.hpp"

namespace crosspose::bindings {
namespace {

using Byte = std::uint8_t;

template <class T>
py::array codes(const Coder& coder, const Array<T>& images) {
  const auto stack = as_stack(images);
  const Size size = code_size({stack.rows, stack.cols}, coder);
  const auto of_type = [&](auto code) -> py::array {
    return filled<decltype(code)>({stack.count, size.rows, size.cols},
                                  [&](auto* out) { encode(stack, coder, out); });
  };
  if (coder.bins <= 1 << 8) return of_type(Byte());
  return coder.bins <= 1 << 16 ? of_type(std::uint16_t()) : of_type(std::uint32_t());
}

template <class T>
Array<double> variances(const Array<T>& images, double radius, int points) {
  const auto stack = as_stack(images);
  const Circle circle = circle_of(radius, points);
  const Size size = code_size({stack.rows, stack.cols}, circle.reach);
  return filled<double>({stack.count, size.rows, size.cols},
                        [&](double* out) { local_variances(stack, circle, out); });
}

template <class T>
Array<float> histograms(const Coder& coder, const Array<T>& images, Index rows, Index cols,
                        const std::optional<Array<float>>& weights) {
  const auto stack = as_stack(images);
  require(!weights || weights->size() == images.size(), "weights must have the images' size");
  const float* weight_data = weights ? weights->data() : nullptr;
  return filled<float>({stack.count, rows * cols * coder.bins}, [&](float* out) {
    block_histograms(stack, coder, {rows, cols}, weight_data, out);
  });
}

template <class T>
Array<T> filter(const Array<T>& images, const std::vector<T>& down, const std::vector<T>& across,
                Border border) {
  const auto stack = as_stack(images);
  return filled<T>({stack.count, stack.rows, stack.cols},
                   [&](T* out) { separable_filter(stack, down, across, border, out); });
}

}  // namespace

void bind_texture(py::module_& module) {
  py::class_<Coder>(module, "Coder")
      .def("codes", &codes<Byte>)
      .def("codes", &codes<float>)
      .def("codes", &codes<double>)
      .def("histograms", &histograms<Byte>)
      .def("histograms", &histograms<float>)
      .def("histograms", &histograms<double>);
  py::enum_<Mapping>(module, "Mapping")
      .value("none", Mapping::none)
      .value("uniform", Mapping::uniform)
      .value("rotation", Mapping::rotation)
      .value("rotation_uniform", Mapping::rotation_uniform)
      .value("rotation_class", Mapping::rotation_class);
  module.def("lbp", py::overload_cast<double, Mapping, int>(&lbp));
  module.def("local_variances", &variances<Byte>);
  module.def("local_variances", &variances<float>);
  module.def("local_variances", &variances<double>);
  module.def("lpq", &lpq, ReleaseGil());

  py::enum_<Border>(module, "Border")
      .value("nearest", Border::nearest)
      .value("reflect", Border::reflect);
  module.def("gaussian_kernel", &gaussian_kernel<double>);
  module.def("separable_filter", &filter<float>);
  module.def("separable_filter", &filter<double>);

  module.def("warp", [](const Array<Byte>& array, const Eigen::Matrix<double, 2, 3>& image_from_out,
                        int samples, Index rows, Index cols) {
    const auto image = as_image(array);
    return filled<Byte>({rows, cols, 3}, [&](Byte* out) {
      warp(image, image_from_out, samples, {out, rows, cols, 3});
    });
  });
  module.def(
      "blacken_outside",
      [](Array<Byte> array, const Eigen::Matrix<double, 2, 3>& image_from_crop, Index rows,
         Index cols, double margin) {
        const auto crop = as_image(array);
        blacken_outside({array.mutable_data(), crop.rows, crop.cols, crop.channels},
                        image_from_crop, rows, cols, margin);
      },
      py::arg().noconvert(), py::arg(), py::arg(), py::arg(), py::arg());
  module.def("mirror", [](const Array<Byte>& array) {
    const auto image = as_image(array);
    return filled<Byte>({image.rows, image.cols, 3}, [&](Byte* out) { mirror(image, out); });
  });
  module.def("halve", [](const Array<Byte>& array) {
    const auto image = as_image(array);
    return filled<Byte>({image.rows / 2, image.cols / 2, 3}, [&](Byte* out) { halve(image, out); });
  });
  module.def("grey_levels", [](const Array<Byte>& array, const std::array<float, 3>& weights) {
    const Byte* rgb = array.data();
    const Index count = array.size() / 3;
    return filled<float>({count}, [&](float* out) { grey_levels(rgb, count, weights, out); });
  });
  module.def(
      "map_levels",
      [](const Array<Byte>& levels, const Array<float>& table, Array<float> out) {
        require(table.size() == 256 && out.size() == levels.size(), "the sizes must agree");
        map_levels(levels.data(), levels.size(), table.data(), out.mutable_data());
      },
      py::arg(), py::arg(), py::arg().noconvert());
  module.def("sample", [](const Array<float>& array, const Array<float>& points) {
    const auto image = as_image(array);
    const float* pairs = points.data();
    const Index count = points.size() / 2;
    return filled<float>({count, image.channels},
                         [&](float* out) { sample(image, pairs, count, out); });
  });
}

}  // namespace crosspose::bindings
