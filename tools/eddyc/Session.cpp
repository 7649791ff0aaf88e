#include "tools/eddyc/Session.h"

#include "compiler/artifact/Description.h"
#include "dialects/support/Text.h"
#include "tools/eddyc/TemporaryFolder.h"
#include "tools/eddyc/data/ConstantInputs.h"

#include <dlfcn.h>

namespace eddy::cli {

template <typename Function>
Function *Session::find(const char *suffix) const {
  void *symbol = dlsym(library.get(), (prefix + suffix).c_str());
  if (!symbol)
    throw Error("{}", dlerror());
  return reinterpret_cast<Function *>(symbol);
}

Session::Session(const Source &source, int threads, uint64_t seed) {
  if (source.isLibrary())
    load(source.options.model);
  else if (!source.weightFile.empty())
    throw UsageError("--weights names a library's weight file, but '{}' is a model",
                     source.options.model.string());
  else
    compileAndLoad(source.withProgress());
  signature = find<const eddy_signature *()>("_signature")();
  runValues = find<std::remove_pointer_t<decltype(runValues)>>("_run_values");
  message = find<std::remove_pointer_t<decltype(message)>>("_message");
  outputs.resize(signature->output_count);
  if (description.get("states"))
    states = find<const eddy_states *()>("_states")();

  eddy_options options = eddy_default_options();
  options.threads = threads;
  if (!source.weightFile.empty())
    options.weights_path = source.weightFile.c_str();
  options.seed = seed;
  void *created = nullptr;
  auto *destroy = find<void(void *)>("_destroy");
  eddy_status status =
      find<eddy_status(const eddy_options *, void **)>("_create")(&options, &created);
  context.reset(created, destroy);
  if (status != EDDY_OK)
    throw Error("{}", message(created));
  if (*message(created) != '\0')
    fmt::print(stderr, "warning: {}\n", message(created));
}

void Session::load(const std::filesystem::path &path) {
  // Reading the description first keeps a truncated or foreign library from being loaded at all.
  description = artifact::parseDescription(artifact::readDescription(path));
  prefix = description.getString("prefix").value_or("");
  if (std::optional<llvm::StringRef> target = description.getString("target");
      target && *target != Platform::lookup("").name)
    throw Error("cannot load '{}': it is for another architecture or system, {}", path.string(),
                printable(*target));
  void *handle = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle) {
    // The loader passes over a library for another machine as if it were not there.
    llvm::StringRef reason = dlerror();
    bool passedOver = reason.ends_with(std::strerror(ENOENT));
    throw Error("cannot load '{}': {}", path.string(),
                passedOver ? "it is for another architecture" : reason.str());
  }
  library.reset(handle, dlclose);
}

void Session::compileAndLoad(CompileOptions options) {
  TemporaryFolder folder;
  if (options.cpus.empty())
    options.cpus = {"native"};
  compileToLibrary(options, {folder / "model.so"});
  load(folder / "model.so");
}

Interface Session::interface() const {
  return {{signature->inputs, signature->input_count},
          outputPorts(),
          states ? Ports(states->ports, states->count) : Ports(),
          description.get("generator") != nullptr};
}

GivenInputs Session::gather(const InputFiles &files) const {
  if (files.empty() && interface().isGenerator)
    return std::move(decodingWorkload(interface()).value().steps[0]);
  return gatherInputs(files, interface(), constantInputsOf(description));
}

void Session::check(eddy_status status) const {
  if (status != EDDY_OK)
    throw Error("{}", message(context.get()));
}

std::span<const eddy_value> Session::run(const GivenInputs &inputs) {
  if (std::span given = inputs.states.views(); !given.empty())
    check(find<eddy_status(void *, const eddy_value *, size_t)>("_write_state")(
        context.get(), given.data(), given.size()));
  std::span values = inputs.values.views();
  check(runValues(context.get(), values.data(), values.size(), outputs.data(), outputs.size()));
  return outputs;
}

void Session::reset() {
  if (states)
    check(find<eddy_status(void *)>("_reset")(context.get()));
}

std::optional<ProfileView> Session::profile(const std::filesystem::path &trace) const {
  if (const llvm::json::Value *sites = description.get("profile"))
    return ProfileView(*sites, *find<runtime::Profile *(void *)>("_profile")(context.get()));
  if (!trace.empty())
    throw UsageError("--trace needs a model with --profile, or a library compiled with it");
  return std::nullopt;
}

Sessions::Sessions(const Source &source, int threads, uint64_t seed)
    : source(source), threads(threads), seed(seed) {
  sessions.try_emplace({}, source, threads, seed);
}

Sessions::Call Sessions::prepare(const InputFiles &files) {
  Session &first = sessions.at({});
  GivenInputs given = first.gather(files);
  const std::set<std::string> &overridden = given.overridden;
  if (overridden.empty())
    return {first, std::move(given)};
  // Another library would have another state.
  if (source.isLibrary() || !first.interface().states.empty())
    throw Error("a value is given for input '{0}', but the library has that input's initializer "
                "built in; compile the model with --feed {0}",
                *overridden.begin());
  Source fed = source;
  fed.options.inputs.fed.insert(overridden.begin(), overridden.end());
  Session &session = sessions.try_emplace(overridden, fed, threads, seed).first->second;
  return {session, session.gather(files)};
}

std::pair<Session &, Workload> Sessions::prepareAll(const std::vector<InputFiles> &steps) {
  Session *session = &sessions.at({});
  if (steps[0].empty())
    if (std::optional<Workload> own = decodingWorkload(session->interface()))
      return {*session, std::move(*own)};
  Workload workload;
  for (const InputFiles &files : steps) {
    Call call = prepare(files);
    if (&call.session != session && !workload.steps.empty())
      throw Error("the data sets differ in which initializers they replace; give those to --feed");
    session = &call.session;
    workload.steps.push_back(std::move(call.inputs));
  }
  return {*session, std::move(workload)};
}

} // namespace eddy::cli
