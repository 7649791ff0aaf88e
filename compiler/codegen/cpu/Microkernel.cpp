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
                    &p.halfPanel, &p.resume,      &p.aheadStep};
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
  int64_t widePanels = tilePanels(target, rowCount);
  Index rest = product.panelCount - product.panelCount % widePanels;
  tiles(0, rest, widePanels * tile.width);
  if (widePanels > 1)
    tiles(rest, product.panelCount, tile.width);
  if (!product.halfPanel.is(0))
    tiles(product.panelCount, product.panelCount + product.halfPanel, tile.width / 2);
}

func::FuncOp defineMicrokernel(ModuleOp module, StringRef name, TypeRange parameters,
                               const Target &target, int64_t rows, TileProduct product) {
  Emitter emitter(module.getLoc(), module.getBody(), module.getBody()->end());
  auto function = func::FuncOp::create(emitter, name, emitter.getFunctionType(parameters, {}));
  emitter.setInsertionPointToStart(function.addEntryBlock());
  const BlockArgument *argument = function.args_begin();
  for (Pointer *pointer : pointersOf(product))
    pointer->address = *argument++;
  for (Index *number : numbersOf(product))
    if (!isBuiltIn(*number))
      *number = emitter.indexOf(*argument++);
  emitTiles(emitter, target, rows, product);
  func::ReturnOp::create(emitter);
  return function;
}

} // namespace

void callMicrokernel(Emitter &emitter, const Target &target, int64_t rows, TileProduct product) {
  std::string name = llvm::formatv("eddy.tile.{0}.{1}x{2}{3}.{4}x{5}.", product.sums.element,
                                   product.rowElement, product.panels.element,
                                   product.paired ? ".pairs" : "", rows, product.sumStride);
  Values arguments;
  for (Pointer *pointer : pointersOf(product))
    arguments.push_back(pointer->address);
  for (Index *number : numbersOf(product)) {
    name += isBuiltIn(*number) ? std::to_string(*number->constant()) : "n";
    if (!isBuiltIn(*number))
      arguments.push_back(emitter.valueOf(*number));
  }
  auto module = emitter.getInsertionBlock()->getParent()->getParentOfType<ModuleOp>();
  auto function = module.lookupSymbol<func::FuncOp>(name);
  if (!function)
    function =
        defineMicrokernel(module, name, ValueRange(arguments).getTypes(), target, rows, product);
  func::CallOp::create(emitter, function, arguments);
}

} // namespace eddy::codegen::cpu
