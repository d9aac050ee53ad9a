#include "bindings.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace crosspose::bindings;
  bind_illumination(module);
  bind_matching(module);
  bind_morphable(module);
  bind_networks(module);
  bind_photometric(module);
  bind_features(module);
  bind_scoring(module);
  bind_runtime(module);
  bind_subspace(module);
  bind_texture(module);
}
