#include "compiler/constants/Evaluate.h"

#include "compiler/constants/Expressions.h"
#include "dialects/nn/Constants.h"
#include "dialects/plan/Ops.h"
#include "passes/Rewriting.h"

#include <mlir/IR/IRMapping.h>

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

/// A program that returns the roots. It takes the weights as inputs, which spares copies of them.
struct Program {
  Program(const Expressions &expressions, Location loc) : module(ModuleOp::create(loc)) {
    auto builder = ImplicitLocOpBuilder::atBlockEnd(loc, module->getBody());
    auto main = func::FuncOp::create(builder, plan::kMainFunction, builder.getFunctionType({}, {}));
    Block *body = main.addEntryBlock();
    builder.setInsertionPointToEnd(body);
    IRMapping copies;
    for (Operation *op : expressions.ops) {
      Value value = op->getResult(0);
      if (auto weight = dyn_cast_if_present<ElementsAttr>(nn::constantOf(value))) {
        copies.map(value, body->addArgument(value.getType(), loc));
        addInput(weight);
      } else {
        builder.clone(*op, copies);
      }
    }
    auto results =
        llvm::map_to_vector(expressions.roots, [&](Value root) { return copies.lookup(root); });
    func::ReturnOp::create(builder, results);
    main.setType(builder.getFunctionType(body->getArgumentTypes(), ValueRange(results).getTypes()));
    for (Value root : expressions.roots)
      signature.outputs.push_back(portFor(root.getType()));
  }

  void addInput(ElementsAttr weight) {
    ArrayRef<int64_t> shape = weight.getShapedType().getShape();
    const Port &port = signature.inputs.emplace_back(portFor(weight.getType()));
    inputs.push_back(eddy_tensor(port.elementType, static_cast<int32_t>(shape.size()), shape.data(),
                                 nn::constantBytes(weight).data()));
  }

  OwningOpRef<ModuleOp> module;
  Signature signature;
  std::vector<eddy_value> inputs;
};

void replaceByConstant(Value root, const void *elements) {
  TypedAttr constant =
      nn::makeConstant(cast<RankedTensorType>(root.getType()), [&](MutableArrayRef<char> bytes) {
        std::memcpy(bytes.data(), elements, bytes.size());
      });
  OpBuilder builder(root.getDefiningOp());
  root.replaceAllUsesWith(arith::ConstantOp::create(builder, root.getLoc(), constant));
}

class EvaluateConstants : public PassWrapper<EvaluateConstants, OperationPass<ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(EvaluateConstants)

  explicit EvaluateConstants(Runner runner) : runner(runner) {}

  void runOnOperation() override {
    Expressions expressions = findExpressions(getOperation());
    if (expressions.roots.empty())
      return;
    try {
      evaluate(expressions);
      simplify(getOperation());
    } catch (const std::exception &error) {
      expressions.roots.front().getDefiningOp()->emitError(error.what());
      signalPassFailure();
    }
  }

private:
  void evaluate(const Expressions &expressions) {
    Program program(expressions, getOperation().getLoc());
    std::string text;
    llvm::raw_string_ostream stream(text);
    program.module->print(stream);
    runner(text, program.signature, program.inputs, [&](ArrayRef<eddy_value> outputs) {
      for (auto [root, output] : llvm::zip_equal(expressions.roots, outputs))
        replaceByConstant(root, output.data);
    });
  }

  Runner runner;
};

} // namespace

std::unique_ptr<Pass> createEvaluateConstantsPass(Runner run) {
  return std::make_unique<EvaluateConstants>(run);
}

} // namespace eddy::constants
