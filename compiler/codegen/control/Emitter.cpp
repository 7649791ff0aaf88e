#include "compiler/codegen/control/Emitter.h"

#include "dialects/support/Locations.h"

#include <fmt/format.h>
#include <llvm/Support/SaveAndRestore.h>
#include <mlir/Dialect/ControlFlow/IR/ControlFlowOps.h>

using namespace mlir;

namespace eddy::codegen::control {

Emitter::Emitter(ModuleOp module, const runtime::Layout &layout)
    : ImplicitLocOpBuilder(module.getLoc(), module.getContext()), layout(layout), module(module) {}

Value Emitter::integer(int64_t value) { return arith::ConstantIntOp::create(*this, value, 64); }

Value Emitter::null() { return LLVM::ZeroOp::create(*this, pointerType()); }

Value Emitter::compare(arith::CmpIPredicate predicate, Value value, int64_t constant) {
  return createOrFold<arith::CmpIOp>(predicate, value, integer(constant));
}

Value Emitter::advance(Value pointer, Value count, int64_t elementBytes) {
  return LLVM::GEPOp::create(*this, pointerType(), getIntegerType(elementBytes * 8), pointer,
                             count);
}

Value Emitter::load(Type type, Value pointer, int64_t offset) {
  Value address = advance(pointer, integer(offset));
  if (!type.isInteger(1))
    return LLVM::LoadOp::create(*this, type, address, alignmentOf(type));
  return arith::CmpIOp::create(*this, arith::CmpIPredicate::ne, load(getI8Type(), address),
                               arith::ConstantIntOp::create(*this, 0, 8));
}

void Emitter::store(Value value, Value pointer, int64_t offset) {
  if (value.getType().isInteger(1))
    value = arith::ExtUIOp::create(*this, getI8Type(), value);
  LLVM::StoreOp::create(*this, value, advance(pointer, integer(offset)),
                        alignmentOf(value.getType()));
}

Values Emitter::loadFields(TypeRange types, Value pointer) {
  Values values;
  for (Type type : types)
    values.push_back(load(type, pointer, std::ssize(values) * kFieldBytes));
  return values;
}

void Emitter::storeFields(ValueRange values, Value pointer) {
  for (auto [position, value] : llvm::enumerate(values))
    store(value, pointer, static_cast<int64_t>(position) * kFieldBytes);
}

Value Emitter::scratch(int64_t bytes) {
  auto needed = LLVM::LLVMArrayType::get(getI64Type(), llvm::divideCeil(bytes, kFieldBytes));
  if (!scratchMemory) {
    InsertionGuard guard(*this);
    setInsertionPointToStart(&function.front());
    scratchMemory = LLVM::AllocaOp::create(*this, pointerType(), needed, integer(1));
  }
  if (cast<LLVM::LLVMArrayType>(scratchMemory.getElemType()).getNumElements() <
      needed.getNumElements())
    scratchMemory.setElemType(needed);
  return scratchMemory;
}

Value Emitter::spill(ValueRange values) {
  Value memory = scratch(std::ssize(values) * kFieldBytes);
  storeFields(values, memory);
  return memory;
}

Value Emitter::call(StringRef name, Type result, ValueRange arguments) {
  LLVM::LLVMFuncOp &callee = functions[name];
  if (!callee) {
    OpBuilder top = atTopLevel();
    auto type = LLVM::LLVMFunctionType::get(result ? result : getType<LLVM::LLVMVoidType>(),
                                            llvm::to_vector(arguments.getTypes()));
    callee = LLVM::LLVMFuncOp::create(top, getLoc(), name, type);
    callee.setVisibility_(LLVM::Visibility::Hidden);
  }
  auto call = LLVM::CallOp::create(*this, callee, arguments);
  return result ? call.getResult() : Value();
}

Value Emitter::callRuntime(StringRef name, Type result, ValueRange arguments) {
  Values all{state()};
  llvm::append_range(all, arguments);
  return call("eddy_rt_" + name.str(), result, all);
}

Value Emitter::addressOfFunction(StringRef name) {
  LLVM::LLVMFuncOp &declaration = functions[name];
  if (!declaration) {
    OpBuilder top = atTopLevel();
    auto type = LLVM::LLVMFunctionType::get(getI32Type(), pointerType());
    declaration = LLVM::LLVMFuncOp::create(top, getLoc(), name, type);
  }
  return LLVM::AddressOfOp::create(*this, declaration);
}

Value Emitter::string(StringRef text) {
  LLVM::GlobalOp &global = strings[text];
  if (!global) {
    OpBuilder top = atTopLevel();
    auto type = LLVM::LLVMArrayType::get(getI8Type(), text.size() + 1);
    global = LLVM::GlobalOp::create(top, getLoc(), type, /*isConstant=*/true,
                                    LLVM::Linkage::Private, fmt::format("text.{}", strings.size()),
                                    getStringAttr(text.str() + '\0'), /*alignment=*/1);
  }
  return LLVM::AddressOfOp::create(*this, global);
}

Value Emitter::where() { return string(describe(getLoc())); }

void Emitter::when(Value condition, function_ref<void()> then, function_ref<void()> otherwise) {
  Block *test = getBlock();
  Block *after = createBlock(test->getParent(), std::next(test->getIterator()));
  auto emitSide = [&](function_ref<void()> side) {
    if (!side)
      return after;
    Block *first = createBlock(after);
    side();
    cf::BranchOp::create(*this, after);
    return first;
  };
  Block *whenTrue = emitSide(then), *whenFalse = emitSide(otherwise);
  setInsertionPointToEnd(test);
  cf::CondBranchOp::create(*this, condition, whenTrue, whenFalse);
  setInsertionPointToEnd(after);
}

ValueRange Emitter::beginFunction(StringRef name, TypeRange arguments, TypeRange results) {
  SmallVector<Type> inputs{pointerType()};
  llvm::append_range(inputs, arguments);
  OpBuilder top = atTopLevel();
  function = func::FuncOp::create(top, getLoc(), name, getFunctionType(inputs, results));
  scratchMemory = nullptr;
  setInsertionPointToEnd(function.addEntryBlock());
  return function.getArguments().drop_front();
}

Values Emitter::callHelper(StringRef name, ValueRange arguments, TypeRange results,
                           function_ref<Values(ValueRange)> body) {
  if (!helpers.contains(name)) {
    InsertionGuard guard(*this);
    llvm::SaveAndRestore caller(function);
    llvm::SaveAndRestore callersScratch(scratchMemory);
    Values returned = body(beginFunction(name, arguments.getTypes(), results));
    func::ReturnOp::create(*this, returned);
    helpers[name] = function;
  }
  Values all{state()};
  llvm::append_range(all, arguments);
  return func::CallOp::create(*this, helpers[name], all).getResults();
}

void Emitter::callHelper(StringRef name, ValueRange arguments,
                         function_ref<void(ValueRange)> body) {
  callHelper(name, arguments, {}, [&](ValueRange given) {
    body(given);
    return Values();
  });
}

void Emitter::runOnThreads(StringRef name, ValueRange captures,
                           function_ref<void(ValueRange, Value, Value)> task) {
  LLVM::LLVMFuncOp thunk = functions.lookup(name);
  if (!thunk) {
    InsertionGuard guard(*this);
    setInsertionPointToEnd(module.getBody());
    auto type = LLVM::LLVMFunctionType::get(getType<LLVM::LLVMVoidType>(),
                                            {pointerType(), getI64Type(), getI64Type()});
    functions[name] = thunk = LLVM::LLVMFuncOp::create(*this, name, type, LLVM::Linkage::Internal);
    setInsertionPointToEnd(thunk.addEntryBlock(*this));
    task(loadFields(captures.getTypes(), thunk.getArgument(0)), thunk.getArgument(1),
         thunk.getArgument(2));
    LLVM::ReturnOp::create(*this, ValueRange());
  }
  callRuntime("parallel", {}, {LLVM::AddressOfOp::create(*this, thunk), spill(captures)});
}

} // namespace eddy::codegen::control
