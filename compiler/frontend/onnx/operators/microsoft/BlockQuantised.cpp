// Weights of 2, 4 or 8 bits, with a scale and a zero point for each block of them.

#include "compiler/frontend/onnx/emit/Bits.h"
#include "compiler/frontend/onnx/emit/Quantised.h"
#include "compiler/frontend/onnx/emit/Tables.h"
#include "compiler/frontend/onnx/operators/Matrix.h"
#include "compiler/frontend/onnx/operators/microsoft/Packed.h"
#include "compiler/frontend/onnx/operators/microsoft/Schemas.h"
#include "compiler/frontend/onnx/operators/quantised/Blocks.h"
#include "compiler/frontend/onnx/operators/quantised/Dequantised.h"

#include <numeric>

namespace eddy::importer::microsoft {
namespace {

using enum ElementType;

/// Unsigned codes in bytes, whose last axis is cut into blocks. The tensors have one rank.
struct PackedWeight {
  Tensor codes, scales;
  /// Floats, or packed like the codes. Without them, codes count from their middle.
  std::optional<Tensor> zeroPoints;
  int64_t bits, block;

  Scalar at(Scalars index, const Scalar &blockNumber) const {
    Index shared = joined(index.drop_back(), blockNumber);
    Scalar zeroPoint = !zeroPoints                   ? Scalar(1 << (bits - 1))
                       : zeroPoints->type() == UInt8 ? fieldOf(*zeroPoints, shared, bits)
                                                     : (*zeroPoints)(shared);
    return (fieldOf(codes, index, bits).to(Float) - zeroPoint.to(Float)) * scales(shared).to(Float);
  }

  /// For a constant matrix.
  std::optional<Tensor> encoded(bool mayRoundRows) const {
    std::optional<Known> bytes = Known::of(codes), factors = Known::of(scales);
    std::optional<Known> offsets = zeroPoints ? Known::of(*zeroPoints) : std::nullopt;
    int64_t length = codes.size(-1).constant().value_or(0), terms = length * 8 / bits;
    if (codes.rank() != 2 || !bytes || !factors || (zeroPoints && !offsets) || block > terms)
      return std::nullopt;
    BlockFormat format{.bits = bits, .block = block, .mayRoundRows = mayRoundRows};
    if (zeroPoints)
      format.zeroPoints = zeroPoints->type() == UInt8 ? Int8 : Float;
    auto word = [&](int64_t column, int64_t group) {
      return wordOf(*bytes, length, column, group);
    };
    auto zeroPoint = [&](int64_t column, int64_t number) {
      return format.zeroPoints == Float ? (*offsets)(column, number)
                                        : fieldOf(*offsets, column, number, bits);
    };
    return encodeWeight(format, {*codes.size(0).constant(), terms}, {word, *factors, zeroPoint});
  }
};

Tensor checkedRows(const Node &node, int64_t terms) {
  Tensor a = node.input(0);
  if (a.rank() == 0)
    fault("it cannot multiply a scalar");
  return requireShape(a, replaced(a.shape(), a.rank() - 1, terms), "A");
}

/// One row for each column of the result.
Tensor weightOfMatMulNBits(const Node &node, int64_t columns, int64_t terms) {
  int64_t bits = bitsOf(node), block = blockSizeOf(node),
          blocks = llvm::divideCeilSigned(terms, block);
  PackedWeight weight{rowsOf(node.input(1), columns, blocks * block * bits / 8, "B"),
                      rowsOf(node.input(2), columns, blocks, "scales"), std::nullopt, bits, block};
  if (weight.codes.type() != UInt8 || node.flag("weight_prepacked"))
    reject("B must be uint8, and not be prepacked for a GPU");
  if (node.hasInput(3)) {
    ElementType type = node.datum(3).element;
    if (type != UInt8 && !isFloat(type))
      reject("zero_points cannot be {}", type);
    int64_t length = type == UInt8 ? llvm::divideCeilSigned(blocks * bits, 8) : blocks;
    weight.zeroPoints = rowsOf(node.input(3), columns, length, "zero_points");
  }
  std::optional<Tensor> order = node.optionalInput(4);
  if (order) {
    requireRank(*order, 1, "g_idx");
    require(order->size(0) >= terms, "g_idx has {} of {} terms", {order->size(0), terms});
    requireNone(slice(*order, 0, 0, terms),
                [&](const Scalar &at) { return at < 0 || at >= blocks; },
                "g_idx has block {}, but there are {}", {blocks});
  } else if (std::optional<Tensor> encoded =
                 weight.encoded(node.integer("accuracy_level", 0) == 4)) {
    return *encoded;
  }
  return map({columns, terms}, Float, [&](Scalars i) {
    return weight.at(i, order ? (*order)(i[1]).to(Int64) : i[1] / block);
  });
}

Tensor expandMatMulNBits(Node &node) {
  int64_t columns = sizeOf(node, "N"), terms = sizeOf(node, "K");
  Tensor weight = weightOfMatMulNBits(node, columns, terms);
  Tensor sums = multiplyByColumns(checkedRows(node, terms), weight, columns);
  if (!node.hasInput(5))
    return cast(sums, node.datum(0).element);
  Tensor bias = requireShape(node.input(5), Scalar(columns), "bias");
  return map(sums.shape(), node.datum(0).element,
             [&](Scalars i) { return sums(i) + bias(i.back()); });
}

/// What the codes of bitsandbytes stand for: its 4-bit floats, and quantiles of the normal
/// distribution.
constexpr float kBnbLevels[][16] = {
    {0, 1 / 192.F, 2 / 3.F, 1, 1 / 3.F, 0.5, 1 / 6.F, 0.25, 0, -1 / 192.F, -2 / 3.F, -1, -1 / 3.F,
     -0.5, -1 / 6.F, -0.25},
    {-1, -0.6961928F, -0.52507305F, -0.3949175F, -0.28444138F, -0.18477343F, -0.091050036F, 0,
     0.0795803F, 0.1609302F, 0.2461123F, 0.33791524F, 0.44070983F, 0.562617F, 0.72295684F, 1}};

/// Its blocks run on from one column to the next, and the first code of a byte is in the high bits.
Tensor expandMatMulBnb4(Node &node) {
  int64_t columns = sizeOf(node, "N"), terms = sizeOf(node, "K"), block = blockSizeOf(node);
  int64_t kind = node.integer("quant_type");
  if (kind != 0 && kind != 1)
    reject("'quant_type' is {}, but must be 0 or 1", kind);
  llvm::ArrayRef<float> levels = kBnbLevels[kind];
  auto list = [&](size_t input, int64_t each, llvm::StringRef role) {
    Tensor given = node.input(input);
    Scalar count = llvm::divideCeilSigned(columns * terms, each);
    return unsqueeze(requireShape(reshape(given, given.count()), count, role), 0);
  };
  Tensor codes = list(1, 2, "B"), scales = list(2, block, "absmax");
  if (codes.type() != UInt8)
    reject("B must be uint8");
  std::optional<Known> bytes = Known::of(codes), factors = Known::of(scales);
  bool transposes = node.integer("transB", 1) != 0;
  BlockFormat format{.bits = 4, .block = std::gcd(block, terms), .levels = levels};
  if (transposes && bytes && factors && format.block % 8 == 0) {
    auto word = [&](int64_t column, int64_t group) {
      uint32_t own = wordOf(*bytes, columns * terms / 2, 0, column * terms / 8 + group);
      return (own & 0x0f0f0f0f) << 4 | (own & 0xf0f0f0f0) >> 4;
    };
    auto scale = [&](int64_t column, int64_t number) {
      return (*factors)(0, (column * terms + number * format.block) / block);
    };
    Tensor weight = encodeWeight(format, {columns, terms}, {word, scale});
    return cast(multiplyByColumns(checkedRows(node, terms), weight, columns),
                node.datum(0).element);
  }
  Tensor table = tableOf(levels, Float);
  Tensor weight = map({columns, terms}, Float, [&](Scalars i) {
    Scalar position = i[0] * terms + i[1];
    return table(fieldOf(codes, {0, position ^ 1}, 4).to(Int64)) * scales({0, position / block});
  });
  return cast(multiplyMatrices(node.input(0), transposes ? transpose(weight, {1, 0}) : weight),
              node.datum(0).element);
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
  std::function<Scalar(Scalars)> element;
  if (isBytes) {
    PackedWeight weight{data, scales, zeroPoints, bits, block};
    element = [=](Scalars at) { return weight.at(at, at.back() / block); };
    // A tied embedding then has the same bytes as the weight of its product.
    if (std::optional<Tensor> encoded = weight.encoded(/*mayRoundRows=*/false))
      element = *encoded;
  } else {
    Quantised table{
        {data, zeroPoints.value_or(filledWith(Shape(data.rank(), 1), 0))}, scales, block, blocked};
    element = readerOfCodes(dequantise(table, Float));
    element = element ? element : table;
  }
  Shape shape = joined(Scalars(whole).take_front(gathered), indices.shape(),
                       Scalars(whole).drop_front(gathered + 1));
  return map(shape, scales.type(), [&](Scalars i) {
    Scalar row = fromFront(indices(i.slice(gathered, indices.rank())).to(Int64), size);
    return element(joined(i.take_front(gathered), row, i.drop_front(gathered + indices.rank())));
  });
}

} // namespace

void addBlockQuantised(Registry &registry) {
  add(registry,
      withAttributes(
          declare("MatMulNBits", {"A", "B:B", "scales", "zero_points:X?", "g_idx:I?", "bias?"}),
          AttributeProto::INT,
          {"K!", "N!", "bits", "block_size!", "accuracy_level", "weight_prepacked"}),
      expandMatMulNBits, "with `g_idx`, the weight is stored as floats");
  add(registry,
      withAttributes(declare("MatMulBnb4", {"A", "B:B", "absmax"}), AttributeProto::INT,
                     {"K!", "N!", "block_size!", "quant_type!", "transB", "training_mode"}),
      expandMatMulBnb4);
  add(registry,
      withAttributes(
          declare("GatherBlockQuantized", {"data:X", "indices:J", "scales", "zero_points:X?"}),
          AttributeProto::INT, {"bits", "block_size", "gather_axis", "quantize_axis"}),
      expandGatherBlockQuantized, "integer data");
}

} // namespace eddy::importer::microsoft
