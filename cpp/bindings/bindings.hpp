// What the binding files share. They convert arguments and release the GIL, nothing else.
#pragma once

#include <pybind11/eigen.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <unistd.h>

namespace crosspose::bindings {

namespace py = pybind11;

// In place of py::gil_scoped_release, which aborts the process if a daemon thread comes back from
// a kernel while Python exits: Python then unwinds the thread, and a destructor must not throw.
class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  ~WithoutGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      for (;;) pause();  // until the process ends, as Python itself does from 3.14
    }
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

using ReleaseGil = py::call_guard<WithoutGil>;

template <class T>
using Array = py::array_t<T, py::array::c_style>;

void bind_illumination(py::module_& module);
void bind_matching(py::module_& module);
void bind_morphable(py::module_& module);
void bind_networks(py::module_& module);
void bind_photometric(py::module_& module);
void bind_features(py::module_& module);
void bind_scoring(py::module_& module);
void bind_runtime(py::module_& module);
void bind_subspace(py::module_& module);
void bind_texture(py::module_& module);

}  // namespace crosspose::bindings
