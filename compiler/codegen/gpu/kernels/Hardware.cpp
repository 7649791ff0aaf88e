// What only a GPU has, in the `gpu` dialect, and its way to NVVM.
#include "compiler/codegen/gpu/kernels/Thread.h"
#include "dialects/support/Error.h"

#include <mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h>
#include <mlir/Conversion/LLVMCommon/TypeConverter.h>
#include <mlir/Dialect/GPU/IR/GPUDialect.h>
#include <mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h>

using namespace mlir;
namespace hardware = mlir::gpu;

namespace eddy::codegen::gpu {

Thread::Thread(const LoopNest &nest, Emitter &emitter, func::FuncOp kernel, const Options &options)
    : nest(nest), emitter(emitter), options(options),
      inBlock(emitter, hardware::ThreadIdOp::create(emitter, hardware::Dimension::x)),
      inWarp(inBlock % kWarpThreads), warp(inBlock / kWarpThreads),
      block(emitter, hardware::BlockIdOp::create(emitter, hardware::Dimension::x)),
      blocks(emitter, hardware::GridDimOp::create(emitter, hardware::Dimension::x)),
      kernel(kernel) {}

void Thread::barrier() { hardware::BarrierOp::create(emitter); }

Value Thread::exchange(Value value, int64_t distance) {
  Type type = value.getType();
  unsigned width = type.getIntOrFloatBitWidth();
  auto resized = [&](Value bits, unsigned to) -> Value {
    if (to < bits.getType().getIntOrFloatBitWidth())
      return arith::TruncIOp::create(emitter, emitter.getIntegerType(to), bits);
    if (to > bits.getType().getIntOrFloatBitWidth())
      return arith::ExtUIOp::create(emitter, emitter.getIntegerType(to), bits);
    return bits;
  };
  auto exchangeWord = [&](Value bits) {
    auto shuffle = hardware::ShuffleOp::create(emitter, resized(bits, 32), distance, kWarpThreads,
                                               hardware::ShuffleMode::XOR);
    return resized(shuffle.getShuffleResult(), width);
  };
  Value bits = arith::BitcastOp::create(emitter, emitter.getIntegerType(width), value);
  Value other = exchangeWord(bits);
  if (width > 32) {
    Value high = exchangeWord(arith::ShRUIOp::create(emitter, bits, emitter.valueOf(32)));
    other = arith::OrIOp::create(emitter, other,
                                 arith::ShLIOp::create(emitter, high, emitter.valueOf(32)));
  }
  return arith::BitcastOp::create(emitter, type, other);
}

Value Thread::acrossWarp(Value value, Combine combine, int64_t distance) {
  for (; distance < kWarpThreads; distance *= 2)
    value = combine(value, exchange(value, distance));
  return value;
}

Value Thread::acrossBlock(Value value, Combine combine) {
  Pointer ofWarps = share(value.getType(), kWarps);
  value = acrossWarp(value, combine);
  emitter.branch(emitter.equal(inWarp, 0),
                 [&] { emitter.store(value, emitter.advance(ofWarps, warp)); });
  barrier();
  value = emitter.load(ofWarps);
  for (int64_t other = 1; other < kWarps; ++other)
    value = combine(value, emitter.load(emitter.advance(ofWarps, other)));
  barrier();
  return value;
}

LLVM::GlobalOp Thread::addVariable(int64_t bytes, unsigned space) {
  ImplicitLocOpBuilder outside(emitter.getLoc(), kernel);
  auto variable = LLVM::GlobalOp::create(
      outside, LLVM::LLVMArrayType::get(emitter.getI8Type(), bytes), /*isConstant=*/false,
      LLVM::Linkage::Internal, fmt::format("{}_memory_{}", kernel.getName().str(), variables++),
      Attribute(), 2 * kChunkBytes, space);
  if (space == kGlobalSpace) {
    outside.createBlock(&variable.getInitializerRegion());
    LLVM::ReturnOp::create(outside, LLVM::ZeroOp::create(outside, variable.getType()).getResult());
  }
  return variable;
}

Value Thread::addressOf(LLVM::GlobalOp variable) {
  return LLVM::AddrSpaceCastOp::create(emitter, emitter.pointerType(),
                                       LLVM::AddressOfOp::create(emitter, variable));
}

Pointer Thread::share(Type element, int64_t count) {
  int64_t offset = llvm::divideCeilSigned(sharedBytes, 2 * kChunkBytes) * 2 * kChunkBytes;
  sharedBytes = offset + (count * bytesOf(element));
  mostSharedBytes = std::max(mostSharedBytes, sharedBytes);
  if (sharedBytes > kMostSharedBytes)
    throw Error("internal error: {} needs too much shared memory", kernel.getName().str());
  shared = shared ? shared : addVariable(0, kSharedSpace);
  shared.setGlobalType(LLVM::LLVMArrayType::get(emitter.getI8Type(), mostSharedBytes));
  return {emitter.advance({addressOf(shared), emitter.getI8Type()}, offset).address, element};
}

Pointer Thread::reserve(Type element, int64_t count) {
  return {addressOf(addVariable(count * bytesOf(element), kGlobalSpace)), element};
}

Value Thread::arrivesLast(Pointer counter, Index count) {
  Pointer verdict = share(emitter.getI64Type(), 1);
  barrier();
  emitter.branch(emitter.equal(inBlock, 0), [&] {
    call("membar.gl", {}, {});
    Value earlier = LLVM::AtomicRMWOp::create(emitter, LLVM::AtomicBinOp::add, counter.address,
                                              emitter.valueOf(1), LLVM::AtomicOrdering::monotonic);
    call("membar.gl", {}, {});
    emitter.store(earlier, verdict);
    emitter.branch(emitter.equal(emitter.indexOf(earlier), count - 1),
                   [&] { emitter.store(emitter.valueOf(0), counter); });
  });
  barrier();
  return emitter.equal(emitter.indexOf(emitter.load(verdict)), count - 1);
}

Values Thread::call(StringRef name, TypeRange results, ValueRange arguments) {
  StringAttr intrinsic = emitter.getStringAttr("llvm.nvvm." + name);
  if (results.empty()) {
    LLVM::CallIntrinsicOp::create(emitter, intrinsic, arguments);
    return {};
  }
  Type type = results.size() == 1 ? results.front()
                                  : LLVM::LLVMStructType::getLiteral(emitter.getContext(),
                                                                     llvm::to_vector(results));
  Value result = LLVM::CallIntrinsicOp::create(emitter, type, intrinsic, arguments).getResult(0);
  return llvm::map_to_vector(llvm::seq<int64_t>(std::ssize(results)), [&](int64_t field) {
    return results.size() == 1 ? result : LLVM::ExtractValueOp::create(emitter, result, field);
  });
}

Value Thread::inSpace(Pointer pointer, unsigned space) {
  return LLVM::AddrSpaceCastOp::create(
      emitter, LLVM::LLVMPointerType::get(emitter.getContext(), space), pointer.address);
}

void loadGpuDialects(MLIRContext &context) {
  context.loadDialect<hardware::GPUDialect>();
  registerNVVMDialectTranslation(context);
  context.getOrLoadDialect("nvvm");
}

void convertToNVVM(ModuleOp kernels) {
  MLIRContext *context = kernels.getContext();
  LLVMTypeConverter converter(context);
  RewritePatternSet patterns(context);
  populateGpuToNVVMConversionPatterns(converter, patterns);
  // The patterns would also turn math into calls of NVIDIA's libdevice, which artifacts do without.
  ConversionTarget target(*context);
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  target.addIllegalDialect<hardware::GPUDialect>();
  if (failed(applyPartialConversion(kernels, target, std::move(patterns))))
    throw Error("internal error: cannot convert the kernels to NVVM");
}

} // namespace eddy::codegen::gpu
