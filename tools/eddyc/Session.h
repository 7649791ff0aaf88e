// Loads and runs a library, for `run`, `verify` and `bench`.
#pragma once

#include "runtime/eddy.h"
#include "tools/eddyc/Commands.h"
#include "tools/eddyc/data/Decoding.h"
#include "tools/eddyc/render/Profile.h"

#include <memory>
#include <span>

namespace eddy::cli {

/// A loaded library with one context, used through the public C interface alone.
class Session {
public:
  /// A model is first compiled to a temporary library.
  Session(const Source &source, int threads, uint64_t seed = 0);

  Ports outputPorts() const { return {signature->outputs, signature->output_count}; }

  Interface interface() const;
  GivenInputs gather(const InputFiles &files) const;

  /// The result is valid until the next run.
  std::span<const eddy_value> run(const GivenInputs &inputs);
  /// Does nothing to a model without states.
  void reset();

  /// Empty unless the library is profiled, which it must be if a `trace` file is named.
  std::optional<ProfileView> profile(const std::filesystem::path &trace) const;

private:
  void load(const std::filesystem::path &path);
  void compileAndLoad(CompileOptions options);
  template <typename Function>
  Function *find(const char *suffix) const;
  void check(eddy_status status) const;

  llvm::json::Object description;
  std::string prefix;
  std::shared_ptr<void> library;
  std::shared_ptr<void> context;
  const eddy_signature *signature = nullptr;
  const eddy_states *states = nullptr;
  eddy_status (*runValues)(void *, const eddy_value *, size_t, eddy_value *, size_t) = nullptr;
  const char *(*message)(const void *) = nullptr;
  std::vector<eddy_value> outputs;
};

/// Compiles a model again when a run is given an input that its initializer stood in for.
class Sessions {
public:
  Sessions(const Source &source, int threads, uint64_t seed = 0);

  struct Call {
    Session &session;
    GivenInputs inputs;
  };

  /// Reads the inputs, and finds a session that takes them all.
  Call prepare(const InputFiles &files);
  /// The same for several steps in one session. A decoder that is given no files gets its own.
  std::pair<Session &, Workload> prepareAll(const std::vector<InputFiles> &steps);

private:
  const Source &source;
  int threads;
  uint64_t seed;
  /// By the inputs that they take in place of initializers.
  std::map<std::set<std::string>, Session> sessions;
};

} // namespace eddy::cli
