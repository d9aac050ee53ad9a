#include "bindings.hpp"
#include "crosspose/scoring/scan.hpp"

namespace crosspose::bindings {

void bind_scoring(py::module_& module) {
  module.def("inner_products", &inner_products, ReleaseGil());
  module.def("quantize", &quantize, ReleaseGil());
  module.def("code_products", &code_products, ReleaseGil());
  module.def("best_per_person", &best_per_person, ReleaseGil());
}

}  // namespace crosspose::bindings
