#include "passes/kernels/KernelBuilder.h"

#include "dialects/analysis/IterationSpace.h"
#include "passes/kernels/BoundsChecks.h"
#include "passes/kernels/MergedLoops.h"
#include "passes/support/Rewriting.h"

#include <llvm/ADT/MapVector.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/IR/Iterators.h>

using namespace mlir;

namespace eddy {
namespace {

/// Fewer windows in a row than this have nothing to share.
constexpr int64_t kFewestWindows = 4;

/// Booleans are combined as bytes, of which the lowest bit counts.
int32_t combinerOf(nn::ReduceOp reduce) {
  using enum nn::Combiner;
  // As a signed integer, true is -1.
  constexpr std::array kForBooleans{Add, And, And, Or, Or, And, And, Or};
  auto number = static_cast<int32_t>(reduce.getCombiner());
  return reduce.getCombinedType().isInteger(1) ? static_cast<int32_t>(kForBooleans.at(number))
                                               : number;
}

/// The one store of a scatter that is a map in all but name, or null.
nn::StoreOp onlyStoreOf(nn::ScatterOp scatter) {
  SmallVector<Operation *> accesses;
  scatter.walk([&](Operation *op) {
    if (isa<nn::LoadOp, nn::StoreOp>(op))
      accesses.push_back(op);
  });
  bool isOnly = accesses.size() == 1 && accesses[0]->getParentOp() == scatter;
  return isOnly ? dyn_cast<nn::StoreOp>(accesses[0]) : nullptr;
}

class KernelBuilder {
public:
  explicit KernelBuilder(ArrayRef<Operation *> ops)
      : ops(ops), space(ops.front()), function(ops),
        builder(ops.front()->getLoc(), ops.front()->getContext()) {}

  Kernel build() && {
    Operation *op = ops.front();
    auto scatter = dyn_cast<nn::ScatterOp>(op);
    Operation *form = scatter              ? buildScatter(scatter)
                      : isa<nn::MapOp>(op) ? buildMap()
                                           : buildReduction();
    return std::move(function).finish(form);
  }

private:
  /// A regular walk over a tensor.
  struct Access : nn::StridedAccess {
    Value tensor;
  };

  /// Finds the accesses that every run makes at a regular position, and which indices are left in
  /// use.
  void findAccesses() {
    std::vector<nn::Polynomials> walks;
    for (Operation *op : ops) {
      if (!isa<nn::ScatterOp>(op))
        accesses[op] = {{0, nn::rowMajorStrides(nn::sizesOf(op->getResult(0)))}, op->getResult(0)};
      for (Region &region : op->getRegions()) {
        if (region.empty())
          continue;
        IterationSpace own(region);
        for (nn::ExtractOp read : region.getOps<nn::ExtractOp>())
          if (std::optional<nn::StridedAccess> access = own.accessOf(read))
            accesses[read] = {*access, read.getSource()};
        DenseSet<Value> needed = valuesNeededBy(region);
        for (BlockArgument index : own.indices())
          if (needed.contains(index))
            walks.emplace_back(own.extents.size())[index.getArgNumber()] = 1;
      }
    }
    for (const Access &access : accesses.values())
      walks.push_back(access.strides);
    loops.emplace(space.extents, std::move(walks));
  }

  DenseSet<Value> valuesNeededBy(Region &region) const {
    DenseSet<Value> needed;
    auto visit = [&](Operation *op) {
      // The indices of a regular access are in its view.
      if (accesses.contains(op))
        needed.insert(op->getOperand(0));
      else if (op->getNumRegions() > 0 || !wouldOpBeTriviallyDead(op) ||
               llvm::any_of(op->getResults(), [&](Value value) { return needed.contains(value); }))
        needed.insert_range(op->getOperands());
    };
    for (Operation &op : llvm::reverse(region.front()))
      op.walk<WalkOrder::PostOrder, ReverseIterator>(visit);
    return needed;
  }

  Value createView(Operation *op, size_t loopCount) {
    const Access &access = accesses[op];
    auto decode = access.tensor.getDefiningOp<kernel::DecodeOp>();
    return function.createView(decode ? decode.getSource() : access.tensor, access.offset,
                               loops->stridesOf(access.strides, loopCount));
  }

  /// Starts a region of the form, which takes an index for each of `loopCount` loops and `given`.
  ValueRange enter(Region &region, size_t loopCount, TypeRange given = {}) {
    SmallVector<Type> types(loopCount, builder.getI64Type());
    llvm::append_range(types, given);
    ValueRange arguments = addBlock(builder, region, types)->getArguments();
    indices = arguments.take_front(loopCount);
    return arguments.drop_front(loopCount);
  }

  void defineIndices(Region &body) {
    for (BlockArgument index : IterationSpace(body).indices()) {
      std::optional<size_t> loop = loops->loopOf(index.getArgNumber());
      function.define(index, loop ? indices[*loop] : nn::createIndex(builder, builder.getLoc(), 0));
    }
  }

  /// Copies a body into the present region, and returns what it yields, if anything. The `taken`
  /// branches are replaced by their first arms.
  Value translate(Region &body, const SetVector<Operation *> &taken = {}) {
    defineIndices(body);
    for (Operation &op : body.front())
      if (accesses.contains(&op) && viewed.insert(&op).second)
        function.useView(&op, createView(&op, indices.size()));
    SmallVector<Value> yielded = translate(body.front(), taken);
    return yielded.empty() ? Value() : function.toStored(builder, yielded.front());
  }

  SmallVector<Value> translate(Block &block, const SetVector<Operation *> &taken) {
    for (Operation &op : block.without_terminator()) {
      if (!taken.contains(&op)) {
        function.translate(builder, op);
        continue;
      }
      SmallVector<Value> results = translate(*cast<scf::IfOp>(op).thenBlock(), taken);
      for (auto [result, value] : llvm::zip_equal(op.getResults(), results))
        function.define(result, value);
    }
    return llvm::map_to_vector(block.back().getOperands(),
                               [&](Value value) { return function.import(value); });
  }

  void write(Operation *op, Value value) {
    kernel::WriteOp::create(builder, value, createView(op, indices.size()));
  }

  void leave(ValueRange yielded = {}) {
    kernel::YieldOp::create(builder, yielded);
    builder.clearInsertionPoint();
  }

  Operation *buildMap() {
    findAccesses();
    Numbers sizes = function.compute(loops->add(0, space.extents.size()));
    auto map = kernel::MapOp::create(builder, sizes.open, sizes.all);
    enter(map.getBody(), sizes.all.size());
    if (Value element = translate(ops.front()->getRegion(0)))
      write(ops.front(), element);
    leave();
    return map;
  }

  Operation *buildScatter(nn::ScatterOp scatter) {
    size_t ordered = space.extents.size() - scatter.getIndependent();
    if (llvm::all_of(ArrayRef(space.extents).take_front(ordered),
                     [](const nn::Polynomial &extent) { return extent == 1; })) {
      if (nn::StoreOp store = onlyStoreOf(scatter))
        if (std::optional<nn::StridedAccess> access = space.accessOf(scatter, store.getIndices()))
          accesses[store] = {*access, scatter};
      return buildMap();
    }
    findAccesses();
    Numbers steps = function.compute(loops->add(0, ordered));
    Numbers sizes = function.compute(loops->add(ordered, space.extents.size()));
    auto form = kernel::OrderedOp::create(builder, sizes.open, sizes.all, steps.open, steps.all);
    enter(form.getBody(), steps.all.size() + sizes.all.size());
    translate(scatter.getBody());
    leave();
    return form;
  }

  Operation *buildReduction() {
    findAccesses();
    size_t rank = cast<nn::ReduceOp>(ops.front()).getType().getRank();
    auto factors = space.asProduct();
    auto decode = factors ? decodeBehind(*factors) : nullptr;
    Numbers sizes = function.compute(loops->add(0, rank, /*keepsLast=*/decode != nullptr));
    Numbers extents = function.compute(loops->add(rank, space.extents.size()));
    Operation *form = factors ? buildContraction(sizes, extents, *factors) : nullptr;
    form = form ? form : buildTerms(sizes, extents);

    Type byte = builder.getI8Type();
    auto types = llvm::map_to_vector(ops, [&](Operation *op) {
      Type combined = cast<nn::ReduceOp>(op).getCombinedType();
      return combined.isInteger(1) ? byte : combined;
    });
    ValueRange results = enter(form->getRegions().back(), sizes.all.size(), types);
    for (auto [op, result] : llvm::zip_equal(ops, results))
      write(op, finishResult(cast<nn::ReduceOp>(op), result));
    leave();
    return form;
  }

  Value finishResult(nn::ReduceOp reduce, Value result) {
    if (Type combined = reduce.getCombinedType(); combined.isInteger(1))
      result = arith::TruncIOp::create(builder, combined, result);
    if (reduce.getEpilogue().empty())
      return function.toStored(builder, result);
    function.define(reduce.getEpilogue().getArguments().back(), result);
    return translate(reduce.getEpilogue());
  }

  using Factors = std::pair<nn::ExtractOp, nn::ExtractOp>;

  static kernel::DecodeOp decodeBehind(Factors factors) {
    auto decode = factors.second.getSource().getDefiningOp<kernel::DecodeOp>();
    return decode ? decode : factors.first.getSource().getDefiningOp<kernel::DecodeOp>();
  }

  /// Null unless exactly one factor changes from column to column.
  Operation *buildContraction(const Numbers &sizes, const Numbers &extents, Factors factors) {
    auto hasColumns = [&](Operation *read) {
      return loops->stridesOf(accesses[read].strides, sizes.all.size()).back() != 0;
    };
    auto [left, right] =
        hasColumns(factors.first) ? Factors(factors.second, factors.first) : factors;
    kernel::DecodeOp decode = decodeBehind(factors);
    bool signsAgree = !space.unsignedFactor() || (decode && decode.getEncoding().hasByteGroups());
    if (hasColumns(left) || !hasColumns(right) || !signsAgree ||
        llvm::is_contained(extents.all, 0) ||
        !kernel::isSumType(space.summedProduct()->getResult(0).getType()) ||
        left.getType().isInteger(1) || right.getType().isInteger(1))
      return nullptr;
    size_t loopCount = sizes.all.size() + extents.all.size();
    Value leftView = createView(left, loopCount), rightView = createView(right, loopCount);
    return kernel::ContractionOp::create(builder, sizes.open, sizes.all, extents.open, extents.all,
                                         leftView, rightView,
                                         decode ? decode.getEncoding() : nullptr);
  }

  Operation *buildTerms(const Numbers &sizes, const Numbers &extents) {
    auto combiners =
        llvm::map_to_vector(ops, [](Operation *op) { return combinerOf(cast<nn::ReduceOp>(op)); });
    size_t loopCount = sizes.all.size() + extents.all.size();
    auto fill = [&](Region &region, const SetVector<Operation *> &taken) {
      enter(region, loopCount);
      leave(llvm::map_to_vector(ops,
                                [&](Operation *op) { return translate(op->getRegion(0), taken); }));
    };
    std::optional<BoundsChecks> checks = checksOfWindow(sizes, extents);
    if (!checks) {
      auto reduce = kernel::ReduceOp::create(builder, sizes.open, sizes.all, extents.open,
                                             extents.all, combiners);
      fill(reduce.getTerms(), {});
      return reduce;
    }
    auto window = kernel::WindowOp::create(builder, sizes.open, sizes.all, extents.open,
                                           extents.all, combiners);
    fill(window.getTerms(), {});
    if (!checks->branches.empty()) {
      buildGuard(window.getGuard(), loopCount, *checks);
      fill(window.getInterior(), checks->branches);
    }
    return window;
  }

  /// Nothing unless this looks like pooling or a depthwise convolution.
  std::optional<BoundsChecks> checksOfWindow(const Numbers &sizes, const Numbers &extents) const {
    double terms = extents.open.empty() ? llvm::product_of(extents.all, 1.0) : 0;
    int64_t windows = sizes.all.size() > 1 ? sizes.all.end()[-2] : 0;
    if (terms <= 1 || terms > kernel::kMostWindowTerms ||
        (ShapedType::isStatic(windows) && windows < kFewestWindows))
      return std::nullopt;
    const auto *column = llvm::find_if(space.indices(), [&](BlockArgument index) {
      return loops->loopOf(index.getArgNumber()) == sizes.all.size() - 1;
    });
    BoundsChecks checks(space.body(), *column);
    return checks.branches.empty() && extents.all.size() == 1 ? std::nullopt
                                                              : std::optional(checks);
  }

  void buildGuard(Region &guard, size_t loopCount, const BoundsChecks &checks) {
    enter(guard, loopCount);
    defineIndices(ops.front()->getRegion(0));
    for (Operation *op : checks.arithmetic)
      function.translate(builder, *op);
    Value all;
    for (Operation *branch : checks.branches) {
      Value holds = function.import(cast<scf::IfOp>(branch).getCondition());
      // A select, because an inner condition may be poison where an outer one fails.
      all = all ? arith::SelectOp::create(builder, all, holds, all) : holds;
    }
    leave(all);
  }

  ArrayRef<Operation *> ops;
  IterationSpace space;
  KernelFunction function;
  ImplicitLocOpBuilder builder;
  /// By the read, the store, or the op whose result is written.
  llvm::MapVector<Operation *, Access> accesses;
  DenseSet<Operation *> viewed;
  std::optional<MergedLoops> loops;
  /// Of the region that is being written.
  ValueRange indices;
};

/// Its loops stay as they are, and so do its regions.
Kernel buildAttention(nn::AttentionOp op) {
  KernelFunction function(op.getOperation());
  ImplicitLocOpBuilder builder(op.getLoc(), op.getContext());
  nn::Polynomials shape = nn::sizesOf(op);
  Numbers sizes = function.compute(shape);
  auto form =
      kernel::AttentionOp::create(builder, sizes.open, sizes.all, function.import(op.getKeys()),
                                  op.getFeatures(), op.getBatch(), op.getMasked());
  for (auto [from, to] : llvm::zip_equal(op->getRegions(), form->getRegions())) {
    Block *body = addBlock(builder, to, from.getArgumentTypes());
    for (auto [argument, own] : llvm::zip_equal(from.getArguments(), body->getArguments()))
      function.define(argument, own);
    for (Operation &inner : from.front().without_terminator())
      function.translate(builder, inner);
    SmallVector<Value> yielded{function.import(from.front().back().getOperand(0))};
    if (&to == &form.getEpilogue())
      kernel::WriteOp::create(builder, yielded.pop_back_val(),
                              function.createView(op, 0, nn::rowMajorStrides(shape)));
    kernel::YieldOp::create(builder, yielded);
  }
  return std::move(function).finish(form);
}

} // namespace

Kernel buildKernel(ArrayRef<Operation *> ops) {
  if (auto attention = dyn_cast<nn::AttentionOp>(ops.front()))
    return buildAttention(attention);
  Kernel built = KernelBuilder(ops).build();
  // The back ends see that two results have one term only if it is one value.
  if (ops.size() > 1)
    mergeEqualOps(*built.function);
  return built;
}

} // namespace eddy
