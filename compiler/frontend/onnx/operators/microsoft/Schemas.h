// onnxruntime's own operators. ONNX has no schemas for them, so each family declares its own.
#pragma once

#include "compiler/frontend/onnx/operators/Expansion.h"

#include <onnx/defs/schema.h>

namespace eddy::importer::microsoft {

using onnx::AttributeProto;
using onnx::OpSchema;
using Call = onnx::FunctionBodyBuildContext;
using Names = llvm::ArrayRef<llvm::StringRef>;

/// The functions that define operators are written in this opset.
inline constexpr int kOpset = 21;

/// A port is `NAME`, or `NAME:TYPE` unless its type is T, and may end in `?` for optional or `*`
/// for any number. The types T and V are floats, A, B and C are bytes, S is string, I is int32, J
/// is int32 or int64, and X, Y and Z are any.
OpSchema declare(const std::string &name, Names inputs, Names outputs = {"Y"});

/// Adds attributes that have no default. One whose name ends in `!` is required.
OpSchema withAttributes(OpSchema schema, AttributeProto::AttributeType type, Names names);

/// Adds those of a standard operator.
OpSchema withAttributesOf(OpSchema schema, const std::string &standard);

/// `body` gives the text of the nodes that a call stands for.
void define(OpSchema schema, std::function<std::string(const Call &call)> body, int opset = kOpset);

/// Registers an operator that is expanded directly.
template <typename Expansion>
void add(Registry &registry, OpSchema schema, Expansion expand, std::string limits = "") {
  registry.add(schema.domain() + "." + schema.Name(), expand, std::move(limits));
  onnx::RegisterSchema(std::move(schema));
}

/// Text for `operand`, plus the input at `index` if there is one.
std::string sumWithOptional(const Call &call, llvm::StringRef result, llvm::StringRef operand,
                            int index, llvm::StringRef input);

/// A list that passes on each attribute of a standard operator, from the one with `prefix` added.
std::string passedAttributes(const std::string &standard, const std::string &prefix = "",
                             int opset = kOpset);

// One for each file of this folder.
void addAttention(Registry &registry);
void addBlockQuantised(Registry &registry);
void addExperts(Registry &registry);
void addFusedLayers();
void addGatedLayers(Registry &registry);
void addGroupQueryAttention(Registry &registry);
void addQuantisedLayers(Registry &registry);
void addQuantisedLstm(Registry &registry);
void addRotary(Registry &registry);
void addSearches(Registry &registry);
void addTokenizer(Registry &registry);

/// Registers them all.
void addOperators(Registry &registry);

} // namespace eddy::importer::microsoft
