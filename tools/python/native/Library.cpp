#include "tools/python/native/Library.h"

#include <dlfcn.h>
#include <pthread.h>

#include <set>
#include <utility>

namespace eddy::python {
namespace {

/// A child has none of its parent's worker threads, so it leaves the parent's contexts alone.
uint64_t forks = 0;
[[maybe_unused]] const int kCountsForks = pthread_atfork(nullptr, nullptr, [] { ++forks; });

/// Never destroyed, since a library may be released while the process exits.
std::set<Library *> &loadedLibraries() {
  static auto *libraries = new std::set<Library *>;
  return *libraries;
}

} // namespace

void Termination::setRequested(bool value) {
  requested = value;
  if (requested)
    for (Library *library : loadedLibraries())
      library->cancel(this);
}

Library::Library(const std::string &path, const std::string &prefix, const eddy_options &given)
    : handle(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL), dlclose), options(given) {
  if (!handle)
    throw Failure(EDDY_SYSTEM_ERROR, dlerror());
  auto find = [&]<typename Function>(Function *&function, const char *suffix) {
    function = reinterpret_cast<Function *>(dlsym(handle.get(), (prefix + suffix).c_str()));
    if (!function)
      throw Failure(EDDY_SYSTEM_ERROR, dlerror());
  };
  const eddy_signature *(*getSignature)() = nullptr;
  find(getSignature, "_signature");
  find(create, "_create");
  find(destroy, "_destroy");
  find(runValues, "_run_values");
  find(message, "_message");
  find(cancelContext, "_cancel");
  find(clearCancel, "_clear_cancel");
  signature = getSignature();

  if (given.weights_path)
    options.weights_path = (weightsPath = given.weights_path).c_str();
  firstMessage = message(idleContext().handle);
  loadedLibraries().insert(this);
}

Library::~Library() {
  loadedLibraries().erase(this);
  for (const Context &context : contexts)
    if (context.forks == forks)
      destroy(context.handle);
}

Library::Context &Library::idleContext() {
  for (Context &context : contexts)
    if (!context.busy && context.forks == forks)
      return context;

  // Runs that overlap must not draw the same random numbers.
  eddy_options own = options;
  own.seed += contexts.size();
  // The first context has checked the weights.
  own.trust_weights |= !contexts.empty();
  void *created = nullptr;
  eddy_status status = create(&own, &created);
  if (status == EDDY_INVALID_ARGUMENT && own.trust_weights) {
    // A library that lacks the option has no checksum either.
    destroy(std::exchange(created, nullptr));
    own.trust_weights = 0;
    status = create(&own, &created);
  }
  std::unique_ptr<void, void (*)(void *)> owner(created, destroy);
  if (status != EDDY_OK)
    throw Failure(status, message(created));
  return contexts.emplace_back(Context{owner.release(), forks});
}

void Library::cancel(const Termination *only) {
  for (Context &context : contexts) {
    if (!context.busy || (only && context.termination != only))
      continue;
    context.cancelled = true;
    context.terminated |= only != nullptr;
    cancelContext(context.handle);
  }
}

Library::Lease::Lease(Library &library, const Termination *termination)
    : library(library), context(library.idleContext()) {
  context.busy = true;
  context.termination = termination;
  context.terminated = termination && termination->isRequested();
}

Library::Lease::~Lease() {
  context.busy = context.cancelled = false;
  library.clearCancel(context.handle);
}

eddy_status Library::Lease::run(std::span<const eddy_value> inputs,
                                std::span<eddy_value> outputs) const {
  return library.runValues(context.handle, inputs.data(), inputs.size(), outputs.data(),
                           outputs.size());
}

void Library::Lease::checkTermination() const {
  if (context.terminated)
    throw Failure(EDDY_CANCELLED, "the run was cancelled, as its options' terminate flag is set");
}

bool Library::Lease::resume() const {
  if (!context.cancelled)
    library.clearCancel(context.handle);
  return !context.cancelled;
}

} // namespace eddy::python
