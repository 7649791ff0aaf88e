#include "passes/support/Passes.h"
#include "passes/support/Rewriting.h"

#include <fmt/format.h>

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_REGIONSTOCALLSPASS
#include "passes/support/Passes.h.inc"

namespace {

class Outliner {
public:
  explicit Outliner(ModuleOp module) : symbols(module) {}

  void outline(ctl::CaseOp branch) {
    ImplicitLocOpBuilder builder(branch.getLoc(), branch);
    SmallVector<Value> choices;
    ++count;
    for (Region &arm : branch.getArms()) {
      SetVector<Value> captures = closeOverConstants(arm);
      takeAsArguments(arm.front(), captures.getArrayRef());
      std::string name = fmt::format("branch_{}_arm_{}", count, arm.getRegionNumber());
      func::FuncOp function = makeFunction(name, arm, branch.getResultTypes());
      replaceYield(function, [](ImplicitLocOpBuilder &, ValueRange values) { return values; });
      choices.push_back(bind(builder, function, captures.getArrayRef()));
    }
    branch.replaceAllUsesWith(callChoice(builder, branch.getSelector(), choices));
    branch.erase();
  }

  void outline(ctl::WhileOp loop) {
    SetVector<Value> captures = closeOverConstants(loop->getRegions());
    for (Region &region : loop->getRegions())
      takeAsArguments(region.front(), captures.getArrayRef());
    TypeRange results = loop.getResultTypes();
    std::string name = fmt::format("loop_{}", ++count);
    func::FuncOp header = makeFunction(name, loop.getCondition(), results);
    func::FuncOp body = makeFunction(name + "_body", loop.getBody(), results);

    ImplicitLocOpBuilder builder(loop.getLoc(), loop.getContext());
    Block *exit = addBlock(builder, loop.getBody(), results);
    func::ReturnOp::create(builder, exit->getArguments());
    func::FuncOp done = makeFunction(name + "_done", loop.getBody(), results);

    replaceYield(header, [&](ImplicitLocOpBuilder &inner, ValueRange condition) {
      Value leave = bind(inner, done, header.getArguments().take_front(results.size()));
      return callChoice(inner, condition[0], {leave, bind(inner, body, header.getArguments())});
    });
    replaceYield(body, [&](ImplicitLocOpBuilder &inner, ValueRange next) {
      return call(inner, header, concatenated(next, body.getArguments().drop_front(next.size())));
    });
    builder.setInsertionPoint(loop);
    loop.replaceAllUsesWith(
        call(builder, header, concatenated(loop.getInits(), captures.getArrayRef())));
    loop.erase();
  }

private:
  func::FuncOp makeFunction(StringRef name, Region &body, TypeRange results) {
    auto function = func::FuncOp::create(
        body.getLoc(), name,
        FunctionType::get(body.getContext(), body.getArgumentTypes(), results));
    function.setPrivate();
    function.getBody().takeBody(body);
    symbols.insert(function);
    return function;
  }

  /// Returns what `finish` makes of the yielded values, unless the function fails.
  static void replaceYield(func::FuncOp function,
                           function_ref<ValueRange(ImplicitLocOpBuilder &, ValueRange)> finish) {
    auto yield = dyn_cast<ctl::YieldOp>(function.front().back());
    if (!yield)
      return;
    ImplicitLocOpBuilder builder(function.getLoc(), yield);
    func::ReturnOp::create(builder, finish(builder, yield.getValues()));
    yield.erase();
  }

  static Value bind(ImplicitLocOpBuilder &builder, func::FuncOp function, ValueRange arguments) {
    auto type =
        builder.getType<ctl::PartialType>(builder.getFunctionType({}, function.getResultTypes()));
    return ctl::PartialOp::create(builder, type, FlatSymbolRefAttr::get(function), Value(),
                                  arguments);
  }

  static ValueRange call(ImplicitLocOpBuilder &builder, func::FuncOp function,
                         ValueRange arguments) {
    return ctl::CallOp::create(builder, function.getResultTypes(), FlatSymbolRefAttr::get(function),
                               Value(), arguments)
        .getResults();
  }

  static ValueRange callChoice(ImplicitLocOpBuilder &builder, Value selector,
                               ArrayRef<Value> choices) {
    auto type = cast<ctl::PartialType>(choices.front().getType());
    Value chosen = ctl::SwitchOp::create(builder, type, selector, choices);
    return ctl::CallOp::create(builder, type.getSignature().getResults(), FlatSymbolRefAttr(),
                               chosen, ValueRange())
        .getResults();
  }

  SymbolTable symbols;
  size_t count = 0;
};

struct RegionsToCalls : impl::RegionsToCallsPassBase<RegionsToCalls> {
  void runOnOperation() override {
    Outliner outliner(getOperation());
    for (Operation *op : collectOps<ctl::CaseOp, ctl::WhileOp>(getOperation())) {
      if (auto loop = dyn_cast<ctl::WhileOp>(op))
        outliner.outline(loop);
      else if (auto branch = cast<ctl::CaseOp>(op); !branch.getGuarded())
        outliner.outline(branch);
    }
  }
};

} // namespace
} // namespace eddy
