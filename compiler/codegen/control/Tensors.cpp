#include "compiler/codegen/control/StepLowering.h"
#include "dialects/nn/Constants.h"
#include "dialects/plan/Buffers.h"
#include "dialects/support/MappedFiles.h"
#include "runtime/core/Linkage.h"

using namespace mlir;

namespace eddy::codegen::control {
namespace {

constexpr int64_t kWeightAlignment = 64;

/// A tensor without an owner, `offset` bytes into the memory that a field of the state points to.
Tensor tensorAt(Emitter &emitter, Type type, int64_t field, int64_t offset) {
  Value start = emitter.load(emitter.pointerType(), emitter.state(), field);
  start.getDefiningOp<LLVM::LoadOp>().setInvariant(true);
  return {type, emitter.null(), emitter.advance(start, emitter.integer(offset)), {}};
}

bool areEqual(ArrayRef<char> left, ArrayRef<char> right) {
  bool equal = left.size() == right.size();
  if (equal && left.data() != right.data())
    forEachChunk(left, [&](ArrayRef<char> chunk) {
      equal &= chunk == right.slice(chunk.data() - left.data(), chunk.size());
    });
  return equal;
}

} // namespace

void StepLowering::lower(arith::ConstantOp op) {
  if (!isa<RankedTensorType>(op.getType()))
    return copyScalarOp(*op);
  ArrayRef<char> bytes = nn::constantBytes(op.getValue());
  Hash hash = hashOf(bytes);
  auto [known, isNew] = weightsByHash.try_emplace(hash);
  if (isNew || !areEqual(bytes, weights[known->second].bytes)) {
    known->second = weights.size();
    weights.push_back(
        {static_cast<int64_t>(llvm::alignTo(totalBytes(weights), kWeightAlignment)), bytes, hash});
  }
  define(op, tensorAt(emitter, op.getType(), emitter.layout.stateWeights,
                      weights[known->second].offset));
}

void StepLowering::lower(nn::DimOp op) {
  define(op.getResult(),
         tensorOf(op.getSource()).size(emitter, static_cast<int64_t>(op.getAxis())));
}

void StepLowering::lower(nn::ExtractOp op) {
  Tensor source = tensorOf(op.getSource());
  Value position = emitter.integer(0);
  for (auto [axis, index] : llvm::enumerate(op.getIndices())) {
    Value size = source.size(emitter, static_cast<int64_t>(axis));
    position = emitter.createOrFold<arith::AddIOp>(
        emitter.createOrFold<arith::MulIOp>(position, size), first(index));
  }
  define(op.getResult(), emitter.load(op.getType(), source.addressAt(emitter, position)));
}

void StepLowering::lower(nn::EmptyOp op) {
  define(op, Tensor::allocate(emitter, op.getType(), registersOf(op.getSizes())));
}

void StepLowering::lower(nn::GrowOp op) {
  Tensor source = tensorOf(op.getSource());
  Tensor grown(op.getType(), {}, {}, registersOf(op.getSizes()));
  grown.owner =
      emitter.callRuntime(op->hasAttr(plan::kAppends) ? "append" : "grow", emitter.pointerType(),
                          {source.owner, source.data, source.bytes(emitter), grown.bytes(emitter)});
  grown.data = LLVM::SelectOp::create(
      emitter, LLVM::ICmpOp::create(emitter, LLVM::ICmpPredicate::eq, grown.owner, source.owner),
      source.data, emitter.advance(grown.owner, emitter.integer(runtime::kBlockHeaderBytes)));
  define(op, grown);
}

void StepLowering::lower(plan::SlotOp op) {
  define(op, tensorAt(emitter, op.getType(), emitter.layout.stateArena,
                      static_cast<int64_t>(op.getOffset())));
}

void StepLowering::lower(plan::AliasOp op) {
  Tensor source = tensorOf(op.getSource());
  define(op, Tensor(op.getType(), source.owner, source.addressAt(emitter, first(op.getOffset())),
                    registersOf(op.getSizes())));
}

void StepLowering::lower(plan::FillOp op) {
  Tensor destination = tensorOf(op.getDestination());
  int64_t size = nn::elementBytes(op.getType().getElementType());
  for (auto [position, element] : llvm::enumerate(op.getElements()))
    emitter.store(first(element), destination.data, static_cast<int64_t>(position) * size);
  define(op, destination);
}

void StepLowering::lower(plan::RetainOp op) { retain(emitter, first(op.getValue())); }

void StepLowering::lower(plan::ReleaseOp op) { release(emitter, first(op.getValue())); }

} // namespace eddy::codegen::control
