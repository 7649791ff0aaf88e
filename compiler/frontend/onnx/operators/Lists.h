// Attributes that hold lists, as constant tensors.
#pragma once

#include "compiler/frontend/onnx/Node.h"

namespace eddy::importer {

/// The one of the attributes `names` that the node has, as a constant of rank 1: a list, a single
/// value or a tensor. An empty list counts as absent.
std::optional<Tensor> optionalList(const Node &node, llvm::ArrayRef<llvm::StringRef> names);
/// The same, but gives an empty list if there is no other, and rejects a node that has none.
Tensor requiredList(const Node &node, llvm::ArrayRef<llvm::StringRef> names);

inline int64_t lengthOfList(const Tensor &list) { return list.size(0).constant().value(); }

/// Rejects the node unless the attribute `name` has `expected` values.
void checkLength(llvm::StringRef name, size_t length, size_t expected);

} // namespace eddy::importer
