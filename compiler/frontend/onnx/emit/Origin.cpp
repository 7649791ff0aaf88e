#include "compiler/frontend/onnx/emit/Origin.h"

#include <mlir/IR/BuiltinAttributes.h>

namespace eddy::importer {
namespace {

thread_local mlir::LocationAttr currentOrigin;

} // namespace

Origin::Origin(mlir::NameLoc location) : previous(std::exchange(currentOrigin, location)) {}

Origin::Origin(mlir::MLIRContext *context, const std::string &description)
    : Origin(mlir::NameLoc::get(mlir::StringAttr::get(context, description))) {}

Origin::~Origin() { currentOrigin = previous; }

mlir::NameLoc Origin::current() { return llvm::cast<mlir::NameLoc>(currentOrigin); }

} // namespace eddy::importer
