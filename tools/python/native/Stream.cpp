#include "tools/python/native/Stream.h"

namespace eddy::python {

Stream::Stream(Library &library, std::optional<uint64_t> given, Stream *source)
    : library(library), seed(given.value_or(source ? source->seed : library.options.seed)) {
  Library::Maker make = library.create;
  if (source)
    make =
        std::bind_front(library.find<eddy_status(void *, const eddy_options *, void **)>("_fork"),
                        source->idle().handle);
  context = &library.addContext(seed, make);
  context->isReserved = true;
}

Stream::~Stream() {
  library.destroy(context->handle);
  library.contexts.remove_if([&](const Library::Context &one) { return &one == context; });
}

Library::Context &Stream::idle() {
  if (context->busy)
    throw Failure(EDDY_INVALID_ARGUMENT,
                  "the stream is in the middle of a run; give each thread its own");
  return *context;
}

void Stream::check(eddy_status status) const {
  if (status != EDDY_OK)
    throw Failure(status, library.message(context->handle));
}

std::span<const eddy_port> Stream::ports() const {
  const eddy_states *states = library.find<const eddy_states *()>("_states")();
  return {states->ports, states->count};
}

void Stream::reset() { check(library.find<eddy_status(void *)>("_reset")(idle().handle)); }

std::vector<eddy_value> Stream::read() {
  std::vector<eddy_value> values(ports().size());
  check(library.find<eddy_status(void *, eddy_value *, size_t)>("_read_state")(
      idle().handle, values.data(), values.size()));
  return values;
}

void Stream::write(std::span<const eddy_value> values) {
  check(library.find<eddy_status(void *, const eddy_value *, size_t)>("_write_state")(
      idle().handle, values.data(), values.size()));
}

void Stream::watch(eddy_token_callback *callback, void *user) {
  library.find<void(void *, eddy_token_callback *, void *)>("_on_token")(idle().handle, callback,
                                                                         user);
}

} // namespace eddy::python
