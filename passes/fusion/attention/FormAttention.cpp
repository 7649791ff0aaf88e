#include "dialects/analysis/IterationSpace.h"
#include "dialects/nn/Constants.h"
#include "passes/fusion/attention/Formula.h"
#include "passes/fusion/attention/Softmax.h"
#include "passes/support/Passes.h"
#include "passes/support/Rewriting.h"

#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Utils/IndexingUtils.h>

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_FORMATTENTIONPASS
#include "passes/support/Passes.h.inc"

namespace {

/// How many tensors may lie between the two products.
constexpr int kLongestChain = 24;
/// The cost of a map that is computed anew for each head, or each block of queries.
constexpr int64_t kCheapMask = 8, kCheapOperand = 3;

bool multipliesVariables(Operation *op) {
  auto reduce = dyn_cast_if_present<nn::ReduceOp>(op);
  auto factors = reduce ? IterationSpace(op).asProduct() : std::nullopt;
  return factors && reduce.getExtents().size() == 1 && reduce.getEpilogue().empty() &&
         reduce.getCombinedType().isF32() && !nn::constantOf(factors->second.getSource()) &&
         !factors->second.getSource().getDefiningOp<kernel::DecodeOp>();
}

/// Finds the ops that are computed from a product of variables, without another product between.
class Chains {
public:
  bool contains(Operation *op, int depth = 0) {
    if (!isa_and_present<nn::MapOp, nn::ReduceOp, nn::ReshapeOp, nn::ViewOp>(op) ||
        depth > kLongestChain)
      return false;
    if (auto found = known.find(op); found != known.end())
      return found->second;
    bool follows = multipliesVariables(op);
    if (op->getNumRegions() == 0)
      follows = contains(op->getOperand(0).getDefiningOp(), depth + 1);
    else if (IterationSpace space(op); !space.summedProduct())
      follows = llvm::any_of(space.reads(), [&](nn::ExtractOp read) {
        return contains(read.getSource().getDefiningOp(), depth + 1);
      });
    return known[op] = follows;
  }

private:
  DenseMap<Operation *, bool> known;
};

/// A bias or the like is better left to the epilogue of its product.
bool isCheapToRepeat(Operation *producer, int64_t cost) {
  if (auto reshape = dyn_cast<nn::ReshapeOp>(producer))
    return reshape.getSource().getDefiningOp<nn::ViewOp>() != nullptr;
  IterationSpace space(producer);
  return space.cost() <= cost && llvm::all_of(space.reads(), [&](nn::ExtractOp read) {
           return space.accessOf(read) && !read.getSource().getDefiningOp<nn::ReduceOp>();
         });
}

bool expandsOperand(Operation *producer, nn::ExtractOp) {
  bool isReadOnce =
      llvm::count_if(producer->getUsers(), std::not_fn(llvm::IsaPred<nn::DimOp>)) == 1;
  return isReadOnce && isCheapToRepeat(producer, kCheapOperand);
}

/// One sum of weighed values, on its way to an `nn.attention`.
class Candidate {
public:
  explicit Candidate(nn::ReduceOp last)
      : last(last), rank(last.getType().getRank()), formula(last.getLoc(), rank + 2),
        column(formula.indices()[rank - 1]), key(formula.indices()[rank]),
        feature(formula.indices()[rank + 1]) {}

  bool match() {
    auto expands = [&](Operation *producer, nn::ExtractOp read) {
      return chains.contains(producer) ||
             (formula.depends(read, key) && isCheapToRepeat(producer, kCheapMask));
    };
    Operation *product = IterationSpace(last).summedProduct();
    ValueRange indices = formula.indices().drop_back();
    Value weight = formula.expand(last.getBody(), indices, expands, product->getOperand(0));
    softmax = Softmax::match(weight);
    auto combines = [&](nn::ExtractOp read, Value term) {
      auto reduce = read.getSource().getDefiningOp<nn::ReduceOp>();
      return !formula.depends(read, key) &&
             IterationSpace(reduce).extents.back() == IterationSpace(last).extents.back() &&
             formula.expand(reduce.getBody(), concatenated(read.getIndices(), key), expands) ==
                 term;
    };
    if (!softmax || formula.depends(weight, column) || !combines(softmax->peak, softmax->score) ||
        !combines(softmax->total, softmax->exponential))
      return false;
    value = formula.expand(last.getBody(), indices, expandsOperand, product->getOperand(1));
    return llvm::any_of(formula.sourcesOf(softmax->score),
                        [&](Value source) { return matchDot(source); });
  }

  void replace() {
    ImplicitLocOpBuilder builder(last.getLoc(), last);
    SmallVector<Value> sizes = nn::createDims(builder, last.getLoc(), last);
    SmallVector<int64_t> order = batchAxes;
    order.append(rowAxes);
    order.push_back(rank - 1);
    nn::Shape shape(applyPermutation(sizes, order), builder.getF32Type());
    auto attention =
        nn::AttentionOp::create(builder, shape.type, shape.dynamicSizes, last.getExtents()[0],
                                features, batchAxes.size(), isMasked());
    SmallVector<Value> all =
        llvm::map_to_vector(order, [&](int64_t axis) { return formula.indices()[axis]; });
    ArrayRef<Value> leading = ArrayRef(all).drop_back(),
                    batch = leading.take_front(batchAxes.size());
    fill(attention.getQuery(), concatenated(leading, feature), queryElement);
    fill(attention.getKey(), concatenated(batch, {key, feature}), keyElement);
    fill(attention.getScore(), concatenated(leading, {key, dot}), softmax->score);
    fill(attention.getValue(), concatenated(batch, {key, column}), value);

    SmallVector<Type> taken(rank, builder.getI64Type());
    taken.append(2, builder.getF32Type());
    ValueRange given =
        addBlock(builder, attention.getEpilogue(), taken)->getArguments().take_back(2);
    // Without keys, the sum is zero and the softmax has divided nothing.
    Value isEmpty = builder.createOrFold<arith::CmpIOp>(
        arith::CmpIPredicate::eq, attention.getKeys(),
        arith::ConstantOp::create(builder, builder.getI64IntegerAttr(0)));
    Value total = builder.createOrFold<arith::SelectOp>(
        isEmpty, arith::ConstantOp::create(builder, builder.getF32FloatAttr(1)), given[1]);
    nn::YieldOp::create(builder, softmax->divide(builder, given[0], total));

    builder.setInsertionPoint(last);
    auto map = AffineMap::getPermutationMap(order, builder.getContext());
    Value view = nn::createView(builder, last.getLoc(), attention, map, {}, sizes);
    last.replaceAllUsesWith(nn::createCast(builder, last.getLoc(), view, last.getType()));
  }

private:
  bool matchDot(Value candidate) {
    auto read = candidate.getDefiningOp<nn::ExtractOp>();
    Operation *product = read ? read.getSource().getDefiningOp() : nullptr;
    if (!multipliesVariables(product) || !isUsedOnlyHere(product))
      return false;
    IterationSpace space(product);
    features = space.extents.back().asConstant().value_or(0);
    if (features < 1 || features > nn::kMostAttentionFeatures - last.getType().getShape().back())
      return false;
    auto factor = [&](unsigned side) {
      return formula.expand(product->getRegion(0), concatenated(read.getIndices(), feature),
                            expandsOperand, space.summedProduct()->getOperand(side));
    };
    dot = candidate;
    queryElement = factor(0);
    keyElement = factor(1);
    if (formula.depends(queryElement, key))
      std::swap(queryElement, keyElement);
    batchAxes.clear();
    rowAxes.clear();
    for (auto [axis, index] : llvm::enumerate(formula.indices().take_front(rank - 1))) {
      bool isShared = !formula.depends(keyElement, index) && !formula.depends(value, index);
      (isShared ? rowAxes : batchAxes).push_back(static_cast<int64_t>(axis));
    }
    return !formula.depends(queryElement, key) && !rowAxes.empty();
  }

  /// Otherwise the scores would be stored anyway.
  bool isUsedOnlyHere(Operation *product) const {
    SetVector<Operation *> chain(llvm::from_range, ArrayRef(product));
    for (size_t next = 0; next < chain.size(); ++next)
      for (Operation *user : chain[next]->getUsers()) {
        std::optional<IterationSpace> space = IterationSpace::around(user);
        Operation *reader = space ? space->op() : user;
        if (reader == last || isa<nn::DimOp>(user) || formula.holds(user))
          continue;
        if (!isa<nn::ViewOp>(user) && !formula.hasAbsorbed(reader))
          return false;
        chain.insert(reader);
      }
    return true;
  }

  /// Whether the score takes something from outside for each key, and otherwise only scales and
  /// shifts the dot product.
  bool isMasked() {
    bool hasMask = false;
    SetVector<Value> changed(llvm::from_range, ArrayRef(dot));
    for (size_t next = 0; next < changed.size(); ++next) {
      if (changed[next] == softmax->score)
        continue;
      for (OpOperand &use : changed[next].getUses()) {
        Operation *user = use.getOwner();
        if (!isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::SelectOp, arith::ExtFOp,
                 arith::TruncFOp, math::TanhOp, scf::YieldOp>(user) &&
            !(isa<arith::DivFOp>(user) && use.getOperandNumber() == 0))
          return false;
        hasMask |= isa<arith::AddFOp, arith::SubFOp, arith::SelectOp, scf::YieldOp>(user);
        changed.insert_range((isa<scf::YieldOp>(user) ? user->getParentOp() : user)->getResults());
      }
    }
    return hasMask;
  }

  void fill(Region &region, ValueRange taken, Value result) {
    OpBuilder builder(last.getContext());
    IRMapping mapping;
    mapping.map(taken, addBlock(builder, region, taken.getTypes())->getArguments());
    nn::YieldOp::create(builder, last.getLoc(), formula.copy(builder, result, mapping));
  }

  nn::ReduceOp last;
  int64_t rank;
  Formula formula;
  Chains chains;
  Value column, key, feature;
  std::optional<Softmax> softmax;
  Value dot, queryElement, keyElement, value;
  int64_t features = 0;
  SmallVector<int64_t> batchAxes, rowAxes;
};

struct FormAttention : impl::FormAttentionPassBase<FormAttention> {
  void runOnOperation() override {
    bool changed = false;
    for (Operation *op : collectOps<nn::ReduceOp>(getOperation())) {
      auto last = cast<nn::ReduceOp>(op);
      if (!multipliesVariables(op) || last.getType().getRank() < 2 ||
          last.getType().getShape().back() < 1)
        continue;
      if (Candidate candidate(last); candidate.match()) {
        candidate.replace();
        changed = true;
        ++formed;
      }
    }
    if (changed)
      simplify(getOperation());
  }
};

} // namespace
} // namespace eddy
