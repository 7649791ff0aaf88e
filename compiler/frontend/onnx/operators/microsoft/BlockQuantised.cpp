// Weights of 2, 4 or 8 bits, with a scale and a zero point for each block of them.

#include "compiler/frontend/onnx/emit/Bits.h"
#include "compiler/frontend/onnx/operators/microsoft/Schemas.h"
#include "dialects/kernel/Blocks.h"
#include "dialects/nn/Constants.h"

namespace eddy::importer::microsoft {
namespace {

using enum ElementType;

int64_t bitsOf(const Node &node) {
  int64_t bits = node.integer("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8)
    reject("'bits' is {}, but must be 2, 4 or 8", bits);
  return bits;
}

int64_t blockSizeOf(const Node &node) {
  int64_t size = node.integer("block_size", 128);
  if (size < 16 || size > kMaxSize || !llvm::isPowerOf2_64(size))
    reject("'block_size' is {}, but must be a power of two from 16 on", size);
  return size;
}

/// The field at `index`, where the last axis of `bytes` holds several in each element.
Scalar fieldOf(const Tensor &bytes, Scalars index, int64_t bits) {
  int64_t perByte = 8 / bits;
  Scalar byte = bytes(joined(index.drop_back(), index.back() / perByte)).to(Int32);
  return (byte >> (index.back() % perByte * bits).to(Int32)) & ((1 << bits) - 1);
}

/// The inputs of MatMulNBits that make up its weight, with one row for each column of the result.
class BlockedWeight {
public:
  explicit BlockedWeight(const Node &node)
      : columns(sizeOf(node, "N")), terms(sizeOf(node, "K")), bits(bitsOf(node)),
        block(blockSizeOf(node)), blocks(llvm::divideCeilSigned(terms, block)),
        codes(rowsOf(node.input(1), blocks * block * bits / 8, "B")),
        scales(rowsOf(node.input(2), blocks, "scales")) {
    if (codes.type() != UInt8 || node.flag("weight_prepacked"))
      reject("B must be uint8, and not be prepacked for a GPU");
    if (node.hasInput(3)) {
      ElementType type = node.datum(3).element;
      if (type != UInt8 && !isFloat(type))
        reject("zero_points cannot be {}", type);
      int64_t length = type == UInt8 ? llvm::divideCeilSigned(blocks * bits, 8) : blocks;
      zeroPoints = rowsOf(node.input(3), length, "zero_points");
    }
    if (node.hasInput(4)) {
      order = node.input(4);
      requireRank(*order, 1, "g_idx");
      require(order->size(0) >= terms, "g_idx has {} of {} terms", {order->size(0), terms});
      order = slice(*order, 0, 0, terms);
      requireNone(*order, [&](const Scalar &at) { return at < 0 || at >= blocks; },
                  "g_idx has block {}, but there are {}", {blocks});
    }
  }

  /// As `[columns or more, terms]`.
  Tensor decoded() const { return canEncode() ? encoded() : computed(); }

  const int64_t columns, terms;

private:
  static int64_t sizeOf(const Node &node, llvm::StringRef name) {
    int64_t size = node.integer(name);
    if (size <= 0 || size > INT32_MAX)
      reject("'{}' cannot be {}", name.str(), size);
    return size;
  }

  Tensor rowsOf(const Tensor &given, int64_t length, llvm::StringRef role) const {
    requireValidShape({columns, length});
    require(given.count() == Scalar(columns) * length,
            role.str() + " of shape {} must have {} elements for each of {} columns",
            {given.shape(), length, columns});
    return reshape(given, {columns, length});
  }

  static mlir::TypedAttr constantOf(const Tensor &tensor) {
    mlir::Value value = tensor.value();
    while (auto reshaped = value.getDefiningOp<nn::ReshapeOp>())
      value = reshaped.getSource();
    mlir::TypedAttr constant = nn::constantOf(value);
    bool isWhole =
        constant &&
        tensor.count().is(mlir::cast<mlir::ShapedType>(constant.getType()).getNumElements());
    return isWhole ? constant : nullptr;
  }

  bool canEncode() const {
    return terms % block == 0 && !order && constantOf(codes) && constantOf(scales) &&
           (!zeroPoints || (zeroPoints->type() == UInt8 && constantOf(*zeroPoints)));
  }

  Tensor encoded() const {
    auto [encoding, words] = kernel::encodeBlocks(
        {columns, terms, bits, block, nn::constantBytes(constantOf(codes)), constantOf(scales),
         zeroPoints ? nn::constantBytes(constantOf(*zeroPoints)) : llvm::ArrayRef<char>()});
    auto padded = static_cast<int64_t>(llvm::alignTo(columns, encoding.getPanel()));
    Scope &scope = Scope::current();
    mlir::Value stored = scope.append<mlir::arith::ConstantOp>(words);
    return {scope.append<kernel::DecodeOp>(ResultType({padded, terms}, Float).type, stored,
                                           encoding, 1),
            Float};
  }

  Tensor computed() const {
    return map({columns, terms}, Float, [&](Scalars i) {
      Index at{i[0], order ? (*order)(i[1]).to(Int64) : i[1] / block};
      Scalar zeroPoint = !zeroPoints                   ? Scalar(1 << (bits - 1))
                         : zeroPoints->type() == UInt8 ? fieldOf(*zeroPoints, at, bits)
                                                       : (*zeroPoints)(at);
      return (fieldOf(codes, i, bits).to(Float) - zeroPoint.to(Float)) * scales(at).to(Float);
    });
  }

  int64_t bits, block, blocks;
  Tensor codes, scales;
  std::optional<Tensor> zeroPoints, order;
};

/// Every accuracy level allows the arithmetic to be in floats.
Tensor expandMatMulNBits(Node &node) {
  BlockedWeight weight(node);
  Tensor a = cast(node.input(0), Float);
  if (a.rank() == 0)
    fault("it cannot multiply a scalar");
  require(a.size(-1) == weight.terms, "A has {} columns, but K is {}", {a.size(-1), weight.terms});
  Tensor b = weight.decoded();
  Tensor sums = reduce(Combine::Add, joined(a.shape().drop_back(), Scalar(weight.columns)),
                       Scalar(weight.terms), Float, [&](Scalars i, Scalars k) {
                         return a(joined(i.drop_back(), k)) * b(joined(i.back(), k));
                       });
  if (!node.hasInput(5))
    return cast(sums, node.datum(0).element);
  Tensor bias = requireShape(node.input(5), Scalar(weight.columns), "bias");
  return map(sums.shape(), node.datum(0).element,
             [&](Scalars i) { return sums(i) + bias(i.back()); });
}

/// Bytes hold their codes along the last axis, and count from the middle without zero points.
Tensor expandGatherBlockQuantized(Node &node) {
  Tensor data = node.input(0), indices = node.input(1);
  bool isBytes = data.type() == UInt8;
  if (!isBytes && data.type() != Int4 && data.type() != UInt4)
    reject("data cannot be {}", data.type());
  int64_t bits = isBytes ? bitsOf(node) : 4, block = blockSizeOf(node);
  int64_t gathered = checkedAxis(node.integer("gather_axis", 0), data.rank());
  int64_t blocked = checkedAxis(node.integer("quantize_axis", 1), data.rank());
  if (isBytes && (gathered != 0 || blocked != data.rank() - 1))
    reject("uint8 data must be gathered along its first axis and quantised along its last");
  Shape whole = isBytes ? replaced(data.shape(), blocked, data.size(blocked) * (8 / bits))
                        : Shape(data.shape());
  Scalar blocks = divideRoundingUp(whole[blocked], block);
  Tensor scales = requireShape(node.input(2), replaced(whole, blocked, blocks), "scales");
  std::optional<Tensor> zeroPoints = node.optionalInput(3);
  if (zeroPoints)
    zeroPoints = requireShape(
        *zeroPoints,
        replaced(whole, blocked, isBytes ? divideRoundingUp(blocks, 8 / bits) : blocks),
        "zero_points");
  Scalar size = whole[gathered];
  requireNone(indices,
              [&](const Scalar &at) { return at.to(Int64) < -size || at.to(Int64) >= size; },
              "index {} is out of range for size {}", {size});
  auto codeAt = [&](const Tensor &codes, Scalars at) {
    return (isBytes ? fieldOf(codes, at, bits) : codes(at)).to(Float);
  };
  Shape shape = joined(Scalars(whole).take_front(gathered), indices.shape(),
                       Scalars(whole).drop_front(gathered + 1));
  return map(shape, scales.type(), [&](Scalars i) {
    Scalar row = fromFront(indices(i.slice(gathered, indices.rank())).to(Int64), size);
    Index at = joined(i.take_front(gathered), row, i.drop_front(gathered + indices.rank()));
    Index ofBlock = replaced(at, blocked, at[blocked] / block);
    Scalar middle = Scalar(isBytes ? 1 << (bits - 1) : 0).to(Float);
    return (codeAt(data, at) - (zeroPoints ? codeAt(*zeroPoints, ofBlock) : middle)) *
           scales(ofBlock);
  });
}

} // namespace

void addBlockQuantised(Registry &registry) {
  add(registry,
      withAttributes(
          declare("MatMulNBits", {"A", "B:B", "scales", "zero_points:X?", "g_idx:I?", "bias?"}),
          AttributeProto::INT,
          {"K!", "N!", "bits", "block_size!", "accuracy_level", "weight_prepacked"}),
      expandMatMulNBits);
  add(registry,
      withAttributes(
          declare("GatherBlockQuantized", {"data:X", "indices:J", "scales", "zero_points:X?"}),
          AttributeProto::INT, {"bits", "block_size", "gather_axis", "quantize_axis"}),
      expandGatherBlockQuantized, "integer data");
}

} // namespace eddy::importer::microsoft
