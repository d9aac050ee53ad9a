#include "crosspose/matching/patches.hpp"
#include "crosspose/matching/search.hpp"
#include "images.hpp"

namespace crosspose::bindings {
namespace {

// pybind11 would copy rows that are part of longer ones. Others are copied into `rows`.
RowsView<std::int8_t> byte_rows(py::array_t<std::int8_t>& rows) {
  require(rows.ndim() == 2, "gallery rows must be packed faces");
  if (rows.strides(1) != 1 || rows.strides(0) < rows.shape(1)) rows = Array<std::int8_t>(rows);
  const Eigen::OuterStride<> stride(std::max(rows.strides(0), rows.shape(1)));
  return Rows<std::int8_t>::Map(rows.data(), rows.shape(0), rows.shape(1), stride);
}

}  // namespace

void bind_matching(py::module_& module) {
  py::enum_<Metric>(module, "Metric")
      .value("chi2", Metric::chi2)
      .value("cosine", Metric::cosine)
      .value("euclidean", Metric::euclidean);
  module.def("distances", &distances<float>, ReleaseGil());
  module.def("distances", &distances<double>, ReleaseGil());
  module.def("keep_nearest", &keep_nearest<float>, ReleaseGil());
  module.def("keep_nearest", &keep_nearest<double>, ReleaseGil());

  py::class_<PatchMatcher>(module, "PatchMatcher")
      .def(py::init([](Index rows, Index cols, Index channels, int stride, int step, int reach_x,
                       int reach_y) {
        return PatchMatcher({rows, cols}, channels, {stride, step, reach_x, reach_y});
      }))
      .def_property_readonly("packed_size", &PatchMatcher::packed_size)
      .def("pack", [](const PatchMatcher& matcher,
                      const Array<float>& face) { return matcher.pack(as_image(face)); })
      .def("scores", [](const PatchMatcher& matcher, const Array<float>& probe,
                        py::array_t<std::int8_t> rows, RowsView<float> weights) {
        const auto gallery = byte_rows(rows);
        const auto image = as_image(probe);
        const WithoutGil released;
        return matcher.scores(image, gallery, weights);
      });
}

}  // namespace crosspose::bindings
