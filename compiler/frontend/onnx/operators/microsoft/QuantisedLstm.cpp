// An LSTM with 8-bit weights. Its whole input is quantised at once, and its hidden state on each
// step.

#include "compiler/frontend/onnx/operators/RecurrentLayer.h"
#include "compiler/frontend/onnx/operators/microsoft/Schemas.h"
#include "compiler/frontend/onnx/operators/quantised/Integers.h"
#include "compiler/frontend/onnx/operators/quantised/Linear.h"

namespace eddy::importer::microsoft {
namespace {

/// W or R, as `[directions, terms, gates]`.
Quantised weightOf(const Node &node, size_t input) {
  Tensor codes = node.input(input);
  requireRank(codes, 3, input == 1 ? "W" : "R");
  auto parameter = [&](size_t at, llvm::StringRef role) {
    Tensor given = node.input(at);
    Shape shape{codes.size(0), given.rank() == 1 ? Scalar(1) : codes.size(2)};
    given = requireShape(given, Scalars(shape).take_front(given.rank() == 1 ? 1 : 2), role);
    return reshape(given, inserted(shape, 1, 1));
  };
  size_t first = 6 + 2 * input;
  return {{codes, parameter(first + 1, "a zero point")}, parameter(first, "a scale")};
}

Data expandDynamicQuantizeLstm(Node &node) {
  std::array weights{weightOf(node, 1), weightOf(node, 2)};
  RecurrentCell cell = lstmCell(node, node.input(2).size(1));
  cell.multiply = [&](const Tensor &x, size_t input, int64_t direction) {
    const Quantised &weight = weights[input - 1];
    Quantised rows = quantiseDynamically(x);
    Tensor sums = multiplyCodes(rows.codes, {take(weight.codes.values, 0, direction),
                                             take(weight.codes.zeroPoints, 0, direction)});
    return map(sums.shape(), ElementType::Float, [&](Scalars i) {
      return sums(i).to(ElementType::Float) *
             (rows.scales(i) * weight.scales({direction, 0, i.back()}));
    });
  };
  return expandRecurrentLayer(node, cell);
}

} // namespace

void addQuantisedLstm(Registry &registry) {
  OpSchema schema =
      declare("DynamicQuantizeLSTM",
              {"X", "W:B", "R:B", "B?", "sequence_lens:I?", "initial_h?", "initial_c?", "P?",
               "W_scale", "W_zero_point:B", "R_scale", "R_zero_point:B"},
              {"Y?", "Y_h?", "Y_c?"});
  add(registry, withAttributesOf(schema, "LSTM"), expandDynamicQuantizeLstm);
}

} // namespace eddy::importer::microsoft
