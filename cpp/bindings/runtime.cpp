#include <pthread.h>

#include <atomic>

#include "bindings.hpp"
#include "crosspose/runtime/instruction_set.hpp"
#include "crosspose/runtime/parallel.hpp"

namespace crosspose::bindings {
namespace {

std::atomic<unsigned long> main_thread;

// Python handles signals on its main thread alone, so no other has reason to wait for the GIL.
void handle_signals() {
  if (PyThread_get_thread_ident() != main_thread) return;
  py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

}  // namespace

void bind_runtime(py::module_& module) {
  main_thread =
      py::module_::import("threading").attr("main_thread")().attr("ident").cast<unsigned long>();
  pthread_atfork(nullptr, nullptr, [] { main_thread = PyThread_get_thread_ident(); });
  set_interrupt_check(handle_signals);

  module.def("instruction_set", [] { return name_of(instruction_set()); });
  module.def("thread_count", &thread_count);
  module.def("set_thread_count", &set_thread_count);
  module.def("keep_to_this_thread", &keep_to_this_thread);
}

}  // namespace crosspose::bindings
