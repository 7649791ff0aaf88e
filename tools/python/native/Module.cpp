// The extension `eddyc._native`: what must be fast, or cannot be written in Python.
#include "tools/python/native/Interrupts.h"
#include "tools/python/native/Stream.h"
#include "tools/python/native/Values.h"

#include <nanobind/stl/optional.h>
#include <unistd.h>

namespace eddy::python {
namespace {

nb::module_ errors() { return nb::module_::import_("eddyc._errors"); }

void setError(nb::handle error) { PyErr_SetObject(error.type().ptr(), error.ptr()); }

void checkSignals() {
  if (PyErr_CheckSignals() < 0)
    nb::raise_python_error();
}

/// Before 3.14, Python unwinds a daemon thread that asks for the GIL during shutdown. That would
/// release Python's objects without the GIL, so the thread waits for the exit, as it does later.
[[noreturn]] void waitForExit() {
  for (;;)
    pause();
}

void retakeGil(PyThreadState *state) {
  try {
    PyEval_RestoreThread(state);
  } catch (...) {
    waitForExit();
  }
}

/// Calls a Python function, which returns whether to stop, from a run that has let go of the GIL.
int showToken(void *function, int64_t token) {
  retakeGil(PyGILState_GetThisThreadState());
  bool stops = true;
  try {
    stops = nb::cast<bool>(nb::handle(static_cast<PyObject *>(function))(token));
  } catch (nb::python_error &error) {
    error.discard_as_unraisable("a generator's callback");
  } catch (...) {
    waitForExit();
  }
  PyEval_SaveThread();
  return stops;
}

eddy_status runWithoutGil(const Library::Lease &lease, std::span<const eddy_value> inputs,
                          std::span<eddy_value> outputs) {
  InterruptScope interrupts(lease);
  PyThreadState *state = PyEval_SaveThread();
  eddy_status status = lease.run(inputs, outputs);
  retakeGil(state);
  return status;
}

/// Like a system call, a run starts again if a signal's handler raises nothing.
void runToTheEnd(const Library::Lease &lease, std::span<const eddy_value> inputs,
                 std::span<eddy_value> outputs) {
  checkSignals();
  lease.checkTermination();
  while (eddy_status status = runWithoutGil(lease, inputs, outputs)) {
    checkSignals();
    lease.checkTermination();
    if (status != EDDY_CANCELLED || !lease.resume())
      throw Failure(status, lease.message());
  }
}

/// Finds ports by their names. In Python, that would take as long as the rest of a call.
class Names {
public:
  Names(const char *role, std::span<const eddy_port> ports) : role(role) {
    for (size_t position = 0; position < ports.size(); ++position)
      positions[toText(ports[position].name)] = position;
  }

  size_t positionOf(nb::handle name) const {
    if (PyObject *position = PyDict_GetItem(positions.ptr(), name.ptr()))
      return nb::cast<size_t>(nb::handle(position));
    setError(errors().attr("unknown_name")(role, name, positions));
    nb::raise_python_error();
  }

private:
  const char *role;
  nb::dict positions;
};

struct Session : Library {
  using Library::Library;

  nb::list run(nb::handle wanted, const nb::dict &feed, const Termination *termination,
               Stream *stream) {
    Loan loan;
    std::span given = loan.allocate<nb::handle>(inputs().size());
    std::ranges::fill(given, nb::handle(Py_None));
    for (auto [name, object] : feed)
      given[inputNames.positionOf(name)] = loan.keep(object);
    std::span values = loan.allocate<eddy_value>(given.size());
    for (size_t index = 0; index < given.size(); ++index)
      values[index] = loan.lend(given[index], inputs()[index]);
    std::span positions = outputPositions(wanted, loan);
    std::span results = loan.allocate<eddy_value>(outputs().size());

    Lease lease(*this, termination, stream);
    runToTheEnd(lease, values, results);
    // A stream's state has moved on by now, so its run must count.
    if (!stream)
      lease.checkTermination();
    nb::list objects;
    for (size_t position : positions)
      objects.append(toPython(results[position], gpu()));
    return objects;
  }

  std::span<size_t> outputPositions(nb::handle wanted, Loan &loan) const {
    nb::tuple names = wanted.is_none() ? nb::tuple() : nb::tuple(wanted);
    std::span positions = loan.allocate<size_t>(names.empty() ? outputs().size() : names.size());
    for (size_t index = 0; index < positions.size(); ++index)
      positions[index] = names.empty() ? index : outputNames.positionOf(names[index]);
    return positions;
  }

  Names inputNames{"input", inputs()};
  Names outputNames{"output", outputs()};
};

nb::list describe(std::span<const eddy_port> ports) {
  nb::list described;
  for (const eddy_port &port : ports) {
    nb::list dims;
    for (const eddy_dimension &dimension : std::span(port.dims, std::max(port.rank, 0)))
      dims.append(nb::make_tuple(dimension.size, toText(dimension.name)));
    described.append(nb::make_tuple(toText(port.name), port.type, eddy_key_type(&port),
                                    eddy_value_kind(&port) == EDDY_SEQUENCE, port.optional != 0,
                                    dims));
  }
  return described;
}

nb::list readState(Stream &stream) {
  nb::list arrays;
  for (const eddy_value &value : stream.read())
    arrays.append(toPython(value));
  return arrays;
}

void writeState(Stream &stream, const nb::list &arrays) {
  Loan loan;
  std::span ports = stream.ports();
  std::span values = loan.allocate<eddy_value>(ports.size());
  for (size_t index = 0; index < ports.size(); ++index)
    values[index] = loan.lend(loan.keep(nb::object(arrays[index])), ports[index]);
  stream.write(values);
}

void load(Session *session, const nb::bytes &path, const char *prefix, const nb::bytes &weights,
          uint64_t threads, uint64_t seed, uint64_t memoryLimit, uint64_t iterationLimit,
          uint64_t depthLimit, int32_t gpu, uint64_t trustWeights, int32_t outputDevice) {
  eddy_options options = eddy_default_options();
  options.threads = threads;
  options.seed = seed;
  options.memory_limit = memoryLimit;
  options.iteration_limit = iterationLimit;
  options.depth_limit = depthLimit;
  options.gpu = gpu;
  options.output_device = outputDevice;
  options.trust_weights = trustWeights;
  options.weights_path = weights.size() ? weights.c_str() : nullptr;
  new (session) Session(path.c_str(), prefix, options);
}

void translate(const std::exception_ptr &thrown, void *) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Failure &failure) {
    setError(errors().attr("failure_of_run")(toText(failure.what()), failure.status));
  }
}

} // namespace

NB_MODULE(_native, module) {
  using namespace nb::literals;
  importNumPy();
  // A daemon thread may hold a model until the exit.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  InterruptScope::setMainThread(nb::cast<unsigned long>(
      nb::module_::import_("threading").attr("main_thread")().attr("ident")));

  module.attr("version") = EDDY_VERSION;
  nb::class_<Termination>(module, "Termination")
      .def(nb::init<>())
      .def_prop_rw("requested", &Termination::isRequested, &Termination::setRequested);
  nb::class_<Session>(module, "Session")
      .def("__init__", load, "path"_a, "prefix"_a, "weights"_a, "threads"_a = 0, "seed"_a = 0,
           "memory_limit"_a = 0, "iteration_limit"_a = 0, "depth_limit"_a = 0, "gpu"_a = 0,
           "trust_weights"_a = 0, "output_device"_a = 0)
      .def("note", [](const Session &session) { return toText(session.note()); })
      .def("inputs", [](const Session &session) { return describe(session.inputs()); })
      .def("outputs", [](const Session &session) { return describe(session.outputs()); })
      .def("run", &Session::run, nb::arg().none(), nb::arg(), nb::arg().none(), nb::arg().none())
      .def("cancel", [](Session &session) { session.cancel(); });
  nb::class_<Stream>(module, "Stream")
      .def(
          "__init__",
          [](Stream *stream, Session &session, std::optional<uint64_t> seed, Stream *source) {
            new (stream) Stream(session, seed, source);
          },
          nb::arg(), nb::arg().none(), nb::arg().none(), nb::keep_alive<1, 2>())
      .def("ports", [](const Stream &stream) { return describe(stream.ports()); })
      .def("reset", &Stream::reset)
      .def("read", readState)
      .def("write", writeState)
      .def(
          "watch",
          [](Stream &stream, nb::handle function) {
            stream.watch(function.is_none() ? nullptr : showToken, function.ptr());
          },
          nb::arg().none());
}

} // namespace eddy::python
