#include "crosspose/features/edge_field.hpp"
#include "images.hpp"

namespace crosspose::bindings {

void bind_features(py::module_& module) {
  module.def("fill_hidden", &fill_hidden, ReleaseGil());
  module.def("band_contrast", &band_contrast);
  module.def("edge_field", [](GridView grey, const std::vector<std::array<double, 4>>& rows) {
    std::vector<EdgeScale> scales;
    for (const auto& [fine, coarse, reach, floor] : rows) {
      scales.push_back({fine, coarse, reach, floor});
    }
    return filled<float>({grey.rows(), grey.cols(), Index(2 * scales.size())},
                         [&](float* out) { edge_field(grey, scales, out); });
  });
  module.def("nuisance_projection",
             [](const Array<float>& array, const Array<float>& values, Index rows, Index cols,
                float share, GridView mirror_share, GridView gain) {
               const auto field = as_image(array);
               const NuisancePatterns patterns{as_stack(values), {rows, cols}, share};
               Grid amounts;
               auto rest = filled<float>({field.rows, field.cols, field.channels}, [&](float* out) {
                 amounts = nuisance_projection(field, patterns, mirror_share, gain, out);
               });
               return std::pair(std::move(rest), std::move(amounts));
             });
}

}  // namespace crosspose::bindings
