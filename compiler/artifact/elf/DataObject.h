// The ELF object of the weights and the description. LLD and LLVM's object writers would hold
// copies of the weights, so they see only a section without contents, which is filled in last.
#pragma once

#include "compiler/artifact/Artifact.h"

#include <llvm/Support/raw_ostream.h>

namespace eddy::artifact {

/// Filling drops the first word, so a linked file that has weights already is kept apart.
inline constexpr llvm::StringLiteral kWeightSection = ".unfilled.eddy.weights";

/// Has the description, and room for the weights under the symbol `eddy_model_weights`.
std::string makeDataObject(const Platform &platform, llvm::ArrayRef<Weight> weights,
                           llvm::StringRef description);

/// An ELF file that a data object went into, with the weights filled in. In a shared library, their
/// section must have a segment to itself.
class FilledElf {
public:
  /// Throws `Error`.
  FilledElf(std::string elf, llvm::ArrayRef<Weight> weights);

  uint64_t size() const;
  void write(llvm::raw_ostream &out) const;

private:
  /// The weights go between these, so that a truncated file lacks the section table.
  std::string head, sectionTable;
  llvm::ArrayRef<Weight> weights;
};

} // namespace eddy::artifact
