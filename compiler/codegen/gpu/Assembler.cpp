#include "compiler/codegen/gpu/Assembler.h"

#include "dialects/support/Error.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/Signals.h>

using namespace llvm;

namespace eddy::codegen::gpu {
namespace {

void check(std::error_code failure) {
  if (failure)
    throw Error("cannot use a temporary file for ptxas: {}", failure.message());
}

class ScratchFile {
public:
  explicit ScratchFile(StringRef suffix) {
    check(sys::fs::createTemporaryFile("eddyc", suffix, path));
    sys::RemoveFileOnSignal(path);
  }
  ScratchFile(const ScratchFile &) = delete;
  ScratchFile &operator=(const ScratchFile &) = delete;
  ~ScratchFile() { std::ignore = sys::fs::remove(path); }

  std::string read() const {
    auto contents = MemoryBuffer::getFile(path);
    check(contents.getError());
    return (*contents)->getBuffer().str();
  }

  SmallString<64> path;
};

} // namespace

void assemble(ArrayRef<Image *> images, const std::string &architecture) {
  ErrorOr<std::string> program = sys::findProgramByName("ptxas");
  for (Image *image : images) {
    if (!program || image->ptx.empty())
      continue;
    ScratchFile ptx("ptx"), cubin("cubin"), log("log");
    check(sys::writeFileWithEncoding(ptx.path, image->ptx));
    if (sys::ExecuteAndWait(*program, {*program, "-arch", architecture, ptx.path, "-o", cubin.path},
                            std::nullopt, {StringRef(), log.path.str(), log.path.str()}) != 0)
      throw Error("{} cannot assemble for {}: {}", *program, architecture,
                  StringRef(log.read()).trim().str());
    image->cubin = cubin.read();
  }
}

} // namespace eddy::codegen::gpu
