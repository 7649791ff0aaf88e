#include "dialects/nn/Ops.h"

#include "dialects/support/Inlining.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/DialectImplementation.h>

#include "dialects/nn/Dialect.cpp.inc"
#include "dialects/nn/Enums.cpp.inc"
#include "dialects/nn/Interfaces.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "dialects/nn/Types.cpp.inc"

#define GET_OP_CLASSES
#include "dialects/nn/Ops.cpp.inc"

using namespace mlir;

namespace eddy::nn {

void NNDialect::initialize() {
  addTypes<SequenceType>();
  addInterfaces<InlinesAnywhere>();
  addOperations<
#define GET_OP_LIST
#include "dialects/nn/Ops.cpp.inc"
      >();
}

Operation *NNDialect::materializeConstant(OpBuilder &builder, Attribute value, Type type,
                                          Location loc) {
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

SmallVector<Type> elementTypes(Type tensor) {
  auto shaped = cast<ShapedType>(tensor);
  return SmallVector<Type>(shaped.getNumElements(), shaped.getElementType());
}

Type sequenceOf(Type tensor) {
  return SequenceType::get(tensor.getContext(), getElementTypeOrSelf(tensor));
}

} // namespace eddy::nn
