#include "dialects/ctl/Ops.h"

#include "dialects/support/Inlining.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/DialectImplementation.h>

using namespace mlir;

namespace {

// The types of operands that all have a type printed elsewhere.
ParseResult parseRepeated(OpAsmParser &, ArrayRef<OpAsmParser::UnresolvedOperand> operands,
                          Type type, SmallVectorImpl<Type> &types) {
  types.assign(operands.size(), type);
  return success();
}

void printRepeated(OpAsmPrinter &, Operation *, ValueRange, Type, TypeRange) {}

struct Inlining : eddy::InlinesAnywhere {
  using InlinesAnywhere::InlinesAnywhere;
  using InlinesAnywhere::isLegalToInline;

  /// A failure would have to end the caller's block.
  bool isLegalToInline(Operation *, Operation *callee, bool) const override {
    return !isa<eddy::ctl::FailOp>(callee->getRegion(0).front().back());
  }

  using InlinesAnywhere::handleTerminator;
  /// Among several blocks, one that fails stays as it is.
  void handleTerminator(Operation *, Block *) const override {}
};

} // namespace

#include "dialects/ctl/Dialect.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "dialects/ctl/Types.cpp.inc"

#define GET_OP_CLASSES
#include "dialects/ctl/Ops.cpp.inc"

void eddy::ctl::CtlDialect::initialize() {
  addTypes<PartialType>();
  addInterfaces<Inlining>();
  addOperations<
#define GET_OP_LIST
#include "dialects/ctl/Ops.cpp.inc"
      >();
}
