// simplexnet._native, whose types are in simplexnet/_native.pyi.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/python/native/files.h"
#include "core/build/serialization.h"
#include "core/mesh/dimensions.h"
#include "core/verify/load.h"

namespace simplexnet::python {
namespace {

namespace nb = nanobind;

using Points = nb::ndarray<const double, nb::c_contig, nb::device::cpu>;
using Results = nb::ndarray<double, nb::c_contig, nb::device::cpu>;

struct Handle {
  std::shared_ptr<const Network> network;
};

// A forked child has none of its parent's worker threads, but may have their locks.
bool forked = false;

// Raises the exception that a function of simplexnet._errors makes of the arguments and the
// message.
template <typename... Arguments>
[[noreturn]] void Raise(const absl::Status& status, const char* maker, Arguments... arguments) {
  const nb::object text = nb::steal(
      PyUnicode_DecodeUTF8(status.message().data(), std::ssize(status.message()), "replace"));
  const nb::object error =
      nb::module_::import_("simplexnet._errors").attr(maker)(arguments..., text);
  PyErr_SetObject(error.type().ptr(), error.ptr());
  throw nb::python_error();
}

void Check(const absl::Status& status) {
  if (!status.ok()) Raise(status, "error_for_number", static_cast<int>(status.code()));
}

template <typename Work>
auto WithoutGil(const Work& work) {
  const nb::gil_scoped_release release;
  return work();
}

// Returns the value of work(), which runs without the GIL, or raises its error.
template <typename Work>
auto ValueOf(const Work& work) {
  auto result = WithoutGil(work);
  Check(result.status());
  return *std::move(result);
}

std::string_view View(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
nb::bytes Bytes(std::string_view text) { return nb::bytes(text.data(), text.size()); }

Outside OutsideOf(nb::handle word) {
  constexpr std::array kWords = {std::pair{"error", Outside::kError},
                                 std::pair{"clamp", Outside::kClamp},
                                 std::pair{"nan", Outside::kNan}};
  for (const auto& [name, outside] : kWords) {
    if (word.equal(nb::str(name))) return outside;
  }
  throw nb::value_error(
      absl::StrCat("outside is ", nb::repr(word).c_str(), ", not one of error, clamp, nan")
          .c_str());
}

// For compiled callers. Returns 0, or the gRPC code of a point that is outside or has a NaN.
int EvaluatePoint(const Network* network, const double* point, double* values) noexcept {
  const size_t n = network->inputs(), m = network->outputs();
  return static_cast<int>(network->Evaluate({point, n}, {values, m}).code());
}

nb::object At(const Network& network, nb::handle arguments, nb::handle keywords) {
  const size_t n = network.inputs(), m = network.outputs();
  const nb::tuple given = nb::borrow<nb::tuple>(arguments);
  EvaluateOptions options;
  size_t other_keywords = keywords.is_valid() ? nb::len(keywords) : 0;
  if (other_keywords > 0 && nb::borrow<nb::dict>(keywords).contains("outside")) {
    options.outside = OutsideOf(keywords["outside"]);
    --other_keywords;
  }
  if (given.size() != n || other_keywords > 0) {
    throw nb::type_error(absl::StrCat("the call is at(",
                                      absl::StrJoin(network.problem.variables, ", "),
                                      "), with one number for each in that order")
                             .c_str());
  }
  std::array<double, kMaxInputs> point;
  std::array<double, kMaxOutputs> values;
  for (size_t a = 0; a < n; ++a) {
    point[a] = PyFloat_AsDouble(given[a].ptr());
    if (point[a] == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  }
  Check(network.Evaluate({point.data(), n}, {values.data(), m}, {}, options));
  if (m == 1) return nb::float_(values[0]);
  nb::list result;
  for (size_t j = 0; j < m; ++j) result.append(values[j]);
  return nb::tuple(result);
}

// A slot, since a bound method's look-up and dispatch would take longer than the point does.
PyObject* CallSlot(PyObject* self, PyObject* arguments, PyObject* keywords) {
  try {
    return At(*nb::inst_ptr<Handle>(self)->network, arguments, keywords).release().ptr();
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const nb::builtin_exception& error) {
    const bool is_type = error.type() == nb::exception_type::type_error;
    PyErr_SetString(is_type ? PyExc_TypeError : PyExc_ValueError, error.what());
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  }
  return nullptr;
}

void Evaluate(const Handle& handle, const Points& points, const Results& values,
              const Results& jacobians, nb::handle outside, int64_t first_row) {
  const EvaluateOptions options{OutsideOf(outside), first_row, !forked};
  Check(WithoutGil([&] {
    return handle.network->Evaluate({points.data(), points.size()}, {values.data(), values.size()},
                                    {jacobians.data(), jacobians.size()}, options);
  }));
}

Handle ReadStored(const nb::bytes& file) {
  StoredNetwork stored = ValueOf([bytes = View(file)] { return ReadNetwork(bytes); });
  return {std::make_shared<const Network>(std::move(stored.network))};
}

// Returns the network and its description.
nb::tuple Load(const nb::bytes& file, bool verify) {
  // Ctrl-C stops a long proof. Only the thread that called can see it.
  std::atomic<bool> stopped = false;
  const BuildOptions options{.interrupt = [&, caller = std::this_thread::get_id()] {
    if (!stopped && std::this_thread::get_id() == caller) {
      const nb::gil_scoped_acquire acquire;
      stopped = PyErr_CheckSignals() != 0;
    }
    return stopped ? absl::CancelledError() : absl::OkStatus();
  }};
  absl::StatusOr<LoadedNetwork> loaded = WithoutGil([&, bytes = View(file)] {
    return verify ? LoadVerified(bytes, options) : LoadOnTrust(bytes, options);
  });
  if (stopped) throw nb::python_error();
  if (absl::IsAborted(loaded.status())) Raise(loaded.status(), "VerificationError");
  Check(loaded.status());
  const std::string info = ValueOf([&] { return DescribeNetwork(loaded->network, loaded->id); });
  return nb::make_tuple(Handle{std::make_shared<const Network>(std::move(loaded->network))},
                        Bytes(info));
}

nb::bytes DownloadTo(const Handle& handle, const nb::bytes& request, const nb::callable& write) {
  const auto sink = [&](std::string_view bytes) {
    const nb::gil_scoped_acquire acquire;
    write(Bytes(bytes));
    return absl::OkStatus();
  };
  return Bytes(ValueOf([&, text = View(request)] { return Download(handle.network, text, sink); }));
}

void Define(nb::module_& module) {
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
  static const std::array<PyType_Slot, 2> kSlots = {
      {{Py_tp_call, reinterpret_cast<void*>(CallSlot)}, {0, nullptr}}};
  nb::set_leak_warnings(false);  // Numba's compiled code keeps networks until the process ends.
  nb::class_<Handle>(module, "Evaluator", nb::type_slots(kSlots.data()))
      .def(nb::new_(&ReadStored))
      .def("__reduce__",
           [](nb::pointer_and_handle<Handle> self) {
             const nb::bytes file = Bytes(SerializeNetwork(*self.p->network));
             return nb::make_tuple(self.h.type(), nb::make_tuple(file));
           })
      .def("evaluate", &Evaluate, nb::arg().noconvert(), nb::arg().noconvert(),
           nb::arg().noconvert(), nb::arg(), nb::arg())
      .def("download", &DownloadTo)
      .def_prop_ro("shape",
                   [](const Handle& self) {
                     return nb::make_tuple(self.network->inputs(), self.network->outputs());
                   })
      .def_prop_ro(
          "network_address",
          [](const Handle& self) { return reinterpret_cast<uintptr_t>(self.network.get()); })
      .def_prop_ro("function_address",
                   [](const Handle&) { return reinterpret_cast<uintptr_t>(&EvaluatePoint); })
      .def_prop_ro("_numba_type_", [](nb::handle self) {
        return nb::module_::import_("simplexnet._numba").attr("type_of")(self);
      });
  module.def("load", &Load);
}

}  // namespace
}  // namespace simplexnet::python

NB_MODULE(_native, module) { simplexnet::python::Define(module); }
