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
  writeDataObject(stream, host, artifact.weights, "");
  add(data);
  add(compileEntryPoints(artifact, host));
  add((host.isX86() ? runtime::kX86Files : runtime::kAArch64Files).object);
  for (const std::string &object : artifact.objects)
    add(object);
  return jit;
}

} // namespace

void runInProcess(const Artifact &artifact, const cpu::Target &host,
                  llvm::ArrayRef<eddy_value> inputs, OutputUser use) {
  std::unique_ptr<llvm::orc::LLJIT> jit = load(artifact, host);
  auto find = [&](const char *suffix) { return checked(jit->lookup(artifact.prefix + suffix)); };
  auto *create = find("_create").toPtr<eddy_status(const eddy_options *, void **)>();
  auto *run = find("_run_values")
                  .toPtr<eddy_status(void *, const eddy_value *, size_t, eddy_value *, size_t)>();
  auto *message = find("_message").toPtr<const char *(const void *)>();
  auto *destroy = find("_destroy").toPtr<void(void *)>();

  void *context = nullptr;
  eddy_status status = create(nullptr, &context);
  std::unique_ptr<void, void (*)(void *)> owner(context, destroy);
  std::vector<eddy_value> outputs(artifact.signature.outputs.size());
  if (status != EDDY_OK ||
      run(context, inputs.data(), inputs.size(), outputs.data(), outputs.size()) != EDDY_OK)
    throw Error("{}", message(context));
  use(outputs);
}

} // namespace eddy::link
