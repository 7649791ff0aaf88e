#include "compiler/codegen/gpu/kernels/Slices.h"

#include "compiler/codegen/gpu/kernels/Panel.h"

using namespace mlir;

namespace eddy::codegen::gpu {
namespace {

constexpr int64_t kLeftPitch = Slices::kRowBytes + kChunkBytes;
constexpr int64_t kMostStages = 4;

} // namespace

Slices::Slices(const Contraction &contraction, int64_t height, Type leftType, Type rightType)
    : Contraction(contraction), height(height), leftType(leftType), rightType(rightType),
      unitType(rightType.isInteger() ? emitter.getI32Type() : rightType),
      depth(kRowBytes / bytesOf(leftType)), lineTerms(bytesOf(unitType) / bytesOf(rightType)),
      // In f16, neighbouring threads read every second line.
      rightPitch((kColumns * bytesOf(unitType)) + ((leftType.isF16() ? 1 : 2) * kChunkBytes)),
      stageBytes((height * kLeftPitch) + (depth / lineTerms * rightPitch)),
      stages(std::min(kMostSharedBytes / stageBytes, kMostStages)),
      memory(thread.share(emitter.getI8Type(), stages * stageBytes)) {}

Pointer Slices::leftLine(Index stage, Index row) const {
  return emitter.advance(memory, stage * stageBytes + row * kLeftPitch);
}

Pointer Slices::rightLine(Index stage, Index line) const {
  return {emitter.advance(leftLine(stage, height), line * rightPitch).address, unitType};
}

Slices::Fetched Slices::fetch(const Tile &tile, Index firstTerm, Index stage) const {
  Fetched fetched;
  auto forOwnChunks = [&](int64_t lines, int64_t lineBytes, function_ref<void(Index, Index)> body) {
    int64_t across = lineBytes / kChunkBytes;
    for (int64_t first = 0; first < lines; first += kBlockThreads / across)
      body(thread.inBlock / across + first, thread.inBlock % across * kChunkBytes);
  };
  forOwnChunks(height, kRowBytes, [&](Index row, Index byte) {
    fetchLeft(rows.with(tile.origin, tile.firstRow + row), firstTerm + byte / bytesOf(leftType),
              emitter.advance(leftLine(stage, row), byte), fetched);
  });
  forOwnChunks(depth / lineTerms, kColumns * bytesOf(unitType), [&](Index line, Index byte) {
    Index column = byte / bytesOf(unitType);
    fetchRight(tile.origin, tile.firstColumn + column, firstTerm + line * lineTerms,
               emitter.advance(rightLine(stage, line), column), fetched);
  });
  if (copiesLater())
    thread.call("cp.async.commit.group", {}, {});
  return fetched;
}

Value Slices::hasAlignedRows() const {
  Index misalignment = emitter.indexOf(LLVM::PtrToIntOp::create(emitter, emitter.getI64Type(),
                                                                thread.addressOf(left, {}).address)
                                           .getResult()) %
                       kChunkBytes;
  for (Index stride : ArrayRef(left.strides).drop_back())
    misalignment = misalignment + max(stride, 0 - stride) % (kChunkBytes / bytesOf(leftType));
  return emitter.equal(misalignment, 0);
}

void Slices::fetchLeft(const Indices &row, Index term, Pointer to, Fetched &fetched) const {
  int64_t count = kChunkBytes / bytesOf(leftType);
  bool isOneRun = (terms.sizes.back() % count).is(0);
  Indices first = isOneRun ? terms.with(row, min(term, terms.length() - count)) : row;
  auto load = [&] {
    return gather(left, leftType, count, [&](int64_t member) {
      Indices point = first;
      point.back() = point.back() + member;
      return isOneRun ? std::pair(point, term)
                      : std::pair(terms.with(row, term + member), term + member);
    });
  };
  if (!copiesLater() || !isOneRun || !left.strides.back().is(1) ||
      left.buffer.element != leftType) {
    fetched.emplace_back(load(), to);
    return;
  }
  emitter.branch(
      hasAlignedRows(), [&] { copyLater(to, thread.addressOf(left, first), term); },
      [&] { store({{load(), to}}); });
}

void Slices::fetchRight(const Indices &origin, Index column, Index term, Pointer to,
                        Fetched &fetched) const {
  int64_t count = kChunkBytes / bytesOf(unitType);
  if (!right.encoding) {
    auto at = [&](int64_t member) {
      return std::pair(terms.with(columns.with(origin, column + member), term), term);
    };
    fetched.emplace_back(gather(right, rightType, count, at), to);
    return;
  }
  Indices point = origin;
  point[thread.nest.columnDim()] = min(column, (columns.length() - 1) / count * count);
  Panel panel(thread, point);
  Index held = min(term, terms.length() - lineTerms);
  bool isAsStored = right.buffer.element == rightType;
  if (isAsStored && copiesLater())
    return copyLater(to, panel.addressOf(held / lineTerms), term);
  Value chunk = isAsStored ? emitter.load({panel.addressOf(held / lineTerms).address, unitType},
                                          {.count = count, .isAligned = true})
                           : converted(panel.weights(held, count), rightType);
  fetched.emplace_back(zeroUnless(emitter.less(term, terms.length()), chunk), to);
}

Value Slices::gather(const Access &factor, Type type, int64_t count,
                     function_ref<std::pair<Indices, Index>(int64_t)> at) const {
  return thread.toVector(llvm::map_to_vector(llvm::seq(count), [&](int64_t member) {
    auto [point, term] = at(member);
    return zeroUnless(emitter.less(term, terms.length()),
                      converted(thread.elementAt(factor, point), type));
  }));
}

/// What it does not read, it fills with zeros.
void Slices::copyLater(Pointer to, Pointer from, Index term) const {
  Index bytes = emitter.select(emitter.less(term, terms.length()), kChunkBytes, 0);
  thread.call("cp.async.cg.shared.global.16.s", {},
              {thread.inSpace(to, kSharedSpace), thread.inSpace(from, kGlobalSpace),
               emitter.convert(emitter.valueOf(bytes), emitter.getI32Type())});
}

void Slices::store(const Fetched &chunks) const {
  for (auto [chunk, place] : chunks)
    LLVM::StoreOp::create(emitter, chunk, place.address, kChunkBytes);
}

void Slices::wait(int64_t pending) const {
  if (copiesLater())
    thread.call("cp.async.wait.group", {},
                emitter.constant(emitter.getIntegerAttr(emitter.getI32Type(), pending), 1));
  thread.barrier();
}

} // namespace eddy::codegen::gpu
