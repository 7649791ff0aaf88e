// Operators that ONNX has removed or deprecated, and that files still have. Those that resemble a
// current operator are expanded in its family.

#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/Lists.h"

#include <onnx/defs/schema.h>

namespace eddy::importer {
namespace {

using onnx::AttributeProto;
using onnx::OpSchema;

/// An operator of opset 1 from one tensor to another of the same type.
OpSchema declare(const std::string &name,
                 const std::vector<std::string> &types = OpSchema::all_float_types_ir4(),
                 OpSchema::FormalParameterOption input = OpSchema::Single) {
  return OpSchema(name, "", 0)
      .Input(0, "input", "", "T", input)
      .Output(0, "output", "", "T")
      .TypeConstraint("T", types, "")
      .SinceVersion(1);
}

OpSchema declareActivation(const std::string &name, float beta) {
  return declare(name)
      .Attr("alpha", "", AttributeProto::FLOAT, 1.F)
      .Attr("beta", "", AttributeProto::FLOAT, beta);
}

/// ONNX dropped their schemas in opset 10.
void declareExperimentalOperators() {
  OpSchema schemas[] = {
      declareActivation("Affine", 0),
      declareActivation("ParametricSoftplus", 1),
      declareActivation("ScaledTanh", 1),
      declare("Crop")
          .Attr("border", "", AttributeProto::INTS)
          .Attr("scale", "", AttributeProto::INTS, false),
      declare("DynamicSlice", OpSchema::all_tensor_types())
          .Input(1, "starts", "", "Tind")
          .Input(2, "ends", "", "Tind")
          .Input(3, "axes", "", "Tind", OpSchema::Optional)
          .TypeConstraint("Tind", {"tensor(int32)", "tensor(int64)"}, ""),
      declare("GivenTensorFill", OpSchema::all_float_types_ir4(), OpSchema::Optional)
          .Attr("values", "", AttributeProto::FLOATS)
          .Attr("shape", "", AttributeProto::INTS, false)
          .Attr("input_as_shape", "", AttributeProto::INT, false)
          .Attr("extra_shape", "", AttributeProto::INTS, false),
      declare("ImageScaler")
          .Attr("scale", "", AttributeProto::FLOAT, 1.F)
          .Attr("bias", "", AttributeProto::FLOATS, false),
      declare("MeanVarianceNormalization")
          .Attr("across_channels", "", AttributeProto::INT, int64_t{0})
          .Attr("normalize_variance", "", AttributeProto::INT, int64_t{1}),
      declare("Scale").Attr("scale", "", AttributeProto::FLOAT, 1.F),
      declare("ThresholdedRelu").Attr("alpha", "", AttributeProto::FLOAT, 1.F),
  };
  for (OpSchema &schema : schemas)
    onnx::RegisterSchema(std::move(schema));
}

/// A deprecated schema refuses every node. Without it, the version before it holds.
void liftDeprecations() {
  onnx::DeregisterSchema("Scatter", 11, onnx::ONNX_DOMAIN);
  onnx::DeregisterSchema("Upsample", 10, onnx::ONNX_DOMAIN);
  onnx::DeregisterSchema("TreeEnsembleClassifier", 5, onnx::AI_ONNX_ML_DOMAIN);
  onnx::DeregisterSchema("TreeEnsembleRegressor", 5, onnx::AI_ONNX_ML_DOMAIN);
  // This one has no earlier version, and the later one takes the same nodes.
  onnx::DeregisterSchema("GroupNormalization", 18, onnx::ONNX_DOMAIN);
  onnx::RegisterSchema(
      OpSchema(*onnx::OpSchemaRegistry::Schema("GroupNormalization", 21)).SinceVersion(18));
}

/// `border` is left, top, right and bottom. `scale` is the height and width of the result.
Tensor expandCrop(Node &node) {
  Tensor x = node.input(0);
  requireRank(x, 4, "the input");
  Shape border = scalarsOf(node.integers("border", 4, 0));
  Shape sizes = node.integers("scale").empty()
                    ? Shape{x.size(2) - border[1] - border[3], x.size(3) - border[0] - border[2]}
                    : scalarsOf(node.integers("scale", 2, 0));
  Scalar fits = border[1] + sizes[0] <= x.size(2) && border[0] + sizes[1] <= x.size(3);
  for (const Scalar &length : joined(border, sizes))
    fits = fits && length >= 0 && length <= kMaxSize;
  require(fits, "cannot crop the shape {} to {} within the borders {}", {x.shape(), sizes, border});
  return slice(slice(x, 2, border[1], sizes[0]), 3, border[0], sizes[1]);
}

Tensor expandGivenTensorFill(Node &node) {
  Tensor values = requiredList(node, {"values"});
  Shape shape = scalarsOf(node.integers("shape"));
  if (node.hasInput(0)) {
    values = cast(values, node.datum(0).element);
    if (!node.has("shape"))
      shape = joined(node.flag("input_as_shape") ? node.list(0) : Shape(node.input(0).shape()),
                     scalarsOf(node.integers("extra_shape")));
  }
  requireValidShape(shape);
  require(product(shape) == values.count(), "{} values do not fill the shape {}",
          {values.count(), shape});
  return reshape(values, shape);
}

/// Scale is the same without a bias, and for any rank.
Tensor expandImageScaler(Node &node) {
  Tensor x = node.input(0);
  std::optional<Tensor> bias = optionalList(node, {"bias"});
  if (bias) {
    requireRank(x, 4, "the input");
    bias = requireShape(*bias, x.size(1), "bias");
  }
  return map(x.shape(), x.type(), [&](Scalars i) {
    Scalar scaled = x(i) * node.real("scale");
    return bias ? scaled + (*bias)(i[1]).to(scaled.type()) : scaled;
  });
}

} // namespace

void declareRetiredOperators() {
  declareExperimentalOperators();
  liftDeprecations();
}

void addRetiredOperators(Registry &registry) {
  registry.add("Crop", expandCrop);
  registry.add("GivenTensorFill", expandGivenTensorFill);
  registry.add("ImageScaler", expandImageScaler);
  registry.add("Scale", expandImageScaler);
}

} // namespace eddy::importer
