#include "compiler/frontend/onnx/emit/Branch.h"
#include "compiler/frontend/onnx/operators/ControlFlow.h"
#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/Pad.h"

namespace eddy::importer {
namespace {

struct ScanInput {
  Tensor tensor;
  int64_t axis;
  bool isReversed;
};

/// The number of state variables, among the inputs from `first` on.
size_t countStates(const Node &node, size_t first) {
  int64_t scanned = node.integer("num_scan_inputs");
  auto inputs = static_cast<int64_t>(node.inputCount() - first);
  if (scanned < 1 || scanned > inputs)
    reject("num_scan_inputs is {}, but it has {} inputs", scanned, inputs);
  size_t states = inputs - scanned;
  if (node.subgraph("body").outputs.size() < states)
    reject("its body has fewer outputs than its {} state variables", states);
  return states;
}

/// Returns the final states, then the scan outputs stacked along their first axis.
Data scan(const Node &node, const Data &initial, llvm::ArrayRef<ScanInput> inputs,
          const Scalar &length) {
  Loop loop{length, initial, true, &node.wideningMemory()};
  std::optional<Data> results = loop.run([&](const Scalar &counter, const Data &states) {
    Data arguments = states;
    for (const auto &[tensor, axis, isReversed] : inputs)
      arguments.push_back(take(tensor, axis, isReversed ? length - 1 - counter : counter));
    Data outputs = node.evaluate("body", arguments);
    llvm::ArrayRef<Datum> all = outputs;
    return Trip{Data(all.take_front(states.size())), Data(all.drop_front(states.size()))};
  });
  return results ? *results : resultsWithoutTrips(loop, node.subgraph("body"), initial.size());
}

Data expandModernScan(const Node &node) {
  size_t states = countStates(node, 0);
  size_t count = node.inputCount() - states;
  llvm::SmallVector<int64_t> axes = node.integers("scan_input_axes", count, 0);
  llvm::SmallVector<int64_t> directions = node.integers("scan_input_directions", count, 0);
  llvm::SmallVector<ScanInput, 2> inputs;
  Shape lengths;
  for (size_t i : llvm::seq(count)) {
    Tensor tensor = node.input(states + i);
    inputs.push_back({tensor, checkedAxis(axes[i], tensor.rank()), directions[i] != 0});
    lengths.push_back(tensor.size(inputs.back().axis));
    require(lengths[0] == lengths[i], "its scan inputs have the lengths {}", {lengths});
  }
  Data initial = node.data();
  initial.truncate(states);

  Data results = scan(node, initial, inputs, lengths[0]);
  axes = node.integers("scan_output_axes", results.size() - states, 0);
  directions = node.integers("scan_output_directions", results.size() - states, 0);
  for (auto [result, axis, isReversed] :
       llvm::zip_equal(llvm::drop_begin(results, states), axes, directions))
    result = forRealVersion(result, [&](const Tensor &stack) {
      return moveAxis(isReversed ? reverse(stack, 0) : stack, 0, checkedAxis(axis, stack.rank()));
    });
  return results;
}

/// A scan output of opset 8 has the full length, whatever that of its own sequence.
Datum padToLength(const Datum &output, const Scalar &length) {
  return forRealVersion(output, [&](const Tensor &stack) {
    Shape none(stack.rank(), 0);
    return padWithConstant(stack, none, replaced(none, 0, length - stack.size(0)), 0);
  });
}

/// In opset 8 every input has a batch axis in front, and each item of the batch is scanned alone.
Data expandBatchedScan(const Node &node) {
  size_t states = countStates(node, 1);
  auto tensors = llvm::map_to_vector<2>(llvm::seq<size_t>(1, node.inputCount()),
                                        [&](size_t i) { return node.input(i); });
  std::optional<Tensor> lengths = node.optionalInput(0);
  llvm::SmallVector<int64_t> directions = node.integers("directions", tensors.size() - states, 0);
  Shape leading(tensors.back().shape().take_front(2));
  for (auto [i, tensor] : llvm::enumerate(llvm::reverse(tensors))) {
    int64_t shared = i < directions.size() ? 2 : 1;
    if (tensor.rank() < shared)
      fault("an input of rank {} lacks a batch or sequence axis", tensor.rank());
    tensor = requireShape(
        tensor, joined(Scalars(leading).take_front(shared), tensor.shape().drop_front(shared)),
        "an input");
  }
  if (lengths)
    lengths = requireShape(*lengths, leading[0], "sequence_lens");

  Loop batch{leading[0]};
  std::optional<Data> results = batch.run([&](const Scalar &item, const Data &) {
    Scalar length = lengths ? (*lengths)(item) : leading[1];
    require(length >= 0 && length <= leading[1], "the sequence length {} is not between 0 and {}",
            {length, leading[1]});
    Data initial;
    llvm::SmallVector<ScanInput, 2> inputs;
    for (auto [i, tensor] : llvm::enumerate(tensors))
      if (i < states)
        initial.push_back(take(tensor, 0, item));
      else
        inputs.push_back({take(tensor, 0, item), 0, directions[i - states] != 0});
    Trip trip{{}, scan(node, initial, inputs, length)};
    for (Datum &output : llvm::drop_begin(trip.scanned, states))
      output = padToLength(output, leading[1]);
    return trip;
  });
  return results ? *results : resultsWithoutTrips(batch, node.subgraph("body"), 0);
}

} // namespace

void addScanOperators(Registry &registry) {
  registry.add("Scan", [](Node &node) {
    return node.opset() < 9 ? expandBatchedScan(node) : expandModernScan(node);
  });
}

} // namespace eddy::importer
