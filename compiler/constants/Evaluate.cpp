#include "compiler/constants/Evaluate.h"

#include "compiler/constants/Expressions.h"
#include "compiler/constants/Program.h"
#include "dialects/nn/Constants.h"
#include "dialects/nn/Ops.h"
#include "dialects/support/MappedFiles.h"
#include "passes/support/Rewriting.h"

#include <mlir/Transforms/RegionUtils.h>

using namespace mlir;

namespace eddy::constants {
namespace {

/// A dequantised weight is several times as large as what the model stores. Once the results have
/// so many bytes together, those that allow it are computed in so many slices.
constexpr int64_t kSlicedFromBytes = 16 << 20, kSlices = 16;

int64_t bytesOf(Type type) {
  auto tensor = cast<RankedTensorType>(type);
  return tensor.getNumElements() * nn::elementBytes(tensor.getElementType());
}

/// A reshape has the bytes of its source.
Value unreshaped(Value tensor) {
  auto reshape = tensor.getDefiningOp<nn::ReshapeOp>();
  return reshape ? unreshaped(reshape.getSource()) : tensor;
}

/// The pieces of a large concatenation are computed apart, so that they can be sliced.
nn::ConcatOp asLargeConcat(Value tensor) {
  auto concat = tensor.getDefiningOp<nn::ConcatOp>();
  return concat && bytesOf(concat.getType()) >= kSlicedFromBytes ? concat : nullptr;
}

SetVector<Value> findValuesToCompute(ArrayRef<Value> roots) {
  SetVector<Value> values;
  for (Value root : llvm::map_range(roots, unreshaped))
    if (nn::ConcatOp concat = asLargeConcat(root))
      values.insert_range(llvm::make_filter_range(concat.getPieces(), std::not_fn(nn::constantOf)));
    else
      values.insert(root);
  return values;
}

/// The values that would take all their work again for each slice, since fusion stops at them.
DenseSet<Value> findIndivisible(ArrayRef<Operation *> ops) {
  DenseSet<Value> indivisible;
  for (Operation *op : ops) {
    SetVector<Value> inputs(llvm::from_range, op->getOperands());
    getUsedValuesDefinedAbove(op->getRegions(), inputs);
    if (isa<nn::ReduceOp, nn::ConcatOp, nn::ReshapeOp>(op) ||
        llvm::any_of(inputs, [&](Value input) { return indivisible.contains(input); }))
      indivisible.insert(op->getResult(0));
  }
  return indivisible;
}

/// Gives a program `nn::Storage`, whose pages are released between one kernel and the next.
class StorageAllocator {
public:
  eddy_allocator callbacks() { return {allocate, release, this}; }

private:
  static void *allocate(void *self, size_t bytes, size_t alignment) {
    try {
      nn::Storage storage(bytes + alignment);
      releasePagesAfter(bytes);
      char *start = storage.bytes().data();
      start += llvm::offsetToAlignedAddr(start, llvm::Align(alignment));
      static_cast<StorageAllocator *>(self)->owners[start] = storage.owner();
      return start;
    } catch (const std::bad_alloc &) {
      return nullptr;
    }
  }

  static void release(void *self, void *memory, size_t) {
    static_cast<StorageAllocator *>(self)->owners.erase(memory);
  }

  DenseMap<void *, std::shared_ptr<const void>> owners;
};

void runSlice(const artifact::InProcess &loaded, const Program &program, int64_t slice,
              artifact::OutputUser use) {
  std::vector<eddy_value> inputs{eddy_tensor(EDDY_INT64, 0, nullptr, &slice)};
  llvm::append_range(inputs, program.weights);
  StorageAllocator allocator;
  loaded.run(allocator.callbacks(), inputs, use);
}

ArrayRef<char> elementsOf(const eddy_value &output, Type type) {
  return {static_cast<const char *>(output.data), static_cast<size_t>(bytesOf(type))};
}

class EvaluateConstants : public PassWrapper<EvaluateConstants, OperationPass<ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(EvaluateConstants)

  explicit EvaluateConstants(Loader load) : load(load) {}

  void runOnOperation() override {
    Expressions expressions = findExpressions(getOperation());
    if (expressions.roots.empty())
      return;
    try {
      replaceRoots(expressions, evaluate(expressions));
      simplify(getOperation());
    } catch (const std::exception &error) {
      expressions.roots.front().getDefiningOp()->emitError(error.what());
      signalPassFailure();
    }
  }

private:
  using Results = DenseMap<Value, TypedAttr>;

  Results evaluate(const Expressions &expressions) const {
    DenseSet<Value> indivisible = findIndivisible(expressions.ops);
    SetVector<Value> all = findValuesToCompute(expressions.roots);
    SetVector<Value> sliced;
    int64_t slicedBytes = 0;
    for (Value value : all)
      if (!indivisible.contains(value) && cast<RankedTensorType>(value.getType()).getRank() > 0) {
        sliced.insert(value);
        slicedBytes += bytesOf(value.getType());
      }
    Results results;
    if (slicedBytes >= kSlicedFromBytes) {
      computeInSlices(expressions.ops, sliced.getArrayRef(), results);
      all.remove_if([&](Value value) { return sliced.contains(value); });
    }
    if (!all.empty())
      computeWhole(expressions.ops, all.getArrayRef(), results);
    return results;
  }

  void computeInSlices(ArrayRef<Operation *> ops, ArrayRef<Value> values, Results &results) const {
    Program program(ops, values, kSlices);
    artifact::InProcess loaded = load(program.text, program.signature);
    auto types = llvm::map_to_vector(
        values, [](Value value) { return cast<RankedTensorType>(value.getType()); });
    std::vector<nn::ConstantWriter> writers(types.begin(), types.end());
    for (int64_t number : llvm::seq(kSlices)) {
      runSlice(loaded, program, number, [&](ArrayRef<eddy_value> outputs) {
        for (auto [type, writer, output] : llvm::zip_equal(types, writers, outputs)) {
          Slicing slicing(type, kSlices);
          writer.writeSlice(slicing.axis, slicing.start(number), elementsOf(output, slicing.type));
        }
      });
    }
    for (auto [value, writer] : llvm::zip_equal(values, writers))
      results[value] = writer.finish();
  }

  void computeWhole(ArrayRef<Operation *> ops, ArrayRef<Value> values, Results &results) const {
    Program program(ops, values, 1);
    runSlice(load(program.text, program.signature), program, 0, [&](ArrayRef<eddy_value> outputs) {
      for (auto [value, output] : llvm::zip_equal(values, outputs))
        results[value] = nn::makeConstant(cast<RankedTensorType>(value.getType()),
                                          elementsOf(output, value.getType()));
    });
  }

  /// A reshape of a constant folds.
  static void replaceRoots(const Expressions &expressions, const Results &results) {
    DenseSet<Value> roots(llvm::from_range, llvm::map_range(expressions.roots, unreshaped));
    for (Operation *op : expressions.ops) {
      Value value = op->getResult(0);
      TypedAttr constant = results.lookup(value);
      if (nn::ConcatOp concat = asLargeConcat(value); concat && !constant && roots.contains(value))
        constant = nn::concatenate(
            SmallVector<Attribute>(llvm::map_range(concat.getPieces(), nn::constantOf)),
            static_cast<int64_t>(concat.getAxis()), concat.getType());
      if (OpBuilder builder(op); constant)
        value.replaceAllUsesWith(arith::ConstantOp::create(builder, op->getLoc(), constant));
    }
  }

  Loader load;
};

} // namespace

std::unique_ptr<Pass> createEvaluateConstantsPass(Loader load) {
  return std::make_unique<EvaluateConstants>(load);
}

} // namespace eddy::constants
