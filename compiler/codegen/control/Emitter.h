// The builder that control code is written with.
#pragma once

#include "runtime/core/Layout.h"
#include "runtime/core/Linkage.h"

#include <llvm/ADT/StringMap.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/IR/BuiltinOps.h>

namespace eddy::codegen::control {

using Values = llvm::SmallVector<mlir::Value>;

/// A builder of control code: pointers, calls of the runtime, strings and functions.
class Emitter : public mlir::ImplicitLocOpBuilder {
public:
  Emitter(mlir::ModuleOp module, const runtime::Layout &layout);

  /// Of the runtime's structures on the target.
  const runtime::Layout layout;

  mlir::Type pointerType() { return getType<mlir::LLVM::LLVMPointerType>(); }
  mlir::Value integer(int64_t value);
  mlir::Value null();
  mlir::Value compare(mlir::arith::CmpIPredicate predicate, mlir::Value value, int64_t constant);

  mlir::Value advance(mlir::Value pointer, mlir::Value count, int64_t elementBytes = 1);
  mlir::Value load(mlir::Type type, mlir::Value pointer, int64_t offset = 0);
  void store(mlir::Value value, mlir::Value pointer, int64_t offset = 0);

  /// Fields are values that lie one after another, each in this many bytes.
  static constexpr int64_t kFieldBytes = runtime::kFieldBytes;
  Values loadFields(mlir::TypeRange types, mlir::Value pointer);
  void storeFields(mlir::ValueRange values, mlir::Value pointer);

  /// Memory on the stack that all steps share, so it keeps its contents for one step only.
  mlir::Value scratch(int64_t bytes);
  /// Stores `values` as fields in scratch memory.
  mlir::Value spill(mlir::ValueRange values);

  /// Calls a function of another object, declaring it on first use. `result` may be null.
  mlir::Value call(llvm::StringRef name, mlir::Type result, mlir::ValueRange arguments);
  /// Calls `eddy_rt_NAME` with the state and `arguments`.
  mlir::Value callRuntime(llvm::StringRef name, mlir::Type result, mlir::ValueRange arguments);
  /// The address of a function that may lie outside the library.
  mlir::Value addressOfFunction(llvm::StringRef name);
  mlir::Value string(llvm::StringRef text);
  /// The name of the node that the current step came from.
  mlir::Value where();

  /// Ends the current block with a branch, and continues where its sides meet.
  void when(mlir::Value condition, llvm::function_ref<void()> then,
            llvm::function_ref<void()> otherwise = {});

  /// Starts a function that takes the state and `arguments`, and returns those arguments.
  mlir::ValueRange beginFunction(llvm::StringRef name, mlir::TypeRange arguments,
                                 mlir::TypeRange results);
  mlir::Value state() { return function.getArgument(0); }
  mlir::Region &body() { return function.getBody(); }

  /// Calls a function of the state and `arguments`, which `body` emits once per `name`. Steps that
  /// branch go through one, so that a model that is too large to inline them has few blocks.
  Values callHelper(llvm::StringRef name, mlir::ValueRange arguments, mlir::TypeRange results,
                    llvm::function_ref<Values(mlir::ValueRange)> body);
  void callHelper(llvm::StringRef name, mlir::ValueRange arguments,
                  llvm::function_ref<void(mlir::ValueRange)> body);

  /// Has the context's threads run `task`, which is given `captures`, its part and the part count.
  /// It is emitted once per `name`.
  void runOnThreads(llvm::StringRef name, mlir::ValueRange captures,
                    llvm::function_ref<void(mlir::ValueRange, mlir::Value, mlir::Value)> task);

private:
  /// Zero where it is the same on all targets.
  unsigned alignmentOf(mlir::Type type) { return type == pointerType() ? layout.pointer : 0; }
  mlir::OpBuilder atTopLevel() { return mlir::OpBuilder::atBlockEnd(module.getBody()); }

  mlir::ModuleOp module;
  mlir::func::FuncOp function;
  mlir::LLVM::AllocaOp scratchMemory;
  llvm::StringMap<mlir::LLVM::LLVMFuncOp> functions;
  llvm::StringMap<mlir::func::FuncOp> helpers;
  llvm::StringMap<mlir::LLVM::GlobalOp> strings;
};

} // namespace eddy::codegen::control
