#include "compiler/constants/Program.h"

#include "dialects/nn/Build.h"
#include "dialects/nn/Constants.h"
#include "dialects/plan/Ops.h"

#include <mlir/IR/IRMapping.h>
#include <mlir/Transforms/RegionUtils.h>

using namespace mlir;

namespace eddy::constants {
namespace {

/// Elements cross the interface as they lie in memory, so only their width matters.
Port portFor(Type type) {
  auto tensor = cast<RankedTensorType>(type);
  constexpr std::array kByWidth{EDDY_UINT8, EDDY_UINT16, EDDY_UINT32, EDDY_UINT64};
  std::vector<Port::Dimension> shape;
  for (int64_t size : tensor.getShape())
    shape.push_back({size});
  return {.elementType = kByWidth[llvm::Log2_64(nn::elementBytes(tensor.getElementType()))],
          .shape = shape};
}

/// The runtime would copy a misaligned input on each run, and hold all such copies at once.
const char *alignedElements(ElementsAttr weight) {
  ArrayRef<char> bytes = nn::constantBytes(weight);
  if (llvm::isAddrAligned(llvm::Align(nn::elementBytes(weight.getElementType())), bytes.data()))
    return bytes.data();
  return nn::constantBytes(nn::makeConstant(cast<RankedTensorType>(weight.getType()), bytes))
      .data();
}

/// Those of `ops` that `results` depend on.
SmallVector<Operation *> neededOps(ArrayRef<Operation *> ops, ArrayRef<Value> results) {
  SetVector<Value> wanted(llvm::from_range, results);
  SmallVector<Operation *> needed;
  for (Operation *op : llvm::reverse(ops)) {
    if (!wanted.contains(op->getResult(0)))
      continue;
    wanted.insert_range(op->getOperands());
    getUsedValuesDefinedAbove(op->getRegions(), wanted);
    needed.push_back(op);
  }
  return llvm::to_vector(llvm::reverse(needed));
}

/// A map, so that fusion computes no more of `whole` than is read.
Value createSlice(ImplicitLocOpBuilder &builder, Value whole, Value number, int64_t slices) {
  Slicing slicing(cast<RankedTensorType>(whole.getType()), slices);
  auto index = [&](int64_t value) { return nn::createIndex(builder, builder.getLoc(), value); };
  Value start = arith::MulIOp::create(builder, number, index(slicing.length));
  start = arith::MinSIOp::create(builder, start, index(slicing.lastStart));
  return nn::createMap(
      builder, builder.getLoc(), llvm::map_to_vector(slicing.type.getShape(), index),
      slicing.type.getElementType(), [&](ValueRange indices) {
        SmallVector<Value> moved(indices);
        moved[slicing.axis] = arith::AddIOp::create(builder, moved[slicing.axis], start);
        return nn::createExtract(builder, builder.getLoc(), whole, moved);
      });
}

} // namespace

Slicing::Slicing(RankedTensorType whole, int64_t slices) {
  SmallVector<int64_t> shape(whole.getShape());
  // An outer axis gives long consecutive runs.
  int64_t *size = llvm::find_if(shape, [&](int64_t size) { return size >= slices; });
  size = size == shape.end() ? llvm::max_element(shape) : size;
  axis = size - shape.begin();
  length = llvm::divideCeilSigned(*size, slices);
  lastStart = std::exchange(*size, length) - length;
  type = whole.clone(shape);
}

Program::Program(ArrayRef<Operation *> ops, ArrayRef<Value> results, int64_t slices) {
  Location loc = results.front().getLoc();
  OwningOpRef<ModuleOp> module = ModuleOp::create(loc);
  auto builder = ImplicitLocOpBuilder::atBlockEnd(loc, module->getBody());
  auto main = func::FuncOp::create(builder, plan::kMainFunction, builder.getFunctionType({}, {}));
  Block *body = main.addEntryBlock();
  builder.setInsertionPointToEnd(body);
  Value number = body->addArgument(builder.getI64Type(), loc);
  signature.inputs.push_back({.elementType = EDDY_INT64, .shape = std::vector<Port::Dimension>()});

  IRMapping copies;
  for (Operation *op : neededOps(ops, results)) {
    Value value = op->getResult(0);
    auto weight = dyn_cast_if_present<ElementsAttr>(nn::constantOf(value));
    if (!weight) {
      builder.clone(*op, copies);
      continue;
    }
    copies.map(value, body->addArgument(value.getType(), loc));
    ArrayRef<int64_t> shape = weight.getShapedType().getShape();
    const Port &port = signature.inputs.emplace_back(portFor(weight.getType()));
    weights.push_back(eddy_tensor(port.elementType, static_cast<int32_t>(shape.size()),
                                  shape.data(), alignedElements(weight)));
  }

  SmallVector<Value> returned;
  for (Value result : results) {
    Value whole = copies.lookup(result);
    returned.push_back(slices > 1 ? createSlice(builder, whole, number, slices) : whole);
    signature.outputs.push_back(portFor(returned.back().getType()));
  }
  func::ReturnOp::create(builder, returned);
  main.setType(builder.getFunctionType(body->getArgumentTypes(), ValueRange(returned).getTypes()));
  llvm::raw_string_ostream stream(text);
  module->print(stream);
}

} // namespace eddy::constants
