#include "passes/kernels/KernelFunction.h"

#include "dialects/nn/Build.h"
#include "passes/support/Rewriting.h"

#include <mlir/IR/Iterators.h>

using namespace mlir;

namespace eddy {
namespace {

Type storedType(Type element) {
  return element.isInteger(1) ? IntegerType::get(element.getContext(), 8) : element;
}

} // namespace

KernelFunction::KernelFunction(ArrayRef<Operation *> ops)
    : scattered(ops.front()->getResult(0)), loc(ops.front()->getLoc()), outside(ops.back()),
      setup(loc.getContext()) {
  built.function = func::FuncOp::create(loc, "kernel", setup.getFunctionType({}, {}));
  setup.setInsertionPointToEnd(built.function->addEntryBlock());
  for (Operation *op : ops)
    define(op->getResult(0), addParameter(op->getResult(0).getType()));
}

Value KernelFunction::addParameter(Type type) {
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    type = setup.getType<kernel::BufferType>(storedType(tensor.getElementType()));
  return setup.getBlock()->addArgument(type, loc);
}

Value KernelFunction::pass(Value value) {
  built.arguments.push_back(value);
  return addParameter(value.getType());
}

Value KernelFunction::import(Value value) {
  if (Value known = mapping.lookupOrNull(value))
    return known;
  auto constant = value.getDefiningOp<arith::ConstantOp>();
  bool isInline = constant && value.getType().isIntOrFloat();
  define(value, isInline ? setup.clone(*constant)->getResult(0) : pass(value));
  return mapping.lookup(value);
}

Value KernelFunction::compute(const nn::Polynomial &polynomial) {
  const auto *known =
      llvm::find_if(computed, [&](const auto &pair) { return pair.first == polynomial; });
  if (known != computed.end())
    return known->second;
  Value value = polynomial.build(setup, loc, [&](nn::Polynomial::Factor factor) {
    if (!factor.axis)
      return import(factor.value);
    Value &size = sizes[{factor.value, *factor.axis}];
    return size = size ? size : pass(factor.build(outside, loc));
  });
  return computed.emplace_back(polynomial, value).second;
}

Numbers KernelFunction::compute(ArrayRef<nn::Polynomial> numbers) {
  Numbers list;
  for (const nn::Polynomial &number : numbers) {
    list.all.push_back(number.asConstant().value_or(ShapedType::kDynamic));
    if (ShapedType::isDynamic(list.all.back()))
      list.open.push_back(compute(number));
  }
  return list;
}

Value KernelFunction::createView(Value tensor, const nn::Polynomial &offset,
                                 ArrayRef<nn::Polynomial> strides) {
  Value buffer = import(tensor), first;
  // Kernels that differ only in where they start can be shared.
  if (offset != 0)
    first = offset.asConstant() ? pass(offset.build(outside, loc)) : compute(offset);
  Numbers steps = compute(strides);
  return kernel::ViewOp::create(setup, loc, buffer, first, steps.open, steps.all);
}

Value KernelFunction::toStored(OpBuilder &builder, Value value) {
  Type stored = storedType(value.getType());
  return stored == value.getType() ? value
                                   : builder.createOrFold<arith::ExtUIOp>(loc, stored, value);
}

Value KernelFunction::position(OpBuilder &builder, Value tensor, ValueRange at) {
  Value flat = compute(nn::Polynomial());
  for (auto [index, size] : llvm::zip_equal(at, nn::sizesOf(tensor))) {
    Value start = builder.createOrFold<arith::MulIOp>(loc, flat, compute(size));
    flat = builder.createOrFold<arith::AddIOp>(loc, start, import(index));
  }
  return flat;
}

void KernelFunction::read(OpBuilder &builder, Operation &op, Value tensor, ValueRange at) {
  Type type = op.getResult(0).getType();
  Value element;
  if (Value view = views.lookup(&op)) {
    element = kernel::ReadOp::create(builder, loc, storedType(type), view);
  } else {
    Value buffer = import(tensor);
    element = kernel::LoadOp::create(builder, loc, storedType(type), buffer,
                                     position(builder, tensor, at));
  }
  if (type.isInteger(1))
    element = arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::ne, element,
                                    arith::ConstantIntOp::create(setup, loc, 0, 8));
  define(op.getResult(0), element);
}

void KernelFunction::translate(OpBuilder &builder, Operation &op) {
  if (auto extract = dyn_cast<nn::ExtractOp>(op))
    return read(builder, op, extract.getSource(), extract.getIndices());
  if (auto load = dyn_cast<nn::LoadOp>(op))
    return read(builder, op, scattered, load.getIndices());
  if (auto store = dyn_cast<nn::StoreOp>(op)) {
    Value value = toStored(builder, import(store.getValue()));
    if (Value view = views.lookup(store))
      kernel::WriteOp::create(builder, loc, value, view);
    else
      kernel::StoreOp::create(builder, loc, value, import(scattered),
                              position(builder, scattered, store.getIndices()));
    return;
  }
  if (isa<nn::DimOp>(op))
    return define(op.getResult(0), compute(nn::Polynomial::of(op.getResult(0))));
  for (Value operand : op.getOperands())
    import(operand);
  Operation *copy = builder.cloneWithoutRegions(op, mapping);
  for (auto [from, to] : llvm::zip_equal(op.getRegions(), copy->getRegions())) {
    if (from.empty())
      continue;
    OpBuilder nested(builder.getContext());
    mapping.map(from.getArguments(), addBlock(nested, to, from.getArgumentTypes())->getArguments());
    for (Operation &inner : from.front())
      translate(nested, inner);
  }
}

Kernel KernelFunction::finish(Operation *form) && {
  setup.insert(form);
  func::ReturnOp::create(setup, loc);
  Block *entry = setup.getBlock();
  built.function->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op != form && op != *built.function && isOpTriviallyDead(op))
      op->erase();
  });
  built.function->setType(setup.getFunctionType(entry->getArgumentTypes(), {}));
  built.isDivisible = !isa<kernel::OrderedOp>(form);
  return std::move(built);
}

} // namespace eddy
