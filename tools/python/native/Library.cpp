#include "tools/python/native/Library.h"

#include "tools/python/native/Stream.h"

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
    : handle(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL), dlclose), options(given), prefix(prefix) {
  if (!handle)
    throw Failure(EDDY_SYSTEM_ERROR, dlerror());
  auto bind = [&]<typename Function>(Function *&function, const char *suffix) {
    function = find<Function>(suffix);
  };
  bind(create, "_create");
  bind(destroy, "_destroy");
  bind(runValues, "_run_values");
  bind(message, "_message");
  bind(cancelContext, "_cancel");
  bind(clearCancel, "_clear_cancel");
  signature = find<const eddy_signature *()>("_signature")();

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

void *Library::symbol(const char *suffix) const {
  void *found = dlsym(handle.get(), (prefix + suffix).c_str());
  if (!found)
    throw Failure(EDDY_SYSTEM_ERROR, dlerror());
  return found;
}

Library::Context &Library::idleContext() {
  for (Context &context : contexts)
    if (!context.busy && !context.isReserved && context.forks == forks)
      return context;
  // Runs that overlap must not draw the same random numbers.
  return addContext(options.seed + contexts.size(), create);
}

Library::Context &Library::addContext(uint64_t seed, const Maker &make) {
  eddy_options own = options;
  own.seed = seed;
  // The first context has checked the weights.
  own.trust_weights |= !contexts.empty();
  void *created = nullptr;
  eddy_status status = make(&own, &created);
  if (status == EDDY_INVALID_ARGUMENT && own.trust_weights) {
    // A library that lacks the option has no checksum either.
    destroy(std::exchange(created, nullptr));
    own.trust_weights = 0;
    status = make(&own, &created);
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

Library::Lease::Lease(Library &library, const Termination *termination, Stream *stream)
    : library(library), context(stream ? stream->idle() : library.idleContext()) {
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
