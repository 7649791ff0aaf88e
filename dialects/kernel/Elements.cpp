#include "dialects/kernel/Elements.h"

#include "dialects/nn/Build.h"

using namespace mlir;

namespace eddy::kernel {
namespace {

class ElementReader {
public:
  ElementReader(ImplicitLocOpBuilder &builder, EncodingAttr encoding, Value stored,
                ValueRange indices)
      : builder(builder), encoding(encoding), stored(stored), leading(indices.drop_back(2)),
        term(indices.back()) {
    std::tie(leading.emplace_back(), lane) =
        divide(indices[indices.size() - 2], encoding.getPanel());
  }

  Value readPlain() {
    if (encoding.getGroup() == 1)
      return read({term, lane});
    auto [group, member] = divide(term, encoding.getGroup());
    if (!encoding.getMarks())
      return read({group, lane, member});
    return read(
        positionOf(positionOf(group, encoding.getPanel(), lane), encoding.getGroup(), member));
  }

  Value readFromBlock() {
    auto [block, inBlock] = divide(term, encoding.getBlock());
    auto wordAt = [&](int64_t first, Value offset) {
      return read({block, arith::AddIOp::create(builder, offset, index(first))});
    };
    auto [group, member] = divide(inBlock, encoding.getGroup());
    Value codes =
        wordAt(encoding.getFirstGroupWord(), positionOf(group, encoding.getPanel(), lane));
    Value level = levelOf(signedField(codes, member, 32 / encoding.getGroup()));
    if (Type type = encoding.getZeroPoints()) {
      auto [word, byte] = divide(lane, sizeof(int32_t));
      Value zeroPoint = type.isF32()
                            ? asFloat(wordAt(encoding.getPanel(), lane))
                            : toFloat(signedField(wordAt(encoding.getPanel(), word), byte, 8));
      level = arith::SubFOp::create(builder, level, zeroPoint);
    }
    return arith::MulFOp::create(builder, level, asFloat(wordAt(0, lane)));
  }

private:
  Value levelOf(Value code) {
    DenseF32ArrayAttr levels = encoding.getLevels();
    if (!levels)
      return toFloat(code);
    auto type = RankedTensorType::get(levels.size(), builder.getF32Type());
    Value table =
        arith::ConstantOp::create(builder, DenseElementsAttr::get(type, levels.asArrayRef()));
    Value wide = arith::ExtSIOp::create(builder, builder.getI64Type(), code);
    Value at = arith::AddIOp::create(builder, wide, index(levels.size() / 2));
    return nn::ExtractOp::create(builder, table, at);
  }

  Value signedField(Value fields, Value number, int64_t bits) {
    Value above = positionOf(number, -bits, index(32 - bits));
    Value atTop = arith::ShLIOp::create(builder, fields,
                                        arith::TruncIOp::create(builder, fields.getType(), above));
    return arith::ShRSIOp::create(builder, atTop,
                                  arith::ConstantIntOp::create(builder, 32 - bits, 32));
  }

  Value read(ValueRange inPanel) {
    SmallVector<Value> at = leading;
    llvm::append_range(at, inPanel);
    return nn::ExtractOp::create(builder, stored, at);
  }

  std::pair<Value, Value> divide(Value value, int64_t by) {
    return {arith::DivUIOp::create(builder, value, index(by)),
            arith::RemUIOp::create(builder, value, index(by))};
  }
  Value positionOf(Value row, int64_t stride, Value offset) {
    return arith::AddIOp::create(builder, arith::MulIOp::create(builder, row, index(stride)),
                                 offset);
  }
  Value toFloat(Value code) { return arith::SIToFPOp::create(builder, builder.getF32Type(), code); }
  Value asFloat(Value word) {
    return arith::BitcastOp::create(builder, builder.getF32Type(), word);
  }
  Value index(int64_t value) { return nn::createIndex(builder, builder.getLoc(), value); }

  ImplicitLocOpBuilder &builder;
  EncodingAttr encoding;
  Value stored;
  /// The batch and the panel.
  SmallVector<Value> leading;
  Value term, lane;
};

} // namespace

Value decodeElement(ImplicitLocOpBuilder &builder, EncodingAttr encoding, Value stored,
                    ValueRange indices) {
  ElementReader reader(builder, encoding, stored, indices);
  return encoding.getBlock() ? reader.readFromBlock() : reader.readPlain();
}

} // namespace eddy::kernel
