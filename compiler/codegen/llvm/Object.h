// From LLVM IR to object files.
#pragma once

#include "compiler/codegen/llvm/Lowering.h"
#include "compiler/target/Target.h"

namespace eddy::codegen {

/// Runs passes that are named as for `opt`. Its default pipelines make no loop larger.
void optimise(llvm::Module &module, llvm::TargetMachine &machine, llvm::StringRef pipeline);

struct Object {
  std::string bytes;
  /// What each of its functions takes of the stack.
  std::vector<uint64_t> frames;
  bool hasKernels = false;
};

/// Optimises `module` for `target`.
Object compileToObject(llvm::Module &module, const Target &target);

/// Modules that have been handed over, and wait to be compiled on several threads.
class ObjectQueue {
public:
  void addScalarCode(llvm::Module &module, const Target &target);
  /// For loops that are already vectorised and unrolled. All functions get hidden visibility.
  void addVectorCode(llvm::Module &module, const Target &target);

  /// The objects are the same from run to run.
  std::vector<Object> compile() const;

private:
  /// A context serves one thread, so the pieces travel to theirs as bitcode.
  struct Piece {
    std::string bitcode;
    const Target *target;
    bool isVectorCode;
  };
  void add(const llvm::Module &module, const Target &target, bool isVectorCode);

  std::vector<Piece> pieces;
};

} // namespace eddy::codegen
