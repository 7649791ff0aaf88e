#include "compiler/cpu/Microkernel.h"

#include <fmt/format.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>

using namespace mlir;

namespace eddy::cpu {
namespace {

/// More streams than this through the weights gain no bandwidth.
constexpr int64_t kMostPanels = 4;
/// Registers that hold operands rather than sums.
constexpr int64_t kOperandRegisters = 4;

/// A product whose runs are split into unrolled trips and single terms.
struct Parameters : TileProduct {
  Index trips, singles;

  explicit Parameters(const TileProduct &product) : TileProduct(product) {
    // With another stride, each unrolled term would need its own register for each row.
    trips = depthStride.is(1) ? depth / kUnrolledDepth : 0;
    singles = depth - trips * kUnrolledDepth;
  }

  auto pointers() { return std::array{&rows, &panels, &sums, &ahead}; }

  auto numbers() {
    return std::array{&start,      &runs,        &runStride, &trips,  &singles,  &depthStride,
                      &panelCount, &panelStride, &halfPanel, &resume, &aheadStep};
  }
};

/// A 0 or a 1 removes a loop or frees a register, which is worth a function of its own. Other
/// numbers are arguments, so that kernels of different sizes share code.
bool isBuiltIn(Index number) { return number.is(0) || number.is(1); }

class MicrokernelEmitter {
public:
  MicrokernelEmitter(Emitter &emitter, const Target &target, int64_t rowCount,
                     const Parameters &product)
      : emitter(emitter), product(product), element(product.sums.element),
        lanes{target.lanes(8 * bytesOf(element))}, width(target.panelWidth(8 * bytesOf(element))),
        widePanels(tilePanels(target, rowCount)) {
    for (int64_t row : llvm::seq(rowCount))
      rows.push_back({emitter.load(emitter.advance(product.rows, row)), element});
  }

  void emit() {
    Index rest = product.panelCount - product.panelCount % widePanels;
    auto tiles = [&](Index begin, Index end, int64_t columns) {
      emitter.loop(begin, end, ceilDiv(columns, width), {product.ahead.address},
                   [&](Index first, const Values &at) {
                     return Values{emitTile(first, columns, at.front())};
                   });
    };
    tiles(0, rest, widePanels * width);
    if (widePanels > 1)
      tiles(rest, product.panelCount, width);
    if (!product.halfPanel.is(0))
      tiles(product.panelCount, product.panelCount + product.halfPanel, width / 2);
  }

private:
  /// What the loops over terms carry. As loop values, the sums come last.
  struct State {
    Index term;
    Pointer panel, ahead;
    Values sums;
  };

  Values pack(const State &state) {
    Values values = {emitter.valueOf(state.term), state.panel.address, state.ahead.address};
    values.append(state.sums);
    return values;
  }

  State unpack(const Values &values) {
    return {emitter.indexOf(values[0]),
            {values[1], product.panels.element},
            {values[2], product.panels.element},
            Values(llvm::drop_begin(values, 3))};
  }

  State repeat(Index count, const State &initial, function_ref<void(State &)> body) {
    return unpack(emitter.loop(0, count, 1, pack(initial), [&](Index, const Values &values) {
      State state = unpack(values);
      body(state);
      return pack(state);
    }));
  }

  /// Returns how far the prefetches got.
  Value emitTile(Index firstPanel, int64_t columns, Value ahead) {
    SmallVector<Pointer> places;
    for (int64_t row : llvm::seq<int64_t>(std::ssize(rows))) {
      Pointer first = emitter.advance(product.sums, firstPanel * width + product.sumStride * row);
      for (int64_t column = 0; column < columns; column += lanes.count)
        places.push_back(emitter.advance(first, column));
    }
    Values zeros(places.size(), emitter.zero(lanes.typeOf(element)));
    Values sums = emitter.branch(
        emitter.equal(product.resume, 0), ValueRange(zeros).getTypes(), [&] { return zeros; },
        [&] {
          return llvm::map_to_vector(places, [&](Pointer p) { return emitter.load(p, lanes); });
        });

    Pointer panel = emitter.advance(product.panels, firstPanel * product.panelStride);
    State state = repeat(product.runs, {product.start, panel, {ahead, panel.element}, sums},
                         [&](State &run) { addRun(run, columns); });
    for (auto [sum, place] : llvm::zip(state.sums, places))
      emitter.store(sum, place, lanes);
    return state.ahead.address;
  }

  void addRun(State &run, int64_t columns) {
    Index nextRun = run.term + product.runStride;
    run = repeat(product.trips, run, [&](State &state) {
      if (!product.aheadStep.is(0))
        emitter.prefetch(state.ahead);
      state.ahead = emitter.advance(state.ahead, product.aheadStep);
      for (int64_t step = 0; step < kUnrolledDepth; ++step)
        addTerm(state, columns);
    });
    run = repeat(product.singles, run, [&](State &state) { addTerm(state, columns); });
    run.term = nextRun;
  }

  void addTerm(State &state, int64_t columns) {
    int64_t vectors = columns / lanes.count;
    Values factors(rows.size()), weights(vectors);
    auto multiplyAdd = [&](int64_t row, int64_t vector) {
      if (!weights[vector]) {
        int64_t column = vector * lanes.count;
        Index offset = product.panelStride * (column / width) + column % width;
        weights[vector] = emitter.load(emitter.advance(state.panel, offset), lanes);
        if (state.panel.element != element)
          weights[vector] = arith::ExtFOp::create(emitter, lanes.typeOf(element), weights[vector]);
      }
      if (!factors[row])
        factors[row] =
            emitter.splat(emitter.load(emitter.advance(rows[row], state.term)), lanes.count);
      Value &sum = state.sums[row * vectors + vector];
      sum = arith::AddFOp::create(emitter, sum,
                                  arith::MulFOp::create(emitter, factors[row], weights[vector]));
    };
    // The operand with fewer vectors stays in registers while the other one passes by.
    int64_t rowCount = std::ssize(rows);
    for (int64_t i : llvm::seq(rowCount * vectors)) {
      if (vectors <= rowCount)
        multiplyAdd(i / vectors, i % vectors);
      else
        multiplyAdd(i % rowCount, i / rowCount);
    }
    state.term = state.term + product.depthStride;
    state.panel = emitter.advance(state.panel, width);
  }

  Emitter &emitter;
  Parameters product;
  Type element;
  Lanes lanes;
  int64_t width;
  int64_t widePanels;
  SmallVector<Pointer> rows;
};

func::FuncOp defineMicrokernel(ModuleOp module, StringRef name, TypeRange parameters,
                               const Target &target, int64_t rows, Parameters product) {
  Emitter emitter(module.getLoc(), module.getBody(), module.getBody()->end());
  auto function = func::FuncOp::create(emitter, name, emitter.getFunctionType(parameters, {}));
  emitter.setInsertionPointToStart(function.addEntryBlock());
  const BlockArgument *argument = function.args_begin();
  for (Pointer *pointer : product.pointers())
    pointer->address = *argument++;
  for (Index *number : product.numbers())
    if (!isBuiltIn(*number))
      *number = emitter.indexOf(*argument++);
  MicrokernelEmitter(emitter, target, rows, product).emit();
  func::ReturnOp::create(emitter);
  return function;
}

} // namespace

int64_t tilePanels(const Target &target, int64_t rows) {
  int64_t perPanel = rows * target.panelWidth(32) / target.lanes(32);
  auto fitting = static_cast<uint64_t>((target.vectorRegisters - kOperandRegisters) / perPanel);
  return std::min(static_cast<int64_t>(llvm::bit_floor(fitting)), kMostPanels);
}

void callMicrokernel(Emitter &emitter, const Target &target, int64_t rows,
                     const TileProduct &tile) {
  Parameters product(tile);
  std::string name = fmt::format("eddy.tile.f{}.{}x{}.", 8 * bytesOf(product.panels.element), rows,
                                 product.sumStride);
  Values arguments;
  for (Pointer *pointer : product.pointers())
    arguments.push_back(pointer->address);
  for (Index *number : product.numbers()) {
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

} // namespace eddy::cpu
