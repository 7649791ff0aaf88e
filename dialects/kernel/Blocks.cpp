#include "dialects/kernel/Blocks.h"

#include "dialects/nn/Build.h"
#include "dialects/nn/Constants.h"
#include "dialects/support/MappedFiles.h"

using namespace mlir;

namespace eddy::kernel {
namespace {

constexpr int64_t kWordBytes = 4;

void encodeColumn(const QuantisedColumns &weight, EncodingAttr encoding, int64_t column,
                  MutableArrayRef<uint32_t> panel) {
  int64_t blocks = weight.terms / weight.block, groups = weight.block / encoding.getGroup();
  int64_t lane = column % kBlockPanel, middle = int64_t{1} << (weight.bits - 1);
  // With its top bit flipped, a code is signed and counts from the middle.
  auto topBits = static_cast<uint32_t>(UINT32_MAX / (2 * middle - 1) * middle);
  int64_t zeroPointBytes = llvm::divideCeilSigned(blocks * weight.bits, 8);
  for (int64_t block : llvm::seq(blocks)) {
    uint32_t *words = &panel[block * encoding.getBlockWords()];
    auto scale = cast<FloatAttr>(nn::constantElement(weight.scales, column * blocks + block));
    words[lane] = std::bit_cast<uint32_t>(static_cast<float>(scale.getValueAsDouble()));
    if (encoding.getZeroPoints()) {
      auto byte = static_cast<uint8_t>(
          weight.zeroPoints[column * zeroPointBytes + block * weight.bits / 8]);
      int64_t zeroPoint = (byte >> (block * weight.bits % 8)) % (2 * middle);
      reinterpret_cast<int8_t *>(words + kBlockPanel)[lane] =
          static_cast<int8_t>(zeroPoint - middle);
    }
    for (int64_t group : llvm::seq(groups)) {
      uint32_t codes = 0;
      std::memcpy(&codes, &weight.codes[((column * blocks + block) * groups + group) * kWordBytes],
                  kWordBytes);
      words[encoding.getFirstGroupWord() + group * kBlockPanel + lane] = codes ^ topBits;
    }
  }
}

} // namespace

std::pair<EncodingAttr, TypedAttr> encodeBlocks(const QuantisedColumns &weight) {
  MLIRContext *context = weight.scales.getContext();
  auto encoding = EncodingAttr::get(context, IntegerType::get(context, weight.bits), kBlockPanel,
                                    32 / weight.bits, weight.block, !weight.zeroPoints.empty());
  nn::ConstantWriter writer(encoding.storageOf({weight.columns, weight.terms}, 1));
  std::vector<uint32_t> panel;
  for (int64_t first = 0; first < weight.columns; first += kBlockPanel) {
    panel.assign(weight.terms / weight.block * encoding.getBlockWords(), 0);
    for (int64_t column : llvm::seq(first, std::min(first + kBlockPanel, weight.columns)))
      encodeColumn(weight, encoding, column, panel);
    writer.append({reinterpret_cast<const char *>(panel.data()), panel.size() * kWordBytes});
    releasePagesAfter(panel.size() * kWordBytes);
  }
  return {encoding, writer.finish()};
}

Value decodeElement(ImplicitLocOpBuilder &builder, DecodeOp weight, Value column, Value term) {
  EncodingAttr encoding = weight.getEncoding();
  Type word = builder.getI32Type();
  auto index = [&](int64_t value) { return nn::createIndex(builder, builder.getLoc(), value); };
  auto divide = [&](Value value, int64_t by) -> std::pair<Value, Value> {
    return {arith::DivUIOp::create(builder, value, index(by)),
            arith::RemUIOp::create(builder, value, index(by))};
  };
  auto [panel, lane] = divide(column, encoding.getPanel());
  auto [block, inBlock] = divide(term, encoding.getBlock());
  auto wordAt = [&](int64_t first, Value offset) -> Value {
    Value at = arith::AddIOp::create(builder, offset, index(first));
    return nn::ExtractOp::create(builder, weight.getSource(), ValueRange{panel, block, at});
  };
  auto signedField = [&](Value fields, Value number, int64_t bits) -> Value {
    Value start = arith::MulIOp::create(builder, number, index(bits));
    Value above = arith::SubIOp::create(builder, index(32 - bits), start);
    Value atTop =
        arith::ShLIOp::create(builder, fields, arith::TruncIOp::create(builder, word, above));
    return arith::ShRSIOp::create(builder, atTop,
                                  arith::ConstantIntOp::create(builder, word, 32 - bits));
  };

  auto [group, inGroup] = divide(inBlock, encoding.getGroup());
  Value row = arith::MulIOp::create(builder, group, index(encoding.getPanel()));
  Value code =
      signedField(wordAt(encoding.getFirstGroupWord(), arith::AddIOp::create(builder, row, lane)),
                  inGroup, encoding.getElement().getIntOrFloatBitWidth());
  if (encoding.getZeroPoints()) {
    auto [offset, byte] = divide(lane, kWordBytes);
    code = arith::SubIOp::create(builder, code,
                                 signedField(wordAt(encoding.getPanel(), offset), byte, 8));
  }
  Value level = arith::SIToFPOp::create(builder, builder.getF32Type(), code);
  Value scale = arith::BitcastOp::create(builder, builder.getF32Type(), wordAt(0, lane));
  return arith::MulFOp::create(builder, level, scale);
}

} // namespace eddy::kernel
