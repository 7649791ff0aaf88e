// The strongly connected components of the call graph, in which a partial counts as a call.
#pragma once

#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/SymbolTable.h>

namespace eddy {

/// The functions of a module, in groups that can reach each other through calls and partials.
class CallGroups {
public:
  explicit CallGroups(mlir::ModuleOp module);

  /// Every group comes before those that it calls. Unreachable functions are left out.
  llvm::ArrayRef<llvm::SmallVector<mlir::Operation *>> callersFirst() const { return groups; }
  size_t groupOf(mlir::Operation *function) const { return groupIndices.at(function); }
  mlir::Operation *lookup(mlir::FlatSymbolRefAttr name) const {
    return symbols.lookup(name.getAttr());
  }
  /// The number of references to the group of `function` from outside it.
  size_t entryCount(mlir::Operation *function) const { return entries[groupOf(function)]; }

  /// Erases the functions that are in no group, and returns whether there were any.
  bool eraseUnreachable();

private:
  mlir::SymbolTable symbols;
  std::vector<llvm::SmallVector<mlir::Operation *>> groups;
  llvm::DenseMap<mlir::Operation *, size_t> groupIndices;
  std::vector<size_t> entries;
  llvm::SmallVector<mlir::Operation *> unreachable;
};

} // namespace eddy
