// The fused operators that onnxruntime's optimiser leaves in files, as functions of other
// operators.

#include "compiler/frontend/onnx/operators/microsoft/Schemas.h"

namespace eddy::importer::microsoft {
namespace {

void defineGelus() {
  define(declare("Gelu", {"X"}), [](const Call &) -> std::string { return "Y = Gelu (X)"; });
  define(declare("BiasGelu", {"A", "B"}),
         [](const Call &) -> std::string { return "X = Add (A, B)  Y = Gelu (X)"; });
  define(declare("FastGelu", {"X", "bias?"}), [](const Call &call) {
    return sumWithOptional(call, "sum", "X", 1, "bias") +
           R"(Y = Gelu <approximate = "tanh"> (sum))";
  });
  define(declare("QuickGelu", {"X"}).Attr("alpha", "", AttributeProto::FLOAT, 1.702F),
         [](const Call &) -> std::string {
           return R"(alpha = Constant <value_float: float = @alpha> ()
                     factor = CastLike (alpha, X)
                     scaled = Mul (X, factor)
                     gate = Sigmoid (scaled)
                     Y = Mul (X, gate))";
         });
}

/// The operand at `index` of a FusedMatMul, as a MatMul takes it.
std::string arrangedOperand(const Call &call, int index, const std::string &name) {
  auto isSet = [&](const std::string &flag) {
    return call.getAttribute(flag + name) && call.getAttribute(flag + name)->i() != 0;
  };
  int rank = call.getInputType(index)->tensor_type().shape().dim_size();
  auto axes = llvm::to_vector(llvm::seq(rank));
  if (isSet("transBatch")) {
    if (rank < 3)
      fault("transBatch{} needs a rank of at least 3, not {}", name, rank);
    std::rotate(axes.begin(), axes.begin() + 1, axes.end() - 1);
  }
  if (rank < 2)
    return fmt::format("arranged{0} = Identity ({0})\n", name);
  if (isSet("trans"))
    std::swap(axes[rank - 2], axes[rank - 1]);
  return fmt::format("arranged{0} = Transpose <perm = [{1}]> ({0})\n", name, fmt::join(axes, ", "));
}

void defineFusedMatMul(const std::string &name) {
  OpSchema schema = declare(name, {"A", "B"}).Attr("alpha", "", AttributeProto::FLOAT, 1.F);
  for (const char *flag : {"transA", "transB", "transBatchA", "transBatchB"})
    schema.Attr(flag, "", AttributeProto::INT, int64_t{0});
  define(schema, [](const Call &call) {
    return arrangedOperand(call, 0, "A") + arrangedOperand(call, 1, "B") +
           R"(product = MatMul (arrangedA, arrangedB)
              alpha = Constant <value_float: float = @alpha> ()
              factor = CastLike (alpha, A)
              Y = Mul (product, factor))";
  });
}

/// The schema of a standard operator that is followed by an activation.
OpSchema declareFused(const std::string &standard, Names inputs) {
  return withAttributesOf(declare("Fused" + standard, inputs), standard)
      .Attr("activation", "", AttributeProto::STRING, false);
}

std::string activationOf(const Call &call, Names supported) {
  const AttributeProto *given = call.getAttribute("activation");
  if (!given || given->s().empty())
    return "Identity";
  if (!llvm::is_contained(supported, given->s()))
    reject("'activation' is '{}', but must be one of: {}", given->s(), llvm::join(supported, ", "));
  return given->s();
}

std::string fusedGemm(const Call &call) {
  std::string activation =
      activationOf(call, {"Elu", "HardSigmoid", "LeakyRelu", "Relu", "Selu", "Sigmoid", "Softplus",
                          "Softsign", "Tanh", "ThresholdedRelu"});
  return fmt::format("sums = Gemm {} (A, B, C)  Y = {} {} (sums)", passedAttributes("Gemm"),
                     activation, passedAttributes(activation, "activation_"));
}

std::string fusedConv(const Call &call) {
  std::string activation =
      activationOf(call, {"Clip", "HardSigmoid", "LeakyRelu", "Relu", "Sigmoid", "Tanh"});
  std::string text = fmt::format("sums = Conv {} (X, W, B)\n", passedAttributes("Conv")) +
                     sumWithOptional(call, "total", "sums", 3, "Z");
  const AttributeProto *parameters = call.getAttribute("activation_params");
  auto parameter = [&](int index) {
    if (!parameters || index >= parameters->floats_size())
      reject("'activation_params' has too few values for {}", activation);
    return fmt::format("{:#}", parameters->floats(index));
  };
  if (activation == "Clip")
    return text + fmt::format(R"(lowest = Constant <value_float: float = {}> ()
                                 highest = Constant <value_float: float = {}> ()
                                 low = CastLike (lowest, X)
                                 high = CastLike (highest, X)
                                 Y = Clip (total, low, high))",
                              parameter(0), parameter(1));
  if (activation == "HardSigmoid")
    activation += fmt::format("<alpha: float = {}, beta: float = {}>", parameter(0), parameter(1));
  else if (activation == "LeakyRelu")
    activation += fmt::format("<alpha: float = {}>", parameter(0));
  return text + fmt::format("Y = {} (total)", activation);
}

void defineFusedLayers() {
  OpSchema gemm = declareFused("Gemm", {"A", "B", "C?"});
  for (const char *name : {"activation_alpha", "activation_beta", "activation_gamma"})
    gemm.Attr(name, "", AttributeProto::FLOAT, false);
  define(gemm, fusedGemm);
  define(declareFused("Conv", {"X", "W", "B?", "Z?"})
             .Attr("activation_params", "", AttributeProto::FLOATS, false),
         fusedConv);
}

void defineSkipNormalizations() {
  auto declareSkip = [](const std::string &name, Names inputs) {
    return declare(name, inputs, {"output", "mean?", "inv_std_var?", "input_skip_bias_sum?"})
        .Attr("epsilon", "", AttributeProto::FLOAT, 1e-12F);
  };
  static constexpr auto kTotal = [](const Call &call, int bias) {
    return "sum = Add (input, skip)\n" +
           sumWithOptional(call, "input_skip_bias_sum", "sum", bias, "bias");
  };
  define(declareSkip("SkipLayerNormalization", {"input", "skip", "gamma", "beta?", "bias?"}),
         [](const Call &call) {
           return kTotal(call, 4) + R"(output, mean, inv_std_var = LayerNormalization
               <epsilon: float = @epsilon> (input_skip_bias_sum, gamma, beta))";
         });
  define(declareSkip("SkipSimplifiedLayerNormalization", {"input", "skip", "gamma", "bias?"}),
         [](const Call &call) {
           return kTotal(call, 3) + R"(output, inv_std_var = SimplifiedLayerNormalization
               <epsilon: float = @epsilon> (input_skip_bias_sum, gamma)
               shape = Shape (inv_std_var)
               mean = ConstantOfShape (shape))";
         });
}

/// The inputs that both forms share have the same places.
std::string embedLayerNormalization(const Call &call, bool isQuantised) {
  auto real = [&](llvm::StringRef result, llvm::StringRef codes, llvm::StringRef input) {
    return isQuantised ? fmt::format("{0} = DequantizeLinear ({1}, {2}_scale, {2}_zero_point)\n",
                                     result.str(), codes.str(), input.str())
                       : fmt::format("{} = Identity ({})\n", result.str(), codes.str());
  };
  auto rows = [&](const std::string &table, llvm::StringRef ids) {
    return fmt::format("{0}_rows = Gather ({0}_embedding, {1})\n", table, ids.str()) +
           real(table + "s", table + "_rows", table + "_embedding");
  };
  bool hasPositions = !isQuantised && call.hasInput(8);
  std::string places = hasPositions ? "places = Identity (position_ids)" : R"(
      sizes = Shape <start = 1> (input_ids)
      length = Squeeze (sizes)
      first = Constant <value_int: int = 0> ()
      step = Constant <value_int: int = 1> ()
      places = Range (first, length, step))";
  std::string segments =
      call.hasInput(1) ? rows("segment", "segment_ids") + "embedding_sum = Add (placed, segments)"
                       : "embedding_sum = Identity (placed)";
  return fmt::format(R"({}
      {}
      placed = Add (words, positions)
      {}
      {}
      output = LayerNormalization <epsilon: float = @epsilon> (embedding_sum, factors, shifts)
      one = Constant <value: tensor = int32 {{1}}> ()
      {}
      counted = Cast <to = 6> (isValid)
      along = Constant <value_ints: ints = [1]> ()
      mask_index = ReduceSum <keepdims = 0> (counted, along))",
                     places, rows("word", "input_ids") + rows("position", "places"), segments,
                     real("factors", "gamma", "gamma") + real("shifts", "beta", "beta"),
                     call.hasInput(7) ? "isValid = Equal (mask, one)"
                                      : "isValid = Less (input_ids, input_ids)");
}

void defineEmbedLayerNormalization() {
  define(declare("EmbedLayerNormalization",
                 {"input_ids:I", "segment_ids:I?", "word_embedding", "position_embedding",
                  "segment_embedding?", "gamma", "beta", "mask:I?", "position_ids:I?"},
                 {"output", "mask_index:I?", "embedding_sum?"})
             .Attr("epsilon", "", AttributeProto::FLOAT, 1e-12F)
             .Attr("mask_index_type", "", AttributeProto::INT, false),
         [](const Call &call) { return embedLayerNormalization(call, false); });
  define(declare("QEmbedLayerNormalization",
                 {"input_ids:I", "segment_ids:I?", "word_embedding:A", "position_embedding:A",
                  "segment_embedding:A?", "gamma:A", "beta:A", "mask:I?", "word_embedding_scale",
                  "position_embedding_scale", "segment_embedding_scale?", "gamma_scale",
                  "beta_scale", "word_embedding_zero_point:A", "position_embedding_zero_point:A",
                  "segment_embedding_zero_point:A?", "gamma_zero_point:A", "beta_zero_point:A"},
                 {"output", "mask_index:I"})
             .Attr("epsilon", "", AttributeProto::FLOAT, 1e-12F),
         [](const Call &call) { return embedLayerNormalization(call, true); });
}

/// Files have it in ONNX's own domain, where a function could only use the file's own opset. It
/// is expanded with the other normalisations.
OpSchema declareSimplifiedLayerNormalization() {
  return declare("SimplifiedLayerNormalization", {"X", "scale:V"}, {"Y", "inv_std_var?"})
      .SetDomain(onnx::ONNX_DOMAIN)
      .Attr("axis", "", AttributeProto::INT, int64_t{-1})
      .Attr("epsilon", "", AttributeProto::FLOAT, 1e-5F)
      .Attr("stash_type", "", AttributeProto::INT, int64_t{onnx::TensorProto::FLOAT});
}

} // namespace

void addFusedLayers() {
  defineGelus();
  defineFusedMatMul("FusedMatMul");
  defineFusedMatMul("TransposeMatMul");
  defineEmbedLayerNormalization();
  defineFusedLayers();
  defineSkipNormalizations();
  onnx::RegisterSchema(declareSimplifiedLayerNormalization());
  // The optimiser also writes LayerNormalization into opsets from before ONNX had it.
  onnx::RegisterSchema(
      OpSchema(*onnx::OpSchemaRegistry::Schema("LayerNormalization", kOpset)).SinceVersion(1));
}

} // namespace eddy::importer::microsoft
