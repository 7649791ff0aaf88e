#include "compiler/constants/Release.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/IR/BuiltinDialect.h>
#include <mlir/IR/DialectResourceBlobManager.h>

using namespace mlir;

namespace eddy::constants {

void releaseUnused(ModuleOp module) {
  DenseSet<StringRef> used;
  module.walk([&](arith::ConstantOp constant) {
    if (auto weight = dyn_cast<DenseResourceElementsAttr>(constant.getValue()))
      used.insert(weight.getRawHandle().getKey());
  });
  DialectResourceBlobManager &blobs =
      DenseResourceElementsHandle::getManagerInterface(module.getContext()).getBlobManager();
  SmallVector<StringRef> unused;
  blobs.getBlobMap([&](const auto &entries) {
    for (StringRef name : entries.keys())
      if (!used.contains(name))
        unused.push_back(name);
  });
  for (StringRef name : unused)
    blobs.update(name, AsmResourceBlob());
}

} // namespace eddy::constants
