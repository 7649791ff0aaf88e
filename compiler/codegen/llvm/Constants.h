// Constant data for the runtime to read, as LLVM IR.
#pragma once

#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>

namespace eddy::codegen {

/// Spells out the runtime's constant structures, field by field.
class Constants {
public:
  explicit Constants(llvm::Module &module) : module(module), context(module.getContext()) {}

  llvm::GlobalVariable *global(llvm::Constant *value) {
    return new llvm::GlobalVariable(module, value->getType(), /*isConstant=*/true,
                                    llvm::GlobalValue::PrivateLinkage, value);
  }
  /// Also serves as an array: its elements are of one type, so they are laid out alike.
  llvm::Constant *record(llvm::ArrayRef<llvm::Constant *> fields) {
    return llvm::ConstantStruct::getAnon(context, fields);
  }
  llvm::Constant *text(llvm::StringRef characters) {
    return global(llvm::ConstantDataArray::getString(context, characters));
  }
  llvm::Constant *integers(llvm::ArrayRef<int64_t> values) {
    return global(llvm::ConstantDataArray::get(context, values));
  }
  llvm::Constant *int32(int64_t value) {
    return llvm::ConstantInt::getSigned(llvm::Type::getInt32Ty(context), value);
  }
  llvm::Constant *int64(int64_t value) {
    return llvm::ConstantInt::getSigned(llvm::Type::getInt64Ty(context), value);
  }
  llvm::Constant *null() {
    return llvm::ConstantPointerNull::get(llvm::PointerType::getUnqual(context));
  }

protected:
  llvm::Module &module;
  llvm::LLVMContext &context;
};

} // namespace eddy::codegen
