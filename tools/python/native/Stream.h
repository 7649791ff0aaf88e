// A context that one user keeps, for the state in it.
#pragma once

#include "tools/python/native/Library.h"

#include <optional>
#include <vector>

namespace eddy::python {

/// The library must be one with states, or a generator. Each function throws `Failure`.
class Stream {
public:
  /// Starts with a copy of the state of `source`, unless that is null. By default, the seed is its
  /// seed, or the library's.
  Stream(Library &library, std::optional<uint64_t> seed, Stream *source);
  Stream(const Stream &) = delete;
  Stream &operator=(const Stream &) = delete;
  ~Stream();

  std::span<const eddy_port> ports() const;
  void reset();
  /// Valid until the next reading.
  std::vector<eddy_value> read();
  void write(std::span<const eddy_value> values);
  /// For a generator. Null ends it.
  void watch(eddy_token_callback *callback, void *user);

  /// The context, unless a run is using it.
  Library::Context &idle();

private:
  void check(eddy_status status) const;

  Library &library;
  uint64_t seed;
  Library::Context *context;
};

} // namespace eddy::python
