// The operators on 8-bit tensors that onnxruntime's quantiser writes. Most are functions of
// other operators.

#include "compiler/frontend/onnx/operators/microsoft/Schemas.h"
#include "compiler/frontend/onnx/operators/quantised/Linear.h"

namespace eddy::importer::microsoft {
namespace {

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

/// The input `name`, whose scale and zero point are named after it, as `real{name}`.
std::string dequantised(llvm::StringRef name) {
  return fmt::format("real{0} = DequantizeLinear ({0}, {0}_scale, {0}_zero_point)\n", name.str());
}

/// `real` as the output Y. Without a zero point at `index`, it has the type of the input X.
std::string quantised(const Call &call, int index) {
  return (call.hasInput(index)
              ? "offset = Identity (Y_zero_point)"
              : "none = Constant <value_int: int = 0> ()  offset = CastLike (none, X)") +
         std::string("\nY = QuantizeLinear (real, Y_scale, offset)");
}

OpSchema declareUnary(const std::string &standard) {
  return declare("QLinear" + standard,
                 {"X:A", "X_scale", "X_zero_point:A?", "Y_scale", "Y_zero_point:A?"}, {"Y:A"});
}

void defineElementwise() {
  for (std::string standard : {"Add", "Mul"})
    define(declare("QLinear" + standard,
                   {"X:A", "X_scale", "X_zero_point:A?", "B:A", "B_scale", "B_zero_point:A?",
                    "Y_scale", "Y_zero_point:A?"},
                   {"Y:A"}),
           [standard](const Call &call) {
             return dequantised("X") + dequantised("B") +
                    fmt::format("real = {} (realX, realB)\n", standard) + quantised(call, 7);
           });
  for (std::string standard : {"Sigmoid", "LeakyRelu"}) {
    define(withAttributesOf(declareUnary(standard), standard), [standard](const Call &call) {
      return dequantised("X") +
             fmt::format("real = {} {} (realX)\n", standard, passedAttributes(standard)) +
             quantised(call, 4);
    });
  }
}

/// Before opset 13, all axes from the given one on count as one.
std::string quantisedSoftmax(const Call &call) {
  constexpr int64_t kFirstOpsetAlongOneAxis = 13;
  const AttributeProto *axis = call.getAttribute("axis");
  std::string real = call.getAttribute("opset")->i() >= kFirstOpsetAlongOneAxis
                         ? "real = Softmax <axis = {}> (realX)\n"
                         : R"(rows = Flatten <axis = {}> (realX)
                              shares = Softmax (rows)
                              shape = Shape (realX)
                              real = Reshape <allowzero = 1> (shares, shape) )";
  return dequantised("X") + fmt::format(fmt::runtime(real), axis ? axis->i() : -1) +
         quantised(call, 4);
}

void defineSelections() {
  define(withAttributes(declareUnary("Softmax"), AttributeProto::INT, {"axis", "opset!"}),
         quantisedSoftmax);
  define(declare("QLinearWhere",
                 {"condition:X", "X:A", "X_scale", "X_zero_point:A", "B:A", "B_scale",
                  "B_zero_point:A", "Y_scale", "Y_zero_point:A"},
                 {"Y:A"}),
         [](const Call &call) {
           return dequantised("X") + dequantised("B") + "real = Where (condition, realX, realB)\n" +
                  quantised(call, 8);
         });
}

/// Each piece comes with its scale and zero point, and is requantised on its own.
Tensor expandQLinearConcat(Node &node) {
  if (node.inputCount() < 5 || node.inputCount() % 3 != 2)
    reject("it needs a scale and a zero point for each piece");
  ElementType type = node.datum(1).element;
  Scalar scale = node.scalar(0), zeroPoint = node.scalar(1);
  int64_t axis = checkedAxis(node.integer("axis"), node.input(2).rank());
  llvm::SmallVector<Tensor, 4> pieces;
  for (size_t input = 2; input < node.inputCount(); input += 3) {
    Tensor x = node.input(input);
    if (x.type() != type || node.datum(input + 2).element != type ||
        node.datum(input + 1).element != scale.type())
      reject("each piece and its zero point must be {}, and its scale {}", type, scale.type());
    requireRank(x, node.input(2).rank(), "each piece");
    x = requireShape(x, replaced(node.input(2).shape(), axis, x.size(axis)), "each piece");
    Scalar ownScale = node.scalar(input + 1), offset = node.scalar(input + 2).to(scale.type());
    pieces.push_back(map(x.shape(), type, [&](Scalars i) {
      return quantise((x(i).to(scale.type()) - offset) * ownScale / scale, zeroPoint, type);
    }));
  }
  return concat(pieces, axis);
}

bool hasChannelsLast(const Call &call) {
  const AttributeProto *flag = call.getAttribute("channels_last");
  return flag && flag->i() != 0;
}

/// `result = node (image others)`, for a node that takes its channels first.
std::string onImage(const Call &call, bool isLast, llvm::StringRef result, const std::string &node,
                    llvm::StringRef image, llvm::StringRef others = "") {
  if (!isLast)
    return fmt::format("{} = {} ({}{})\n", result.str(), node, image.str(), others.str());
  int rank = call.getInputType(0)->tensor_type().shape().dim_size();
  if (rank < 3)
    fault("X must have a rank of at least 3, not {}", rank);
  auto first = llvm::to_vector(llvm::seq(rank)), last = first;
  std::rotate(first.begin() + 1, first.end() - 1, first.end());
  std::rotate(last.begin() + 1, last.begin() + 2, last.end());
  return fmt::format(R"(planes = Transpose <perm = [{}]> ({})
                        made = {} (planes{})
                        {} = Transpose <perm = [{}]> (made) )",
                     fmt::join(first, ", "), image.str(), node, others.str(), result.str(),
                     fmt::join(last, ", "));
}

/// What onnxruntime's optimiser makes of a quantised network, at its highest level.
void defineChannelsLast() {
  OpSchema convolution = declare("QLinearConv",
                                 {"x:A", "x_scale", "x_zero_point:A", "w:B", "w_scale",
                                  "w_zero_point:B", "y_scale", "y_zero_point:C", "B:I?"},
                                 {"y:C"});
  define(withAttributesOf(convolution, "QLinearConv")
             .Attr("channels_last", "", AttributeProto::INT, false),
         [](const Call &call) {
           return onImage(
               call, hasChannelsLast(call), "y", "QLinearConv" + passedAttributes("QLinearConv"),
               "x", ", x_scale, x_zero_point, w, w_scale, w_zero_point, y_scale, y_zero_point, B");
         });
  define(withAttributesOf(declare("NhwcMaxPool", {"x:A"}, {"y:A"}), "MaxPool"),
         [](const Call &call) {
           return onImage(call, /*isLast=*/true, "y", "MaxPool" + passedAttributes("MaxPool"), "x");
         });
}

void definePooling() {
  for (std::string standard : {"GlobalAveragePool", "AveragePool"}) {
    OpSchema schema = declareUnary(standard).Attr("channels_last", "", AttributeProto::INT, false);
    define(withAttributesOf(schema, standard), [standard](const Call &call) {
      return dequantised("X") +
             onImage(call, hasChannelsLast(call), "real", standard + passedAttributes(standard),
                     "realX") +
             quantised(call, 4);
    });
  }
}

std::string quantisedGemm(const Call &call) {
  auto arranged = [&](const std::string &name) {
    const AttributeProto *transposes = call.getAttribute("trans" + name);
    return fmt::format("arranged{0} = {1} ({0})\n", name,
                       transposes && transposes->i() ? "Transpose" : "Identity");
  };
  return arranged("A") + arranged("B") +
         "products = MatMulInteger (arrangedA, arrangedB, a_zero_point, b_zero_point)\n" +
         sumWithOptional(call, "sums", "products", 6, "C") +
         R"(levels = CastLike (sums, a_scale)
            alpha = Constant <value_float: float = @alpha> ()
            scaled = Mul (alpha, a_scale)
            scale = Mul (scaled, b_scale)
            real = Mul (levels, scale) )" +
         (call.hasInput(7) ? "Y = QuantizeLinear (real, y_scale, y_zero_point)"
                           : "Y = Identity (real)");
}

void defineGemm() {
  OpSchema schema = declare("QGemm",
                            {"A:A", "a_scale", "a_zero_point:A", "B:B", "b_scale", "b_zero_point:B",
                             "C:I?", "y_scale?", "y_zero_point:C?"},
                            {"Y:Y"});
  define(withAttributes(schema, AttributeProto::INT, {"transA", "transB"})
             .Attr("alpha", "", AttributeProto::FLOAT, 1.F),
         quantisedGemm);
}

/// They are ONNX's own, for opsets that lack 16-bit and 4-bit integers.
void defineConversions() {
  auto defineAs = [](OpSchema schema) {
    define(schema.Attr("axis", "", AttributeProto::INT, int64_t{1}),
           [name = schema.Name()](const Call &) {
             return fmt::format("Y = {} <axis: int = @axis> (x, scale, zero_point)", name);
           });
  };
  defineAs(declare("QuantizeLinear", {"x", "scale", "zero_point:X?"}, {"Y:X"}));
  defineAs(declare("DequantizeLinear", {"x:X", "scale", "zero_point:X?"}));
}

} // namespace

void addQuantisedLayers(Registry &registry) {
  add(registry,
      withAttributes(declare("QLinearConcat", {"Y_scale", "Y_zero_point:A", "inputs:X*"}, {"Y:A"}),
                     AttributeProto::INT, {"axis!"}),
      expandQLinearConcat);
  defineSelections();
  defineQuantisedProducts();
  defineElementwise();
  definePooling();
  defineChannelsLast();
  defineGemm();
  defineConversions();
}

} // namespace eddy::importer::microsoft
