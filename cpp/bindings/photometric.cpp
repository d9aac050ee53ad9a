#include "crosspose/morphable/photometric_fit.hpp"
#include "images.hpp"

namespace crosspose::bindings {

void bind_photometric(py::module_& module) {
  using Eigen::ArrayXf, Eigen::VectorXd;
  py::class_<AlbedoSamples>(module, "AlbedoSamples")
      .def(py::init<PointModel, Rows<float>, ArrayXf>());
  py::class_<Anchors>(module, "Anchors").def(py::init<PointModel, Rows<float>>());
  py::class_<FitLevel>(module, "FitLevel")
      .def(py::init<AlbedoSamples, Eigen::VectorXi, Rows<float>, ArrayXf, int, int>());
  py::class_<FitModel>(module, "FitModel")
      .def(py::init<Rows<float>, Triangles, Eigen::VectorXi, std::vector<FitLevel>>());
  py::class_<PhotometricPriors>(module, "PhotometricPriors")
      .def(py::init<double, double, double, double, double>());
  py::class_<FitState>(module, "FitState")
      .def(py::init<Camera, VectorXd, VectorXd, double, double>())
      .def_readonly("camera", &FitState::camera)
      .def_readonly("shape", &FitState::shape)
      .def_readonly("albedo", &FitState::albedo)
      .def_readonly("gain", &FitState::gain)
      .def_readonly("bias", &FitState::bias);

  module.def("photometric_system",
             [](const Array<float>& image, const AlbedoSamples& samples, const ArrayXf& weights,
                const Anchors& landmarks, const FitState& state) {
               PhotometricCost cost(as_image(image), samples, weights, landmarks, state);
               cost.linearize(state);
               return cost.problem.system();
             });
  module.def("fit_photometric",
             [](const FitModel& model, const Array<float>& images, const Array<float>& colours,
                const Eigen::Matrix<double, 2, 3>& source_from_view, const Anchors& landmarks,
                const PhotometricPriors& priors, const FitState& start) {
               const HeadView view{as_stack(images), as_image(colours), source_from_view};
               const WithoutGil released;
               const auto [state, cost, iterations, converged] =
                   fit_photometric(model, view, landmarks, priors, start);
               return std::tuple(state, cost, iterations, converged);
             });
}

}  // namespace crosspose::bindings
