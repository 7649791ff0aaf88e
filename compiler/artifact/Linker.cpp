#include "compiler/artifact/Linker.h"

#include "compiler/artifact/WeightFile.h"
#include "dialects/support/Error.h"
#include "runtime/embedded/Files.h"

#include <lld/Common/Driver.h>

#include <mutex>
#include <unistd.h>

LLD_HAS_DRIVER(elf)
LLD_HAS_DRIVER(coff)
LLD_HAS_DRIVER(wasm)

namespace eddy::artifact {

namespace fs = std::filesystem;

fs::path Linker::scratchPath() {
  return fs::temp_directory_path() / fmt::format("eddyc-linked-{}", getpid());
}

void Linker::add(llvm::StringRef contents) {
  inputs.emplace_back(link.files.library).write(contents);
}

void Linker::addPlainWeights() {
  constexpr llvm::Align kAlignment = llvm::Align::Constant<64>();
  llvm::LLVMContext context;
  llvm::Module module("weights", context);
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  writeWeights(stream, link.weights);
  llvm::Constant *contents = llvm::ConstantDataArray::getString(context, std::exchange(bytes, {}));
  auto *weights =
      new llvm::GlobalVariable(module, contents->getType(), /*isConstant=*/true,
                               llvm::GlobalValue::ExternalLinkage, contents, "eddy_model_weights");
  weights->setAlignment(kAlignment);
  weights->setVisibility(llvm::GlobalValue::HiddenVisibility);
  // On Windows, the code comes first, and must reach its own constants.
  if (link.artifact.platform().system == System::Windows)
    weights->setSection(".weights");
  add(codegen::compileToObject(module, link.artifact.variants.back()).bytes);
}

void Linker::addCode() {
  add(link.entryPoints);
  for (const codegen::Object &object : link.artifact.objects)
    add(object.bytes);
  const Target &target = link.artifact.variants.front();
  add(target.sanitizer == Sanitizer::None ? target.platform->runtimeObject()
                                          : target.sanitizedRuntime);
}

void Linker::addSystemLibraries() {
  for (const std::string &name : link.artifact.platform().libraries)
    add(runtime::embeddedFile(name));
}

void Linker::run(std::vector<std::string> command) {
  checkRoom();
  for (const PendingFile &input : inputs)
    command.push_back(input.temporaryPath());
  // The dot keeps a name from being taken for a flag.
  for (const fs::path &file : link.artifact.linkedFiles)
    command.push_back("." / file);
  auto arguments = llvm::map_to_vector(command, std::mem_fn(&std::string::c_str));

  // LLD keeps its state in a global.
  static std::mutex oneAtATime;
  std::scoped_lock lock(oneAtATime);
  std::string messages;
  llvm::raw_string_ostream out(messages);
  const lld::DriverDef drivers[] = {
      {lld::Gnu, &lld::elf::link}, {lld::WinLink, &lld::coff::link}, {lld::Wasm, &lld::wasm::link}};
  if (lld::lldMain(arguments, out, out, drivers).retCode != 0)
    check(llvm::createStringError(llvm::StringRef(messages).trim()));
  inputs.clear();
}

std::unique_ptr<llvm::MemoryBuffer> Linker::read(const std::string &path) const {
  auto file = llvm::MemoryBuffer::getFile(path);
  check(llvm::errorCodeToError(file.getError()));
  return std::move(*file);
}

void Linker::copyOutput(llvm::StringRef trailer) const {
  link.outputs.front().write(
      [&](llvm::raw_ostream &out) { out << read(outputPath())->getBuffer() << trailer; });
}

/// LLD maps its output, so a full disk would end it with SIGBUS.
void Linker::checkRoom() const {
  constexpr uint64_t kPaddingBytes = 256 << 10;
  uint64_t bytes = kPaddingBytes;
  for (const PendingFile &input : inputs)
    bytes += fs::file_size(input.temporaryPath());
  for (const fs::path &file : link.artifact.linkedFiles)
    if (fs::is_regular_file(file))
      bytes += fs::file_size(file);
  PendingFile(linked.path()).allocate(bytes);
}

void Linker::check(llvm::Error error) const {
  if (error)
    throw Error("cannot link '{}': {}", link.files.library.string(),
                llvm::toString(std::move(error)));
}

} // namespace eddy::artifact
