// The fused operators that onnxruntime's optimiser leaves in files. ONNX has no schemas for them,
// so they are declared here, and all but one are defined by a function of other operators.

#include "compiler/frontend/onnx/operators/Expansion.h"

#include <onnx/defs/function.h>
#include <onnx/defs/schema.h>

namespace eddy::importer {
namespace {

using onnx::AttributeProto;
using onnx::OpSchema;
using Call = onnx::FunctionBodyBuildContext;
using Names = llvm::ArrayRef<llvm::StringRef>;

constexpr const char *kDomain = "com.microsoft";
/// The functions below are written in this opset.
constexpr int kOpset = 20;

/// An input is `NAME`, or `NAME:TYPE` unless its type is T. Like an output, it may end in `?` for
/// optional. The types T and V are floats, and A and B are bytes.
OpSchema declare(const std::string &name, Names inputs, Names outputs = {"Y"}) {
  OpSchema schema(name, "", 0);
  auto optionOf = [](llvm::StringRef port) {
    return port.ends_with("?") ? OpSchema::Optional : OpSchema::Single;
  };
  for (auto [index, port] : llvm::enumerate(inputs)) {
    auto [input, type] = port.rtrim('?').split(':');
    schema.Input(static_cast<int>(index), input.str(), "", type.empty() ? "T" : type.str(),
                 optionOf(port));
  }
  for (auto [index, port] : llvm::enumerate(outputs))
    schema.Output(static_cast<int>(index), port.rtrim('?').str(), "", "T", optionOf(port));
  for (const char *type : {"T", "V"})
    schema.TypeConstraint(type, OpSchema::all_float_types_ir4(), "");
  for (const char *type : {"A", "B"})
    schema.TypeConstraint(type, {"tensor(int8)", "tensor(uint8)"}, "");
  return schema.SetDomain(kDomain).SinceVersion(1);
}

/// `body` gives the text of the nodes that a call stands for.
void define(OpSchema schema, std::string (*body)(const Call &call)) {
  schema.SetContextDependentFunctionBodyBuilder(
      [body](const Call &call, const OpSchema &self, onnx::FunctionProto &function) {
        onnx::FunctionBuilder(function).AddOpset("", kOpset).Add(body(call).c_str());
        self.BuildFunction(function);
        return true;
      });
  onnx::RegisterSchema(std::move(schema));
}

/// `operand`, plus the input at `index` if there is one.
std::string sumWithOptional(const Call &call, llvm::StringRef result, llvm::StringRef operand,
                            int index, llvm::StringRef input) {
  return call.hasInput(index)
             ? fmt::format("{} = Add ({}, {})\n", result.str(), operand.str(), input.str())
             : fmt::format("{} = Identity ({})\n", result.str(), operand.str());
}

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

void defineFusedMatMul() {
  OpSchema schema =
      declare("FusedMatMul", {"A", "B"}).Attr("alpha", "", AttributeProto::FLOAT, 1.F);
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

std::string scaledIntegerProduct(const Call &call, llvm::StringRef a, int bias) {
  return fmt::format(R"(sums = MatMulInteger ({}, B, a_zero_point, b_zero_point)
                        levels = CastLike (sums, b_scale)
                        scale = Mul (a_scale, b_scale)
                        product = Mul (levels, scale) )",
                     a.str()) +
         sumWithOptional(call, "Y", "product", bias, "bias");
}

void defineQuantisedProducts() {
  define(declare("MatMulIntegerToFloat", {"A:A", "B:B", "a_scale", "b_scale", "a_zero_point:A?",
                                          "b_zero_point:B?", "bias?"}),
         [](const Call &call) { return scaledIntegerProduct(call, "A", 6); });
  define(declare("DynamicQuantizeMatMul", {"A", "B:B", "b_scale", "b_zero_point:B?", "bias?"}),
         [](const Call &call) {
           return "bytes, a_scale, a_zero_point = DynamicQuantizeLinear (A)\n" +
                  scaledIntegerProduct(call, "bytes", 4);
         });
}

/// A list that passes on each attribute of a standard operator, from the one with `prefix` added.
std::string passedAttributes(const std::string &standard, const std::string &prefix = "") {
  std::vector<std::string> list;
  for (const auto &[name, attribute] :
       onnx::OpSchemaRegistry::Schema(standard, kOpset)->attributes())
    list.push_back(fmt::format("{0}: {1} = @{2}{0}", name,
                               onnx::AttributeTypeNameMap::ToString(attribute.type), prefix));
  return list.empty() ? "" : fmt::format("<{}>", fmt::join(list, ", "));
}

/// The schema of a standard operator that is followed by an activation.
OpSchema declareFused(const std::string &standard, Names inputs) {
  OpSchema schema = declare("Fused" + standard, inputs);
  for (const auto &entry : onnx::OpSchemaRegistry::Schema(standard, kOpset)->attributes())
    schema.Attr(entry.second);
  return schema.Attr("activation", "", AttributeProto::STRING, false);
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

void declareMicrosoftOperators() {
  onnx::OpSchemaRegistry::DomainToVersionRange::Instance().AddDomainToVersion(kDomain, 1, 1);
  defineGelus();
  defineFusedMatMul();
  defineQuantisedProducts();
  defineFusedLayers();
  defineSkipNormalizations();
  onnx::RegisterSchema(declareSimplifiedLayerNormalization());
  // The optimiser also writes LayerNormalization into opsets from before ONNX had it.
  onnx::RegisterSchema(
      OpSchema(*onnx::OpSchemaRegistry::Schema("LayerNormalization", kOpset)).SinceVersion(1));
}

} // namespace eddy::importer
