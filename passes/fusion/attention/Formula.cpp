#include "passes/fusion/attention/Formula.h"

#include "passes/support/Rewriting.h"

#include <mlir/Interfaces/LoopLikeInterface.h>
#include <mlir/Transforms/RegionUtils.h>

using namespace mlir;

namespace eddy {
namespace {

/// Beyond this many maps, the formula reads tensors.
constexpr size_t kMostAbsorbed = 48;

SetVector<Value> inputsOf(Operation *op) {
  SetVector<Value> inputs(llvm::from_range, op->getOperands());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  return inputs;
}

SetVector<Value> sourcesWithin(Region &region, Value value) {
  SetVector<Value> sources(llvm::from_range, ArrayRef(value));
  for (size_t next = 0; next < sources.size(); ++next)
    if (Operation *op = sources[next].getDefiningOp(); op && op->getParentRegion() == &region)
      sources.insert_range(llvm::make_filter_range(
          inputsOf(op), [&](Value input) { return input.getParentRegion() == &region; }));
  return sources;
}

/// The lanes of a vector cannot follow a loop together.
bool hasLoop(nn::MapOp map) {
  return map.walk([](LoopLikeOpInterface) { return WalkResult::interrupt(); }).wasInterrupted();
}

} // namespace

Formula::Formula(Location loc, size_t indexCount)
    : holder(ModuleOp::create(loc)), region(holder->getBodyRegion()),
      builder(ImplicitLocOpBuilder::atBlockEnd(loc, holder->getBody())) {
  while (region.getNumArguments() < indexCount)
    region.addArgument(builder.getI64Type(), loc);
}

Value Formula::expand(Region &body, ValueRange arguments, Expands expands, Value wanted) {
  absorbed.insert(body.getParentOp());
  wanted = wanted ? wanted : body.front().back().getOperand(0);
  SetVector<Value> needed = sourcesWithin(body, wanted);
  IRMapping mapping;
  mapping.map(body.getArguments(), arguments);
  auto mapped = [&](Value value) { return mapping.lookupOrDefault(value); };
  for (Operation &op : body.front()) {
    if (llvm::none_of(op.getResults(), [&](Value result) { return needed.contains(result); }))
      continue;
    if (auto read = dyn_cast<nn::ExtractOp>(op))
      mapping.map(
          read.getResult(),
          element(read.getSource(), llvm::map_to_vector(read.getIndices(), mapped), expands));
    else
      builder.clone(op, mapping);
  }
  return mapped(wanted);
}

Value Formula::element(Value tensor, ValueRange at, Expands expands) {
  Value value = nn::createExtract(builder, builder.getLoc(), tensor, at);
  auto read = value.getDefiningOp<nn::ExtractOp>();
  if (!read || read->getParentRegion() != &region)
    return value;
  nn::Polynomials position = nn::polynomialsOf(read.getIndices(), &region);
  for (const Element &each : known)
    if (each.tensor == read.getSource() && each.at == position)
      return each.value;
  Operation *producer = read.getSource().getDefiningOp();
  if (isa_and_present<nn::MapOp, nn::ReshapeOp>(producer) && absorbed.size() < kMostAbsorbed &&
      expands(producer, read)) {
    if (auto map = dyn_cast<nn::MapOp>(producer))
      value = hasLoop(map) ? value : expand(map.getBody(), read.getIndices(), expands);
    else if (Value inner =
                 elementOfReshape(cast<nn::ReshapeOp>(producer), read.getIndices(), expands))
      value = inner;
  }
  known.push_back({read.getSource(), position, value});
  return value;
}

Value Formula::elementOfReshape(nn::ReshapeOp reshape, ValueRange at, Expands expands) {
  nn::Polynomials sizes = nn::sizesOf(reshape), before = nn::sizesOf(reshape.getSource());
  SmallVector<Value> source(at);
  // If all sizes but one stay, so does that one.
  if (sizes.size() != before.size() || llvm::count_if(llvm::seq(sizes.size()), [&](size_t axis) {
                                         return sizes[axis] != before[axis];
                                       }) > 1) {
    if (std::min(sizes.size(), before.size()) < 3 ||
        ArrayRef(sizes).take_back(2) != ArrayRef(before).take_back(2))
      return {};
    nn::Polynomial matrix;
    for (auto [index, size] : llvm::zip(nn::polynomialsOf(at.drop_back(2), &region), sizes))
      matrix = matrix * size + index;
    Value rest = matrix.build(builder, builder.getLoc());
    source.erase(source.begin(), source.end() - 2);
    for (const nn::Polynomial &size : llvm::reverse(ArrayRef(before).drop_back(2).drop_front())) {
      Value divisor = size.build(builder, builder.getLoc());
      source.insert(source.begin(), builder.createOrFold<arith::RemUIOp>(rest, divisor));
      rest = builder.createOrFold<arith::DivUIOp>(rest, divisor);
    }
    source.insert(source.begin(), rest);
  }
  absorbed.insert(reshape);
  return element(reshape.getSource(), source, expands);
}

SetVector<Value> Formula::sourcesOf(Value value) { return sourcesWithin(region, value); }

Value Formula::copy(OpBuilder &to, Value value, IRMapping &mapping) {
  Operation *op = value.getDefiningOp();
  if (op && op->getParentRegion() == &region && !mapping.contains(value)) {
    for (Value input : inputsOf(op))
      copy(to, input, mapping);
    to.clone(*op, mapping);
  }
  return mapping.lookupOrDefault(value);
}

} // namespace eddy
