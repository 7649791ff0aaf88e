#include "compiler/frontend/onnx/States.h"

#include "compiler/frontend/onnx/GraphImporter.h"
#include "compiler/frontend/onnx/Inputs.h"
#include "compiler/frontend/onnx/Outputs.h"
#include "compiler/frontend/onnx/emit/Branch.h"
#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/support/Wildcards.h"
#include "dialects/support/Suggestion.h"

#include <llvm/ADT/SetVector.h>

namespace eddy::importer {
namespace {

using Infos = google::protobuf::RepeatedPtrField<onnx::ValueInfoProto>;

llvm::SmallVector<llvm::StringRef> namesOf(const Infos &infos) {
  return llvm::map_to_vector(infos, [](const auto &info) { return llvm::StringRef(info.name()); });
}

llvm::StringRef axisName(const onnx::ValueInfoProto &info, int64_t axis) {
  const onnx::TensorShapeProto &shape = info.type().tensor_type().shape();
  return axis < shape.dim_size() ? shape.dim(static_cast<int>(axis)).dim_param()
                                 : llvm::StringRef();
}

/// Whether `after` is computed from `before` by adding to it, or by taking the larger of two.
bool growsFrom(const Scalar &after, const Scalar &before) {
  using namespace mlir::arith;
  llvm::SetVector<std::pair<mlir::Value, unsigned>> terms;
  terms.insert({after.rawValue(), false});
  for (size_t next = 0; next < terms.size(); ++next) {
    auto [value, isAddedTo] = terms[next];
    if (isAddedTo && (value == before.rawValue() || value == before.value()))
      return true;
    mlir::Operation *op = value.getDefiningOp();
    if (op && llvm::isa<AddIOp, SubIOp, MaxSIOp, MinSIOp, SelectOp>(op))
      for (mlir::Value operand : op->getOperands())
        terms.insert({operand, isAddedTo || llvm::isa<AddIOp, MaxSIOp>(op)});
  }
  return false;
}

bool isOpen(const Port::Dimension &dimension) { return !dimension.size; }

} // namespace

States::States(const Graph &graph, const InputOptions &options, GraphImporter &importer)
    : graph(graph), options(options), importer(importer) {
  matchNames();
  if (!inputPositions.empty())
    settleOpenAxes();
}

void States::matchNames() {
  auto inputs = namesOf(graph.proto->input()), outputs = namesOf(graph.proto->output());
  std::map<size_t, size_t> outputOf;
  for (const auto &[from, to] : options.states) {
    if (llvm::count(from, '*') != llvm::count(to, '*'))
      throw Error("--state: '{}' and '{}' must have the same number of *", from, to);
    bool isFound = false;
    for (auto [output, name] : llvm::enumerate(outputs)) {
      std::optional<std::string> wanted = counterpart(name, from, to);
      if (!wanted)
        continue;
      isFound = true;
      auto *input = llvm::find(inputs, *wanted);
      if (input == inputs.end())
        throw Error("--state: there is no input '{}'{} for the output '{}'", *wanted,
                    suggestion(*wanted, inputs), name.str());
      if (size_t first = outputOf.emplace(input - inputs.begin(), output).first->second;
          outputs[first] != name)
        throw Error("--state: the outputs '{}' and '{}' both go to the input '{}'",
                    outputs[first].str(), name.str(), *wanted);
    }
    if (!isFound)
      throw Error("--state: there is no output '{}'{}; the model has: {}", from,
                  suggestion(from, outputs), llvm::join(outputs, ", "));
  }
  llvm::append_range(inputPositions, llvm::make_first_range(outputOf));
  llvm::append_range(outputPositions, llvm::make_second_range(outputOf));
}

void States::settleOpenAxes() {
  Scope probe;
  Scope::Entry entry(probe);
  Signature scratch;
  Arguments arguments = declareInputs(graph, options, importer, scratch, inputPositions);
  bool isAnyOpen = false;
  for (auto [state, declared] : llvm::enumerate(scratch.states)) {
    Origin origin(Scope::context(), describe(state));
    Tensor given = addState(declared);
    arguments[inputPositions[state]] = given;
    states.push_back({declared, {}, Shape(given.shape())});
    isAnyOpen |= llvm::any_of(*declared.port.shape, isOpen);
  }
  if (!isAnyOpen)
    return;
  Data outputs = importer.evaluate(graph, arguments, nullptr, "");
  for (size_t state : llvm::seq(states.size())) {
    Origin origin(Scope::context(), describe(state));
    settle(state, arguments, nextValue(state, outputs));
  }
}

void States::settle(size_t state, const Arguments &arguments, const Tensor &next) {
  auto &[declared, leaders, shape] = states[state];
  const onnx::ValueInfoProto &output =
      graph.proto->output(static_cast<int>(outputPositions[state]));
  for (auto [position, dimension] : llvm::enumerate(*declared.port.shape)) {
    auto axis = static_cast<int64_t>(position);
    if (!isOpen(dimension))
      continue;
    // Behind a branch, only the exporter's names tell.
    bool isNamedAsPast = dimension.name.starts_with("past") && !axisName(output, axis).empty() &&
                         axisName(output, axis) != dimension.name;
    if (std::optional<int64_t> size = next.size(axis).constant())
      dimension.size = size;
    else if (!declared.growingAxis && (growsFrom(next.size(axis), shape[axis]) || isNamedAsPast))
      declared.growingAxis = axis;
    else if (std::optional<Leader> leader = leaderOf(next.size(axis), dimension.name, arguments))
      leaders.emplace(axis, *leader);
    else
      reject("nothing tells how long its axis {} is at first; give that with --shape", axis);
  }
}

std::optional<States::Leader> States::leaderOf(const Scalar &size, const std::string &name,
                                               const Arguments &arguments) const {
  std::optional<Leader> namesake;
  for (auto [input, argument, info] : llvm::enumerate(arguments, graph.proto->input())) {
    if (!argument || !argument->isTensor() || llvm::is_contained(inputPositions, input))
      continue;
    const Tensor &tensor = argument->versions[0];
    for (int64_t axis : llvm::seq(tensor.rank())) {
      if (tensor.size(axis).isSameAs(size))
        return Leader{input, axis};
      if (!namesake && !name.empty() && axisName(info, axis) == name)
        namesake = {input, axis};
    }
  }
  return namesake;
}

Arguments States::declare(Signature &signature) {
  Arguments arguments = declareInputs(graph, options, importer, signature, inputPositions);
  for (auto [index, state] : llvm::enumerate(states)) {
    Origin origin(Scope::context(), describe(index));
    signature.states[index] = state.declared;
    Tensor stored = addState(state.declared);
    int64_t first = state.declared.growingAxis.value_or(0);
    Shape wanted(stored.shape());
    for (auto [axis, leader] : state.leaders)
      wanted[axis < first ? axis + 1 : axis] =
          arguments[leader.input]->versions[0].size(leader.axis);

    // What is still empty takes its other sizes from this run's inputs.
    Scalar fits = true;
    for (auto [size, own] : llvm::zip_equal(wanted, stored.shape()))
      fits = fits && size == own;
    Scalar isNew = state.declared.growingAxis ? stored.size(0) == 0 : stored.count() == 0;
    Shape was(stored.shape()), is = wanted;
    if (state.declared.growingAxis)
      for (Shape *shape : {&was, &is})
        std::rotate(shape->begin(), shape->begin() + 1, shape->begin() + first + 1);
    require(fits || isNew, "the state has the shape {}, but these inputs need {}; reset it first",
            {was, is});
    auto fitted = [&] { return reshape(stored, wanted); };
    auto zeros = [&] { return filledWith(wanted, Scalar(0).to(stored.type())); };
    Tensor given = state.declared.growingAxis ? moveAxis(fitted(), 0, first)
                                              : rounded(branch(fits, fitted, zeros).versions[0]);
    state.shape = Shape(given.shape());
    arguments[inputPositions[index]] = given;
  }
  return arguments;
}

Tensor States::nextValue(size_t state, const Data &outputs) const {
  const Datum &next = outputs[outputPositions[state]];
  const Port &port = states[state].declared.port;
  ElementType type = elementTypeFromCode(port.elementType);
  if (!next.isTensor() || next.element != type)
    reject("the output is {}, but the input is {}", next.typeName(),
           typeNameOf(type, false, false));
  int64_t rank = std::ssize(*port.shape);
  const Tensor *version =
      llvm::find_if(next.versions, [&](const Tensor &one) { return one.rank() == rank; });
  if (version == next.versions.end())
    reject("the output has rank {}, but the input has rank {}", next.versions[0].rank(), rank);
  if (next.rank.exists())
    require(next.rank == rank, "the output has rank {}, but the input has rank {}",
            {next.rank, rank});
  return *version;
}

llvm::SmallVector<mlir::Value> States::nextValues(const Data &outputs) const {
  llvm::SmallVector<mlir::Value> results;
  for (auto [index, state] : llvm::enumerate(states)) {
    Origin origin(Scope::context(), describe(index));
    Tensor next = nextValue(index, outputs);
    std::optional<int64_t> growing = state.declared.growingAxis;
    Scalar fits = true;
    for (int64_t axis : llvm::seq(next.rank()))
      fits = fits && (axis == growing || next.size(axis) == state.shape[axis]);
    require(fits, "the output has the shape {}, but the input has {}", {next.shape(), state.shape});
    results.push_back(resultOf(growing ? moveAxis(next, *growing, 0) : next));
  }
  return results;
}

std::string States::describe(size_t state) const {
  return fmt::format("--state {}={}",
                     graph.proto->output(static_cast<int>(outputPositions[state])).name(),
                     graph.inputs[inputPositions[state]]->name);
}

} // namespace eddy::importer
