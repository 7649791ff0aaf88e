#include "compiler/frontend/onnx/emit/Decisions.h"

#include "compiler/frontend/onnx/emit/Scope.h"
#include "dialects/ctl/Ops.h"
#include "dialects/support/Locations.h"

#include <llvm/ADT/MapVector.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>

using namespace mlir;

namespace eddy::importer {
namespace {

enum Fact : uint8_t { TakesThen = 1, TakesElse = 2, HasFailingArm = 4 };

/// A note is a check that always holds, with a `Fact` in this attribute.
constexpr llvm::StringLiteral kNote = "note";

void note(Fact fact) {
  Builder builder(Scope::context());
  Scope &scope = Scope::current();
  scope.append<ctl::CheckOp>(scope.constant(builder.getBoolAttr(true)), "", ValueRange())
      ->setAttr(kNote, builder.getI64IntegerAttr(fact));
}

/// By node. A function that only discarded code has called does not count.
llvm::MapVector<Location, int64_t> collectFacts(ModuleOp module) {
  llvm::MapVector<Location, int64_t> facts;
  SymbolTable symbols(module);
  SetVector<Operation *> reached;
  reached.insert(symbols.lookup("main"));
  for (size_t next = 0; next < reached.size(); ++next)
    reached[next]->walk([&](Operation *op) {
      if (auto call = dyn_cast<ctl::CallOp>(op))
        reached.insert(symbols.lookup(call.getCalleeAttr().getAttr()));
      else if (auto fact = op->getAttrOfType<IntegerAttr>(kNote))
        facts[op->getLoc()] |= fact.getInt();
    });
  return facts;
}

} // namespace

void noteArm(bool taken) { note(taken ? TakesThen : TakesElse); }

void noteFailingArm() { note(HasFailingArm); }

void listCulledBranches(ModuleOp module) {
  Builder builder(module);
  SmallVector<Attribute> culled;
  for (auto [node, facts] : collectFacts(module)) {
    bool keepsThen = facts & TakesThen;
    if (keepsThen == static_cast<bool>(facts & TakesElse))
      continue;
    std::string reason =
        facts & HasFailingArm
            ? fmt::format("its {}_branch always fails", keepsThen ? "else" : "then")
            : fmt::format("its condition is always {}", keepsThen);
    culled.push_back(builder.getStrArrayAttr({eddy::describe(node), reason}));
  }
  if (!culled.empty())
    module->setAttr(ctl::kCulled, builder.getArrayAttr(culled));
  module.walk([](ctl::CheckOp check) {
    if (check->hasAttr(kNote))
      check.erase();
  });
}

} // namespace eddy::importer
