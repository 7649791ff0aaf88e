// A loaded artifact and its contexts. The GIL guards all of it but `Lease::run`.
#pragma once

#include "runtime/eddy.h"

#include <functional>
#include <list>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>

namespace eddy::python {

/// A status other than success, with its message.
struct Failure : std::runtime_error {
  Failure(eddy_status status, const std::string &message)
      : std::runtime_error(message), status(status) {}

  eddy_status status;
};

/// While it is requested, the runs that were given it fail, in whichever library they are.
class Termination {
public:
  bool isRequested() const { return requested; }
  void setRequested(bool value);

private:
  bool requested = false;
};

class Stream;

/// Lends a context to each run, and makes another when all are busy.
class Library {
  friend class Stream;

  struct Context {
    void *handle;
    /// How many forks lay behind this process when the context was made.
    uint64_t forks;
    /// It belongs to a stream, and is lent to no other run.
    bool isReserved = false;
    bool busy = false;
    bool cancelled = false;
    bool terminated = false;
    /// That of the run in progress, if it has one.
    const Termination *termination = nullptr;
  };

public:
  /// Throws `Failure`, also if the first context cannot be made.
  Library(const std::string &path, const std::string &prefix, const eddy_options &options);
  Library(const Library &) = delete;
  Library &operator=(const Library &) = delete;
  ~Library();

  std::span<const eddy_port> inputs() const { return {signature->inputs, signature->input_count}; }
  std::span<const eddy_port> outputs() const {
    return {signature->outputs, signature->output_count};
  }

  int gpu() const { return options.gpu; }

  /// What the first context had to say when it was made, such as that it fell back to another mode.
  const std::string &note() const { return firstMessage; }

  /// Stops the runs that are in progress: all of them, or those that were given `only`.
  void cancel(const Termination *only = nullptr);

  /// The use of one context. The outputs of its run are valid for as long as it lasts.
  class Lease {
  public:
    /// Throws `Failure` if the stream, which may be null, is busy.
    Lease(Library &library, const Termination *termination, Stream *stream);
    Lease(const Lease &) = delete;
    Lease &operator=(const Lease &) = delete;
    ~Lease();

    eddy_status run(std::span<const eddy_value> inputs, std::span<eddy_value> outputs) const;
    const char *message() const { return library.message(context.handle); }

    /// Safe in a signal handler.
    void interrupt() const { library.cancelContext(context.handle); }
    /// Undoes `interrupt`. Fails if the library's runs were cancelled too.
    bool resume() const;
    /// Throws `Failure` if the termination is requested, or has been since the lease began.
    void checkTermination() const;

  private:
    Library &library;
    Context &context;
  };

private:
  using Maker = std::function<eddy_status(const eddy_options *, void **)>;

  Context &idleContext();
  Context &addContext(uint64_t seed, const Maker &make);
  void *symbol(const char *suffix) const;
  template <typename Function>
  Function *find(const char *suffix) const {
    return reinterpret_cast<Function *>(symbol(suffix));
  }

  std::unique_ptr<void, int (*)(void *)> handle;
  eddy_options options;
  std::string prefix;
  std::string weightsPath;
  std::string firstMessage;
  std::list<Context> contexts;

  const eddy_signature *signature;
  eddy_status (*create)(const eddy_options *, void **);
  void (*destroy)(void *);
  eddy_status (*runValues)(void *, const eddy_value *, size_t, eddy_value *, size_t);
  const char *(*message)(const void *);
  void (*cancelContext)(void *);
  void (*clearCancel)(void *);
};

} // namespace eddy::python
