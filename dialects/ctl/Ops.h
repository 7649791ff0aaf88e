// The ctl dialect, which Ops.td defines, and the rules that its ops share with the plan's.
#pragma once

#include <mlir/Bytecode/BytecodeOpInterface.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/OpDefinition.h>
#include <mlir/IR/PatternMatch.h>
#include <mlir/IR/SymbolTable.h>
#include <mlir/Interfaces/CallInterfaces.h>
#include <mlir/Interfaces/ControlFlowInterfaces.h>
#include <mlir/Interfaces/InferTypeOpInterface.h>
#include <mlir/Interfaces/LoopLikeInterface.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

#include "dialects/ctl/Dialect.h.inc"

#define GET_TYPEDEF_CLASSES
#include "dialects/ctl/Types.h.inc"

#define GET_OP_CLASSES
#include "dialects/ctl/Ops.h.inc"

namespace eddy::ctl {

/// The attribute of the module that lists, as pairs of strings, what was culled and why.
inline constexpr llvm::StringLiteral kCulled = "ctl.culled";

/// The module's attribute that says how many of the last arguments of `main` are its last results
/// of the run before.
inline constexpr llvm::StringLiteral kStates = "ctl.states";

/// The failure of an index that selects nothing.
inline constexpr llvm::StringLiteral kNoSuchChoice = "index {0} selects none of the branches";

/// Which of `count` choices a constant selector picks, if any.
std::optional<size_t> selectedBy(mlir::Attribute selector, size_t count);

/// Keeps the failure of an index that selects none of `count` choices, for an op that goes away.
void checkSelector(mlir::OpBuilder &builder, mlir::Location loc, mlir::Value selector,
                   size_t count);

/// Reports the first position at which `found` differs from `expected`. `what` is a singular noun.
mlir::LogicalResult verifyTypes(mlir::Operation *op, llvm::StringRef what, mlir::TypeRange found,
                                mlir::TypeRange expected);

/// A boolean needs two choices, and an index at least one.
mlir::LogicalResult verifyChoiceCount(mlir::Operation *op, mlir::Value selector, size_t count);

} // namespace eddy::ctl
