#include "compiler/artifact/InProcess.h"

#include "compiler/artifact/EntryPoints.h"
#include "compiler/artifact/elf/DataObject.h"
#include "dialects/support/Error.h"

#include <llvm/ExecutionEngine/Orc/LLJIT.h>

namespace eddy::artifact {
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

std::unique_ptr<llvm::orc::LLJIT> load(const Artifact &artifact) {
  std::unique_ptr<llvm::orc::LLJIT> jit = checked(llvm::orc::LLJITBuilder().create());
  auto add = [&](llvm::StringRef object) {
    check(jit->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object)));
  };
  std::string data;
  llvm::raw_string_ostream stream(data);
  FilledElf(makeDataObject(artifact.platform(), artifact.weights, ""), artifact.weights)
      .write(stream);
  add(data);
  add(compileEntryPoints(artifact));
  add(artifact.platform().runtimeObject());
  for (const codegen::Object &object : artifact.objects)
    add(object.bytes);
  return jit;
}

} // namespace

InProcess::InProcess(const Artifact &artifact)
    : prefix(artifact.prefix), outputCount(artifact.signature.outputs.size()), jit(load(artifact)) {
}

InProcess::~InProcess() = default;

void InProcess::run(const eddy_allocator &allocator, llvm::ArrayRef<eddy_value> inputs,
                    OutputUser use) const {
  auto find = [&](const char *suffix) { return checked(jit->lookup(prefix + suffix)); };
  auto *create = find("_create").toPtr<eddy_status(const eddy_options *, void **)>();
  auto *run = find("_run_values")
                  .toPtr<eddy_status(void *, const eddy_value *, size_t, eddy_value *, size_t)>();
  auto *message = find("_message").toPtr<const char *(const void *)>();
  auto *destroy = find("_destroy").toPtr<void(void *)>();

  eddy_options options = eddy_default_options();
  options.allocator = allocator;
  void *context = nullptr;
  eddy_status status = create(&options, &context);
  std::unique_ptr<void, void (*)(void *)> owner(context, destroy);
  std::vector<eddy_value> outputs(outputCount);
  if (status != EDDY_OK ||
      run(context, inputs.data(), inputs.size(), outputs.data(), outputs.size()) != EDDY_OK)
    throw Error("{}", message(context));
  use(outputs);
}

} // namespace eddy::artifact
