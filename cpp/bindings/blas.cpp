// The BLAS and LAPACK symbols that the core names, forwarded to the library that SciPy ships. So
// the extension links none, and SciPy is imported only when the first of them is called.
//
// Every argument of these routines is a pointer. linalg/fortran.hpp, which declares them with
// their real types, must stay out of this file.
#include <pybind11/pybind11.h>

#include <atomic>
#include <cstring>

#include "crosspose/runtime/parallel.hpp"

namespace {

namespace py = pybind11;

void* look_up(const char* module, const char* routine) {
  py::gil_scoped_acquire gil;
  const py::capsule capsule = py::module_::import(module).attr("__pyx_capi__")[routine];
  if (std::strstr(capsule.name(), "int64")) {  // the name is the C signature
    throw py::import_error("crosspose needs a SciPy whose Cython BLAS takes 32-bit integers");
  }
  return capsule.get_pointer();
}

// No lock guards the look-up: held while waiting for the GIL, it could deadlock.
template <class... Pointers>
void call(std::atomic<void*>& address, const char* module, const char* routine,
          Pointers... arguments) {
  crosspose::stop_if_interrupted();
  if (!address) address = look_up(module, routine);
  reinterpret_cast<void (*)(Pointers...)>(address.load())(arguments...);
}

}  // namespace

// clang-format off
#define LIST5(T) T a, T b, T c, T d, T e
#define LIST8(T) LIST5(T), T f, T g, T h
#define LIST9(T) LIST8(T), T i
#define LIST10(T) LIST9(T), T j
#define LIST11(T) LIST10(T), T k
#define LIST13(T) LIST11(T), T l, T m
#define LIST14(T) LIST13(T), T n
#define LIST20(T) LIST14(T), T o, T p, T q, T r, T s, T t

#define FORWARD(library, routine, count)                                     \
  extern "C" void routine##_(LIST##count(void*)) {                           \
    static std::atomic<void*> address{nullptr};                              \
    call(address, "scipy.linalg.cython_" #library, #routine, LIST##count()); \
  }

FORWARD(blas, dgemm, 13)
FORWARD(blas, dgemv, 11)
FORWARD(blas, dger, 9)
FORWARD(blas, dsyrk, 10)
FORWARD(blas, dtrsm, 11)
FORWARD(lapack, dgeqrf, 8)
FORWARD(lapack, dgesdd, 14)
FORWARD(lapack, dorgqr, 9)
FORWARD(lapack, dormtr, 13)
FORWARD(lapack, dpotrf, 5)
FORWARD(lapack, dpstrf, 9)
FORWARD(lapack, dstedc, 11)
FORWARD(lapack, dstevr, 20)
FORWARD(lapack, dsytrd, 10)
// clang-format on
