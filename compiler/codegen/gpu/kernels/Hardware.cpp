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
namespace {

constexpr unsigned kSharedSpace = 3;
constexpr uint64_t kSharedAlignment = 32;

} // namespace

Thread::Thread(const LoopNest &nest, Emitter &emitter, func::FuncOp kernel)
    : nest(nest), emitter(emitter),
      inBlock(emitter, hardware::ThreadIdOp::create(emitter, hardware::Dimension::x)),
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

Pointer Thread::share(Type element, int64_t count) {
  OpBuilder outside(kernel);
  auto array = LLVM::GlobalOp::create(
      outside, emitter.getLoc(), LLVM::LLVMArrayType::get(element, count), /*isConstant=*/false,
      LLVM::Linkage::Internal, fmt::format("{}_shared_{}", kernel.getName().str(), sharedArrays++),
      Attribute(), kSharedAlignment, kSharedSpace);
  return {LLVM::AddrSpaceCastOp::create(emitter, emitter.pointerType(),
                                        LLVM::AddressOfOp::create(emitter, array)),
          element};
}

Values Thread::multiplyFragments(const Values &left, const Values &right, const Values &sums) {
  auto type = LLVM::LLVMStructType::getLiteral(emitter.getContext(),
                                               llvm::to_vector(ValueRange(sums).getTypes()));
  auto call = LLVM::CallIntrinsicOp::create(
      emitter, type, emitter.getStringAttr("llvm.nvvm.mma.m16n8k16.row.col.f32.f32"),
      llvm::to_vector(llvm::concat<const Value>(left, right, sums)));
  return llvm::map_to_vector(llvm::seq<int64_t>(std::ssize(sums)), [&](int64_t field) -> Value {
    return LLVM::ExtractValueOp::create(emitter, call.getResult(0), field);
  });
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
