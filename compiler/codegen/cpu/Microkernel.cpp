#include "compiler/codegen/cpu/Microkernel.h"

#include <llvm/Support/FormatVariadic.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>

using namespace mlir;

namespace eddy::codegen::cpu {
namespace {

auto pointersOf(TileProduct &p) { return std::array{&p.rows, &p.panels, &p.sums, &p.ahead}; }

auto numbersOf(TileProduct &p) {
  return std::array{&p.start,     &p.runs,        &p.runStride,  &p.trips,
                    &p.singles,   &p.depthStride, &p.panelCount, &p.panelStride,
                    &p.halfPanel, &p.resume,      &p.aheadStep,  &p.marks};
}

/// A 0 or a 1 removes a loop or frees a register, which is worth a function of its own. Other
/// numbers are arguments, so that kernels of different sizes share code.
bool isBuiltIn(Index number) { return number.is(0) || number.is(1); }

void emitTiles(Emitter &emitter, const Target &target, int64_t rowCount,
               const TileProduct &product) {
  SmallVector<Pointer> rows;
  for (int64_t row : llvm::seq(rowCount))
    rows.push_back({emitter.load(emitter.advance(product.rows, row)), product.rowElement});
  TileEmitter tile(emitter, target, rows, product, product.sums.element);

  auto emitTile = [&](Index firstPanel, int64_t columns, Value ahead) {
    SmallVector<Pointer> places;
    for (int64_t row : llvm::seq(rowCount)) {
      Pointer first =
          emitter.advance(product.sums, firstPanel * tile.width + product.sumStride * row);
      for (int64_t column = 0; column < columns; column += tile.lanes.count)
        places.push_back(emitter.advance(first, column));
    }
    Values zeros(places.size(), emitter.zero(tile.lanes.typeOf(product.sums.element)));
    auto load = [&](Pointer place) { return emitter.load(place, tile.lanes); };
    Values sums = emitter.branch(
        emitter.equal(product.resume, 0), ValueRange(zeros).getTypes(), [&] { return zeros; },
        [&] { return llvm::map_to_vector(places, load); });
    ahead = tile.accumulate(sums, firstPanel, ahead);
    for (auto [sum, place] : llvm::zip(sums, places))
      emitter.store(sum, place, tile.lanes);
    return ahead;
  };
  auto tiles = [&](Index begin, Index end, int64_t columns) {
    emitter.loop(begin, end, ceilDiv(columns, tile.width), {product.ahead.address},
                 [&](Index first, const Values &ahead) {
                   return Values{emitTile(first, columns, ahead.front())};
                 });
  };
  // Each panel has marks of its own, and so gains nothing from its neighbours.
  int64_t widePanels = product.marks.is(0) ? tilePanels(target, rowCount) : 1;
  Index done = 0;
  for (int64_t panels = widePanels; panels > 0; panels /= 2) {
    Index end = product.panelCount - product.panelCount % panels;
    tiles(std::exchange(done, end), end, panels * tile.width);
  }
  if (!product.halfPanel.is(0))
    tiles(product.panelCount, product.panelCount + product.halfPanel, tile.width / 2);
}

} // namespace

void callShared(Emitter &emitter, std::string name, ArrayRef<Pointer *> pointers,
                ArrayRef<Index *> numbers, function_ref<void(Emitter &)> define) {
  Values arguments =
      llvm::map_to_vector(pointers, [](Pointer *pointer) { return pointer->address; });
  for (Index *number : numbers) {
    name += isBuiltIn(*number) ? std::to_string(*number->constant()) : "n";
    if (!isBuiltIn(*number))
      arguments.push_back(emitter.valueOf(*number));
  }
  auto module = emitter.getInsertionBlock()->getParent()->getParentOfType<ModuleOp>();
  auto function = module.lookupSymbol<func::FuncOp>(name);
  if (!function) {
    Emitter inside(module.getLoc(), module.getBody(), module.getBody()->end());
    function = func::FuncOp::create(inside, name,
                                    inside.getFunctionType(ValueRange(arguments).getTypes(), {}));
    inside.setInsertionPointToStart(function.addEntryBlock());
    const BlockArgument *argument = function.args_begin();
    for (Pointer *pointer : pointers)
      pointer->address = *argument++;
    for (Index *number : numbers)
      if (!isBuiltIn(*number))
        *number = inside.indexOf(*argument++);
    define(inside);
    func::ReturnOp::create(inside);
  }
  func::CallOp::create(emitter, function, arguments);
}

void callMicrokernel(Emitter &emitter, const Target &target, int64_t rows, TileProduct product) {
  std::string name = llvm::formatv("eddy.tile.{0}.{1}x{2}.by{3}.{4}x{5}.", product.sums.element,
                                   product.rowElement, product.panels.element, product.group, rows,
                                   product.sumStride);
  callShared(emitter, name, pointersOf(product), numbersOf(product),
             [&](Emitter &inside) { emitTiles(inside, target, rows, product); });
}

} // namespace eddy::codegen::cpu
