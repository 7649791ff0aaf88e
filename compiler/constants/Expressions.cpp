#include "compiler/constants/Expressions.h"

#include "compiler/constants/Safety.h"
#include "dialects/analysis/IterationSpace.h"
#include "dialects/nn/Constants.h"

#include <llvm/ADT/MapVector.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Transforms/RegionUtils.h>

using namespace mlir;

namespace eddy::constants {
namespace {

/// Enough to merge a low-rank update into a weight, and too few to run a network on a constant.
constexpr double kRunsPerElement = 256;
/// All the results together have at most this many elements for each that the model stores.
constexpr double kLargestGrowth = 4;

/// What is known of a value that depends only on constants. Counts are of elements.
struct Expression {
  /// Of the largest weight that it reads. Concatenated weights count as one.
  double stored = 0;
  /// Of the largest tensor on the way, or its equivalent in work.
  double demand = 0;
  bool computes = false;
};

double countOf(Value value) {
  auto tensor = dyn_cast<ShapedType>(value.getType());
  return tensor ? llvm::product_of(tensor.getShape(), 1.0) : 0;
}

SetVector<Value> inputsOf(Operation *op) {
  SetVector<Value> inputs(llvm::from_range, op->getOperands());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  return inputs;
}

class Finder {
public:
  explicit Finder(ModuleOp module) {
    module.walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (isa<nn::NNDialect>(op->getDialect()) || op->getNumRegions() == 0)
        consider(op);
      return isa<nn::NNDialect>(op->getDialect()) ? WalkResult::skip() : WalkResult::advance();
    });
  }

  /// Goes backwards, so that the fate of each op's users is known.
  Expressions choose() {
    Expressions chosen;
    DenseSet<Value> wanted;
    double largest = 0;
    for (auto &[value, expression] : llvm::reverse(expressions)) {
      Operation *op = value.getDefiningOp();
      if (!isUsedAtRunTime(value)) {
        vanishing.insert(op);
      } else if (canBeWeight(value, expression)) {
        vanishing.insert(op);
        wanted.insert(value);
        chosen.roots.push_back(value);
        spent += countOf(value);
        largest = std::max(largest, expression.demand);
      }
      if (wanted.contains(value)) {
        wanted.insert_range(inputsOf(op));
        chosen.ops.push_back(op);
      }
    }
    std::ranges::reverse(chosen.ops);
    return largest > nn::kSmallConstantElements ? chosen : Expressions();
  }

private:
  void consider(Operation *op) {
    if (op->getNumResults() != 1)
      return;
    Value value = op->getResult(0);
    Expression expression{.demand = countOf(value), .computes = op->getNumRegions() > 0};
    for (Value input : inputsOf(op)) {
      const auto *found = expressions.find(input);
      if (found == expressions.end())
        return;
      const Expression &part = found->second;
      expression.stored = isa<nn::ConcatOp>(op) ? expression.stored + part.stored
                                                : std::max(expression.stored, part.stored);
      expression.demand = std::max(expression.demand, part.demand);
      expression.computes |= part.computes;
    }
    if (!isSafeToEvaluate(op))
      return;
    if (TypedAttr constant = nn::constantOf(value)) {
      bool isLargeSplat =
          isa<SplatElementsAttr>(constant) && countOf(value) > nn::kSmallConstantElements;
      expression.stored = isLargeSplat ? 1 : countOf(value);
      allowance += kLargestGrowth * expression.stored;
    }
    if (isa<nn::ReduceOp>(op))
      expression.demand =
          std::max(expression.demand, IterationSpace(op).estimateRuns() / kRunsPerElement);
    expressions.try_emplace(value, expression);
  }

  bool isUsedAtRunTime(Value value) const {
    return llvm::any_of(value.getUsers(), [&](Operation *user) {
      while (isa<nn::NNDialect, scf::SCFDialect>(user->getParentOp()->getDialect()))
        user = user->getParentOp();
      return !vanishing.contains(user);
    });
  }

  bool canBeWeight(Value value, const Expression &expression) const {
    return isa<RankedTensorType>(value.getType()) && expression.computes &&
           expression.demand <= std::min(expression.stored, allowance) &&
           countOf(value) <= allowance - spent;
  }

  llvm::MapVector<Value, Expression> expressions;
  /// The ops that will not be in the program once the roots are constants.
  DenseSet<Operation *> vanishing;
  /// For all the roots, and for any tensor on the way: concatenations can repeat a weight at will.
  double allowance = 0, spent = 0;
};

} // namespace

Expressions findExpressions(ModuleOp module) { return Finder(module).choose(); }

} // namespace eddy::constants
