// Lets MLIR's inliner move the ops of one of our dialects.
#pragma once

#include <mlir/Transforms/InliningUtils.h>

namespace eddy {

struct InlinesAnywhere : mlir::DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;
  using DialectInlinerInterface::isLegalToInline;

  bool isLegalToInline(mlir::Operation *, mlir::Region *, bool, mlir::IRMapping &) const override {
    return true;
  }
  bool isLegalToInline(mlir::Region *, mlir::Region *, bool, mlir::IRMapping &) const override {
    return true;
  }
};

} // namespace eddy
