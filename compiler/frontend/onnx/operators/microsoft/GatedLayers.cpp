// The layers around linear attention, in the hybrid decoders that onnxruntime-genai builds.

#include "compiler/frontend/onnx/operators/microsoft/Schemas.h"

namespace eddy::importer::microsoft {
namespace {

using enum ElementType;

Tensor expandGatedAdd(Node &node) {
  Tensor x = node.input(0);
  if (x.rank() == 0 || node.hasInput(3))
    reject("it needs an axis of features, and takes no gate_weight");
  Tensor y = requireShape(node.input(1), x.shape(), "Y");
  Tensor gate = requireShape(node.input(2), replaced(x.shape(), x.rank() - 1, 1), "gate");
  return map(x.shape(), x.type(), [&](Scalars i) { return x(i) + y(i) * gate(i); });
}

/// Each run of as many features as there are scales is normalised on its own.
Tensor expandGatedRmsNorm(Node &node) {
  Tensor given = node.input(0), scale = node.input(1);
  requireRank(scale, 1, "scale");
  Scalar width = scale.size(0);
  require(given.rank() > 0 ? width > 0 && given.size(-1) % width == 0 : Scalar(false),
          "X of shape {} does not have runs of {} features", {given.shape(), width});
  Shape shape = joined(given.shape().drop_back(), {given.size(-1) / width, width});
  Tensor x = reshape(given, shape),
         gate = reshape(requireShape(node.input(2), given.shape(), "gate"), shape);
  ElementType type = computeType(x.type());
  Tensor squares =
      reduceAxes(Combine::Add, shape, given.rank(), type, [&](Scalars i) { return x(i) * x(i); });
  Tensor factors = map(squares.shape(), type, [&](Scalars i) {
    return 1 / sqrt(squares(i) / width.to(type) + node.real("epsilon"));
  });
  bool isSigmoid = node.choice("activation", {"silu", "swish", "sigmoid"}) == "sigmoid";
  Tensor y = map(shape, x.type(), [&](Scalars i) {
    Scalar open = isSigmoid ? sigmoid(gate(i)) : gate(i) * sigmoid(gate(i));
    return x(i) * factors(i.drop_back()) * scale(i.back()) * open;
  });
  return reshape(y, given.shape());
}

std::string linearAttentionGate(const Call &call) {
  return std::string(R"(wide = CastLike (a, dt_bias)
                        shifted = Add (wide, dt_bias)
                        rate = Softplus (shifted)
                        scaled = Mul (decay_scale, rate)
                        decay = CastLike (scaled, a) )") +
         (call.hasInput(3) ? "beta = Sigmoid (b)" : "");
}

/// ONNX has taken the operator over, but for the attributes of `defaults`, which must keep those
/// values.
void defineAsStandard(const std::string &name, Names inputs,
                      const std::map<std::string, int64_t> &defaults) {
  const OpSchema &standard = *onnx::OpSchemaRegistry::Schema(name, kNewestOpset);
  OpSchema schema = declare(name, inputs, {"output", "present_state?"});
  for (const auto &entry : standard.attributes())
    schema.Attr(entry.second);
  for (const auto &entry : defaults)
    schema.Attr(entry.first, "", AttributeProto::INT, false);
  auto operands =
      llvm::map_to_vector(schema.inputs(), [](const auto &input) { return input.GetName(); });
  define(
      schema,
      [=](const Call &call) {
        for (const auto &[attribute, value] : defaults)
          if (call.getAttribute(attribute) && call.getAttribute(attribute)->i() != value)
            reject("'{}' must be {}", attribute, value);
        return fmt::format("output, present_state = {} {} ({})", name,
                           passedAttributes(name, "", kNewestOpset), fmt::join(operands, ", "));
      },
      kNewestOpset);
}

} // namespace

void addGatedLayers(Registry &registry) {
  add(registry, declare("GatedAdd", {"X", "Y", "gate", "gate_weight?"}, {"output"}), expandGatedAdd,
      "no gate_weight");
  add(registry,
      declare("GatedRMSNorm", {"X", "scale", "gate"})
          .Attr("activation", "", AttributeProto::STRING, false)
          .Attr("epsilon", "", AttributeProto::FLOAT, 1e-5F),
      expandGatedRmsNorm);
  define(
      declare("LinearAttentionGate", {"a", "dt_bias:V", "decay_scale:V", "b?"}, {"decay", "beta?"}),
      linearAttentionGate);
  defineAsStandard("CausalConvWithState", {"input", "weight", "bias?", "past_state?"},
                   {{"ndim", 1}, {"dilation", 1}, {"channels_last", 0}, {"state_window", 0}});
  defineAsStandard("LinearAttention", {"query", "key", "value", "past_state:V?", "decay?", "beta?"},
                   {{"state_window", 0}});
}

} // namespace eddy::importer::microsoft
