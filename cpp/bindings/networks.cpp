#include "crosspose/networks/mobilenet.hpp"
#include "crosspose/networks/pyramid_net.hpp"
#include "images.hpp"

namespace crosspose::bindings {
namespace {

py::tuple run(const MobileNet& network, const Array<std::uint8_t>& image, Index mapped) {
  const auto [side, channels] = network.map_shape(mapped);
  const auto pixels = as_image(image);
  Array<float> map({side, side, channels});
  float* map_data = map.mutable_data();
  const auto fill = [&](float* vector) { network.run(pixels, vector, mapped, map_data); };
  return py::make_tuple(filled<float>({network.vector_length()}, fill), map);
}

}  // namespace

void bind_networks(py::module_& module) {
  module.def("pack_pointwise", &pack_pointwise, ReleaseGil());
  py::class_<MobileNet>(module, "MobileNet")
      .def(py::init<Index, FloatTable>())
      .def("add_block", &MobileNet::add_block)
      .def("run", &run);
  py::class_<PyramidNet>(module, "PyramidNet")
      .def(py::init<FloatTable>())
      .def("add_unit", &PyramidNet::add_unit)
      .def("run", [](const PyramidNet& network, const Array<std::uint8_t>& image,
                     const Eigen::ArrayXf& levels) {
        const auto pixels = as_image(image);
        const WithoutGil released;
        return network.run(pixels, levels);
      });
}

}  // namespace crosspose::bindings
