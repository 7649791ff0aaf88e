#include "test/unit/cpu/Harness.h"

#include "compiler/codegen/cpu/Codegen.h"
#include "compiler/codegen/llvm/Lowering.h"

#include <catch2/catch.hpp>
#include <llvm/Support/Process.h>
#include <mlir/Parser/Parser.h>
#include <sys/mman.h>

namespace eddy::codegen::cpu::test {

std::vector<Target> runnableTargets() {
  Target host = Target::lookup("", "native");
  Target likeAvx512 = host, likeNeon = host;
  likeAvx512.vectorBits = 512;
  likeNeon.vectorBits = 128;
  likeAvx512.vectorRegisters = likeNeon.vectorRegisters = 32;
  return {host, host.baseline(), likeAvx512, likeNeon};
}

std::vector<std::string> compileText(const std::string &kernels, const Target &target) {
  mlir::DialectRegistry registry;
  registerCodegenDialects(registry);
  mlir::MLIRContext context(registry);
  auto module = mlir::parseSourceString<mlir::ModuleOp>(kernels, &context);
  REQUIRE(module);
  ObjectQueue queue;
  queueKernels(*module, target, "", queue);
  std::vector<std::string> objects;
  for (Object &object : queue.compile())
    objects.push_back(std::move(object.bytes));
  return objects;
}

LoadedKernels::LoadedKernels(const std::string &kernels, const Target &target) {
  std::vector<std::string> objects = compileText(kernels, target);
  jit = llvm::cantFail(llvm::orc::LLJITBuilder().create());
  for (const std::string &object : objects)
    llvm::cantFail(jit->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object)));
}

GuardedFloats::GuardedFloats(size_t count, Side guarded) {
  using llvm::sys::Memory;
  size_t page = llvm::sys::Process::getPageSizeEstimate();
  size_t usable = llvm::alignTo(count * sizeof(float), page);
  std::error_code error;
  pages = llvm::sys::OwningMemoryBlock(
      Memory::allocateMappedMemory(usable + 2 * page, nullptr, 0, error));
  REQUIRE_FALSE(error);
  auto *first = static_cast<float *>(pages.base()) + page / sizeof(float);
  REQUIRE(mprotect(first, usable, PROT_READ | PROT_WRITE) == 0);
  values = {guarded == Side::Before ? first : first + usable / sizeof(float) - count, count};
}

} // namespace eddy::codegen::cpu::test
