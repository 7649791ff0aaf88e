#include "passes/kernels/KernelBuilder.h"

#include "dialects/analysis/IterationSpace.h"
#include "passes/support/Rewriting.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Linalg/IR/Linalg.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/IR/IRMapping.h>
#include <mlir/IR/Iterators.h>

using namespace mlir;
using utils::IteratorType;

namespace eddy {
namespace {

Type storedType(Type element) {
  return element.isInteger(1) ? IntegerType::get(element.getContext(), 8) : element;
}

Value toStored(OpBuilder &builder, Value value) {
  if (!value.getType().isInteger(1))
    return value;
  return builder.createOrFold<arith::ExtUIOp>(value.getLoc(), builder.getI8Type(), value);
}

Value fromStored(OpBuilder &builder, Value value, Type element) {
  if (!element.isInteger(1))
    return value;
  Value zero = arith::ConstantIntOp::create(builder, value.getLoc(), 0, 8);
  return arith::CmpIOp::create(builder, value.getLoc(), arith::CmpIPredicate::ne, value, zero);
}

arith::AtomicRMWKind combinerOf(nn::ReduceOp reduce) {
  using enum arith::AtomicRMWKind;
  constexpr std::array kFloat{addf, mulf, maximumf, minimumf};
  constexpr std::array kInteger{addi, muli, maxs, mins, maxu, minu, andi, ori};
  // As a signed integer, true is -1.
  constexpr std::array kBoolean{xori, andi, andi, ori, ori, andi, andi, ori};
  auto combiner = static_cast<size_t>(reduce.getCombiner());
  Type element = reduce.getType().getElementType();
  if (isa<FloatType>(element))
    return kFloat.at(combiner);
  return element.isInteger(1) ? kBoolean.at(combiner) : kInteger.at(combiner);
}

/// The map of a read like those that `pack-weights` makes, which go over a whole tensor.
AffineMap panelMapOf(const IterationSpace &space, nn::ExtractOp read) {
  if (!read.getSource().getType().hasStaticShape())
    return {};
  SmallVector<AffineExpr> results;
  for (auto [index, size] :
       llvm::zip_equal(read.getIndices(), read.getSource().getType().getShape())) {
    Operation *op = index.getDefiningOp();
    bool divides = isa_and_present<arith::DivUIOp, arith::RemUIOp>(op);
    int64_t width = divides ? getConstantIntValue(op->getOperand(1)).value_or(0) : 1;
    const auto *loop = llvm::find(space.indices(), divides ? op->getOperand(0) : index);
    if (loop == space.indices().end() || width <= 0)
      return {};
    AffineExpr dim = getAffineDimExpr(loop->getArgNumber(), read.getContext());
    bool wraps = isa_and_present<arith::RemUIOp>(op);
    int64_t extent = space.extents[loop->getArgNumber()].asConstant().value_or(0);
    if (size != (wraps ? width : llvm::divideCeilSigned(extent, width)))
      return {};
    results.push_back(wraps ? dim % width : dim.floorDiv(width));
  }
  return AffineMap::get(space.extents.size(), 0, results, read.getContext());
}

/// A strided view of a buffer, and which element each run of the body takes.
struct Operand {
  Value view;
  AffineMap map;
};

class KernelBuilder {
public:
  explicit KernelBuilder(Operation *op)
      : op(op), result(op->getResult(0)), loc(op->getLoc()), outside(op), setup(op->getContext()),
        loops(op->getContext()) {
    kernel.function = func::FuncOp::create(loc, "kernel", setup.getFunctionType({}, {}));
    entry = kernel.function->addEntryBlock();
    setup.setInsertionPointToEnd(entry);
    loops.setInsertionPointToEnd(&loopBlock);
    destination = addParameter(result.getType());
  }

  Kernel build() && {
    llvm::TypeSwitch<Operation *>(op).Case<nn::MapOp, nn::ReduceOp, nn::ScatterOp>(
        [&](auto typed) { buildLoops(typed); });
    func::ReturnOp::create(loops, loc);
    entry->getOperations().splice(entry->end(), loopBlock.getOperations());
    entry->walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *inner) {
      if (!isa<linalg::LinalgOp>(inner) && isOpTriviallyDead(inner))
        inner->erase();
    });
    kernel.function->setType(setup.getFunctionType(entry->getArgumentTypes(), {}));
    return std::move(kernel);
  }

private:
  using Finish = function_ref<void(OpBuilder &, Value yielded, ValueRange outs)>;

  Value addParameter(Type type) {
    if (auto tensor = dyn_cast<RankedTensorType>(type))
      type = MemRefType::get(ShapedType::kDynamic, storedType(tensor.getElementType()));
    return entry->addArgument(type, loc);
  }

  Value pass(Value value) {
    kernel.arguments.push_back(value);
    return addParameter(value.getType());
  }

  /// The kernel's name for a value of the iteration space or from outside it.
  Value import(Value value) {
    if (Value known = mapping.lookupOrNull(value))
      return known;
    auto constant = value.getDefiningOp<arith::ConstantOp>();
    bool isInline = constant && value.getType().isIntOrFloat();
    mapping.map(value, isInline ? setup.clone(*constant)->getResult(0) : pass(value));
    return mapping.lookup(value);
  }

  Value compute(const nn::Polynomial &polynomial) {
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

  OpFoldResult asIndex(const nn::Polynomial &polynomial) {
    if (std::optional<int64_t> constant = polynomial.asConstant();
        constant && ShapedType::isStatic(*constant))
      return setup.getIndexAttr(*constant);
    return toIndex(compute(polynomial));
  }

  Value toIndex(Value value) {
    Value &index = indices[value];
    return index =
               index ? index : arith::IndexCastOp::create(setup, loc, setup.getIndexType(), value);
  }

  Operand stridedOperand(Value buffer, ArrayRef<nn::Polynomial> extents,
                         const nn::StridedAccess &access) {
    // Kernels that differ only in where they start can be shared.
    int64_t start = access.offset.asConstant().value_or(0);
    OpFoldResult offset =
        start != 0 ? toIndex(pass(nn::createIndex(outside, loc, start))) : asIndex(access.offset);
    auto asExtent = [&](const nn::Polynomial &extent) {
      return asIndex(extent.asConstant().value_or(0) < 0 ? 0 : extent);
    };
    auto asStride = [&](const nn::Polynomial &stride) { return asIndex(stride); };
    Value view = memref::ReinterpretCastOp::create(setup, loc, buffer, offset,
                                                   llvm::map_to_vector(extents, asExtent),
                                                   llvm::map_to_vector(access.strides, asStride));
    return {view, setup.getMultiDimIdentityMap(extents.size())};
  }

  Operand denseOperand(Value buffer, Value tensor) {
    nn::Polynomials shape = nn::sizesOf(tensor);
    return stridedOperand(buffer, shape, {0, nn::rowMajorStrides(shape)});
  }

  Value position(OpBuilder &builder, Value tensor, ValueRange at) {
    Value flat = compute(0);
    for (auto [index, size] : llvm::zip_equal(at, nn::sizesOf(tensor)))
      flat = builder.createOrFold<arith::AddIOp>(
          loc, builder.createOrFold<arith::MulIOp>(loc, flat, compute(size)), import(index));
    return arith::IndexCastOp::create(builder, loc, builder.getIndexType(), flat);
  }

  void load(OpBuilder &builder, Value loaded, Value tensor, ValueRange at) {
    Value buffer = tensor == result ? destination : import(tensor);
    Value stored = memref::LoadOp::create(builder, loc, buffer, position(builder, tensor, at));
    mapping.map(loaded, fromStored(builder, stored, loaded.getType()));
  }

  void translate(OpBuilder &builder, Operation &inner) {
    if (auto read = dyn_cast<nn::ExtractOp>(inner))
      return load(builder, read, read.getSource(), read.getIndices());
    if (auto read = dyn_cast<nn::LoadOp>(inner))
      return load(builder, read, result, read.getIndices());
    if (auto store = dyn_cast<nn::StoreOp>(inner)) {
      memref::StoreOp::create(builder, loc, toStored(builder, import(store.getValue())),
                              destination, position(builder, result, store.getIndices()));
      return;
    }
    if (isa<nn::DimOp>(inner))
      return mapping.map(inner.getResult(0), compute(nn::Polynomial::of(inner.getResult(0))));
    for (Value operand : inner.getOperands())
      import(operand);
    Operation *copy = builder.cloneWithoutRegions(inner, mapping);
    for (auto [from, to] : llvm::zip_equal(inner.getRegions(), copy->getRegions())) {
      if (from.empty())
        continue;
      OpBuilder nested(builder.getContext());
      mapping.map(from.getArguments(),
                  addBlock(nested, to, from.getArgumentTypes())->getArguments());
      for (Operation &step : from.front())
        translate(nested, step);
    }
  }

  /// The reads that every run makes at a regular position, with a packed weight last.
  SmallVector<std::pair<nn::ExtractOp, Operand>> regularReads(const IterationSpace &space) {
    SmallVector<std::pair<nn::ExtractOp, Operand>> strided;
    SmallVector<std::pair<nn::ExtractOp, Operand>> packed;
    for (nn::ExtractOp read : space.body().getOps<nn::ExtractOp>()) {
      Value tensor = read.getSource();
      if (std::optional<nn::StridedAccess> access = space.accessOf(read))
        strided.emplace_back(read, stridedOperand(import(tensor), space.extents, *access));
      else if (AffineMap map = panelMapOf(space, read); map && isa<nn::ReduceOp>(op))
        packed.emplace_back(read, Operand{denseOperand(import(tensor), tensor).view, map});
    }
    strided.append(packed);
    return strided;
  }

  /// `skipped` is an op of the body that `finish` stands for.
  void buildGeneric(const IterationSpace &space, ArrayRef<Operand> outs,
                    ArrayRef<IteratorType> iterators, const Finish &finish,
                    Operation *skipped = nullptr) {
    auto reads = regularReads(space);
    SmallVector<Operand> ins(llvm::make_second_range(reads));
    auto spansDomain = [](const Operand &operand) { return operand.map.isIdentity(); };
    if (llvm::none_of(ins, spansDomain) && llvm::none_of(outs, spansDomain))
      ins.push_back(
          stridedOperand(destination, space.extents, {0, nn::Polynomials(space.extents.size())}));

    auto body = [&](OpBuilder &builder, Location, ValueRange elements) {
      for (auto [axis, index] : llvm::enumerate(space.indices()))
        mapping.map(index, arith::IndexCastOp::create(builder, loc, builder.getI64Type(),
                                                      linalg::IndexOp::create(builder, loc, axis)));
      for (auto [read, element] : llvm::zip(llvm::make_first_range(reads), elements))
        mapping.map(read.getResult(), fromStored(builder, element, read.getType()));
      for (Value reduced : space.body().getArguments().drop_front(space.extents.size()))
        mapping.map(reduced, fromStored(builder, elements.back(), reduced.getType()));
      for (Operation &inner : space.body().without_terminator())
        if (&inner != skipped &&
            !(isa<nn::ExtractOp>(inner) && mapping.contains(inner.getResult(0))))
          translate(builder, inner);
      Operation *last = skipped ? skipped : &space.body().back();
      Value yielded =
          last->getNumOperands() ? toStored(builder, import(last->getOperand(0))) : Value();
      finish(builder, yielded, elements.take_back(outs.size()));
    };
    auto viewOf = [](const Operand &operand) { return operand.view; };
    SmallVector<AffineMap> maps;
    for (ArrayRef<Operand> operands : {ArrayRef(ins), outs})
      for (const Operand &operand : operands)
        maps.push_back(operand.map);
    linalg::GenericOp::create(loops, loc, llvm::map_to_vector(ins, viewOf),
                              llvm::map_to_vector(outs, viewOf), maps, iterators, body);
  }

  void buildElementwise(const IterationSpace &space, Operand out, Operation *store = nullptr) {
    auto finish = [&](OpBuilder &builder, Value yielded, ValueRange) {
      linalg::YieldOp::create(builder, loc, yielded);
    };
    buildGeneric(space, out,
                 SmallVector<IteratorType>(space.extents.size(), IteratorType::parallel), finish,
                 store);
  }

  void buildLoops(nn::MapOp map) {
    buildElementwise(IterationSpace(map), denseOperand(destination, map));
  }

  void buildLoops(nn::ReduceOp reduce) {
    IterationSpace space(reduce);
    Operand out = denseOperand(destination, reduce);
    arith::AtomicRMWKind combiner = combinerOf(reduce);
    Value identity =
        arith::getIdentityValue(combiner, reduce.getType().getElementType(), setup, loc);
    linalg::FillOp::create(loops, loc, toStored(setup, identity), out.view);

    size_t rank = reduce.getType().getRank();
    SmallVector<IteratorType> iterators(rank, IteratorType::parallel);
    iterators.resize(space.extents.size(), IteratorType::reduction);
    AffineMap parallelPart = setup.getMultiDimIdentityMap(iterators.size()).getSliceMap(0, rank);
    buildGeneric(space, Operand{out.view, parallelPart}, iterators,
                 [&](OpBuilder &builder, Value yielded, ValueRange outs) {
                   linalg::YieldOp::create(
                       builder, loc,
                       arith::getReductionOp(combiner, builder, loc, outs[0], yielded));
                 });
    if (!reduce.getEpilogue().empty())
      buildElementwise(IterationSpace(reduce.getEpilogue()), out);
  }

  void buildLoops(nn::ScatterOp scatter) {
    IterationSpace space(scatter);
    size_t ordered = space.extents.size() - scatter.getIndependent();
    kernel.isDivisible = llvm::all_of(ArrayRef(space.extents).take_front(ordered),
                                      [](const nn::Polynomial &extent) { return extent == 1; });
    SmallVector<Operation *> accesses;
    scatter.walk([&](Operation *inner) {
      if (isa<nn::LoadOp, nn::StoreOp>(inner))
        accesses.push_back(inner);
    });
    auto store = accesses.size() == 1 ? dyn_cast<nn::StoreOp>(accesses[0]) : nullptr;
    if (store && kernel.isDivisible && store->getBlock() == &space.body())
      if (std::optional<nn::StridedAccess> access = space.accessOf(result, store.getIndices()))
        return buildElementwise(space, stridedOperand(destination, space.extents, *access), store);

    SmallVector<IteratorType> iterators(kernel.isDivisible ? 0 : ordered, IteratorType::reduction);
    iterators.resize(space.extents.size(), IteratorType::parallel);
    buildGeneric(space, {}, iterators, [&](OpBuilder &builder, Value, ValueRange) {
      linalg::YieldOp::create(builder, loc);
    });
  }

  Operation *op;
  Value result;
  Location loc;
  OpBuilder outside;
  /// Sizes and views come first in the kernel, so the loops wait in a block of their own.
  OpBuilder setup;
  OpBuilder loops;
  Block loopBlock;

  Kernel kernel;
  Block *entry = nullptr;
  Value destination;
  IRMapping mapping;
  SmallVector<std::pair<nn::Polynomial, Value>> computed;
  DenseMap<std::pair<Value, int64_t>, Value> sizes;
  DenseMap<Value, Value> indices;
};

} // namespace

Kernel buildKernel(Operation *op) { return KernelBuilder(op).build(); }

} // namespace eddy
