#include "compiler/link/InProcess.h"

#include "compiler/cpu/Target.h"
#include "compiler/link/DataObject.h"
#include "compiler/link/EntryPoints.h"
#include "dialects/Error.h"
#include "runtime/embedded/Files.h"

#include <llvm/ExecutionEngine/Orc/LLJIT.h>

namespace eddy::link {
namespace {

void check(llvm::Error error) {
  if (error)
    throw Error("cannot load code into the compiler: {}", llvm::toString(std::move(error)));
}

template <typename T>
T checked(llvm::Expected<T> value) {
  check(value.takeError());
  return std::move(*value);
}

std::unique_ptr<llvm::orc::LLJIT> load(const Artifact &artifact, const cpu::Target &host) {
  std::unique_ptr<llvm::orc::LLJIT> jit = checked(llvm::orc::LLJITBuilder().create());
  auto add = [&](llvm::StringRef object) {
    check(jit->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object)));
  };
  std::string data;
  llvm::raw_string_ostream stream(data);
  FilledElf(makeDataObject(host, artifact.weights, ""), artifact.weights).write(stream);
  add(data);
  add(compileEntryPoints(artifact, host));
  add((host.isX86() ? runtime::kX86Files : runtime::kAArch64Files).object);
  for (const std::string &object : artifact.objects)
    add(object);
  return jit;
}

} // namespace

template <typename Function>
Function *InProcess::find(const char *suffix) const {
  return checked(jit->lookup(prefix + suffix)).toPtr<Function>();
}

InProcess::InProcess(const Artifact &artifact, const cpu::Target &host,
                     const eddy_allocator &allocator)
    : prefix(artifact.prefix), jit(load(artifact, host)),
      outputs(artifact.signature.outputs.size()) {
  eddy_options options = eddy_default_options();
  options.allocator = allocator;
  auto *destroy = find<void(void *)>("_destroy");
  void *created = nullptr;
  eddy_status status =
      find<eddy_status(const eddy_options *, void **)>("_create")(&options, &created);
  context.reset(created, destroy);
  checkStatus(status);
}

InProcess::~InProcess() = default;

llvm::ArrayRef<eddy_value> InProcess::run(llvm::ArrayRef<eddy_value> inputs) {
  checkStatus(find<eddy_status(void *, const eddy_value *, size_t, eddy_value *, size_t)>(
      "_run_values")(context.get(), inputs.data(), inputs.size(), outputs.data(), outputs.size()));
  return outputs;
}

void InProcess::checkStatus(eddy_status status) const {
  if (status != EDDY_OK)
    throw Error("{}", find<const char *(const void *)>("_message")(context.get()));
}

} // namespace eddy::link
