#include "compiler/codegen/cpu/Microkernel.h"

#include <llvm/Support/FormatVariadic.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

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
  int64_t widePanels = product.marks.is(0)
                           ? TileShape(target, product.sums.element, product.width).panels(rowCount)
                           : 1;
  Index done = 0;
  for (int64_t panels = widePanels; panels > 0; panels /= 2) {
    Index end = product.panelCount - product.panelCount % panels;
    tiles(std::exchange(done, end), end, panels * tile.width);
  }
  if (!product.halfPanel.is(0))
    tiles(product.panelCount, product.panelCount + product.halfPanel, tile.width / 2);
}

/// Has the rows of bytes spread on the stack, a slice at a time, for all the panels.
void spreadAndMultiply(Emitter &emitter, const Target &target, int64_t rowCount,
                       const TileProduct &product) {
  Type word = emitter.getI32Type();
  Pointer spread = emitter.allocate(word, rowCount * 2 * kSpreadGroups);
  TileProduct slice = product;
  slice.rows = emitter.allocate(emitter.pointerType(), rowCount);
  slice.rowElement = word;
  slice.start = slice.runStride = 0;
  slice.runs = 1;
  auto spreadRow = [&](Pointer from, Pointer to, Index count) {
    Index whole = count - count % target.lanes(32);
    for (auto [begin, end, lanes] :
         {std::tuple(Index(0), whole, Lanes{target.lanes(32)}), std::tuple(whole, count, Lanes{})})
      emitter.loop(begin, end, lanes.count, [&](Index group) {
        auto number = [&](int32_t value) {
          return emitter.constant(emitter.getI32IntegerAttr(value), lanes.count);
        };
        Value groups = LLVM::LoadOp::create(emitter, lanes.typeOf(word),
                                            emitter.advance(from, group * product.group).address,
                                            /*alignment=*/1);
        for (int32_t odd : {0, 1})
          emitter.store(arith::AndIOp::create(
                            emitter, emitter.createOrFold<arith::ShRUIOp>(groups, number(8 * odd)),
                            number(0x00ff00ff)),
                        emitter.advance(to, group + odd * kSpreadGroups), lanes);
      });
  };
  emitter.loop(0, product.runs, 1, [&](Index run) {
    emitter.loop(0, product.trips, kSpreadGroups, [&](Index first) {
      slice.trips = min(product.trips - first, kSpreadGroups);
      emitter.loop(0, rowCount, 1, [&](Index row) {
        Pointer from{emitter.load(emitter.advance(product.rows, row)), product.rowElement};
        Pointer to = emitter.advance(spread, row * 2 * kSpreadGroups);
        emitter.store(to.address, emitter.advance(slice.rows, row));
        spreadRow(
            emitter.advance(from, product.start + run * product.runStride + first * product.group),
            to, slice.trips);
      });
      Index passed = run * product.trips + first;
      slice.panels = emitter.advance(product.panels, passed * (product.width * product.group));
      slice.ahead = emitter.advance(product.ahead, passed * product.aheadStep);
      slice.resume = product.resume + passed;
      callMicrokernel(emitter, target, rowCount, slice);
    });
  });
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
  std::string name = llvm::formatv("eddy.tile.{0}.{1}x{2}.by{3}.{4}x{5}.of{6}.",
                                   product.sums.element, product.rowElement, product.panels.element,
                                   product.group, rows, product.sumStride, product.width);
  // Without marks, any product of bytes may saturate. Several rows repay doing without that.
  bool spreads = rows > 1 && product.group > 2 && product.rowElement.isInteger(8) &&
                 product.marks.is(0) && target.byteProduct().kind == ByteProduct::Pairs;
  callShared(emitter, name, pointersOf(product), numbersOf(product), [&](Emitter &inside) {
    (spreads ? spreadAndMultiply : emitTiles)(inside, target, rows, product);
  });
}

} // namespace eddy::codegen::cpu
