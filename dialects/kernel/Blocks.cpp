#include "dialects/kernel/Blocks.h"

#include "dialects/nn/Constants.h"
#include "dialects/support/MappedFiles.h"

using namespace mlir;

namespace eddy::kernel {
namespace {

/// Writes one block of one column into the words of that block.
void encodeBlock(EncodingAttr encoding, const QuantisedColumns &weight, int64_t column,
                 int64_t block, int64_t lane, uint32_t *words) {
  int64_t panel = encoding.getPanel(), groups = encoding.getBlock() / encoding.getGroup();
  uint32_t middle = 1U << (encoding.getElement().getIntOrFloatBitWidth() - 1);
  words[lane] = std::bit_cast<uint32_t>(weight.scale(column, block));
  if (Type type = encoding.getZeroPoints()) {
    float zeroPoint = weight.zeroPoint(column, block) - static_cast<float>(middle);
    if (type.isF32())
      words[panel + lane] = std::bit_cast<uint32_t>(zeroPoint);
    else
      reinterpret_cast<int8_t *>(words + panel)[lane] = static_cast<int8_t>(zeroPoint);
  }
  // With its top bit flipped, a code is signed and counts from the middle.
  uint32_t topBits = UINT32_MAX / (2 * middle - 1) * middle;
  uint32_t *first = words + encoding.getFirstGroupWord() + lane;
  for (int64_t group : llvm::seq(groups))
    first[group * panel] = weight.codes(column, block * groups + group) ^ topBits;
}

} // namespace

TypedAttr encodeBlocks(EncodingAttr encoding, ArrayRef<int64_t> shape,
                       const QuantisedColumns &weight) {
  int64_t columns = shape.end()[-2], terms = shape.back(), blockWords = encoding.getBlockWords();
  nn::ConstantWriter writer(encoding.storageOf(shape, 1));
  std::vector<uint32_t> panel;
  for (int64_t matrix : llvm::seq(llvm::product_of(shape.drop_back(2))))
    for (int64_t first = 0; first < columns; first += encoding.getPanel()) {
      panel.assign(encoding.getPanelStride(terms), 0);
      for (int64_t block : llvm::seq(terms / encoding.getBlock()))
        for (int64_t lane : llvm::seq(std::min(encoding.getPanel(), columns - first)))
          encodeBlock(encoding, weight, matrix * columns + first + lane, block, lane,
                      &panel[block * blockWords]);
      size_t bytes = panel.size() * sizeof(uint32_t);
      writer.append({reinterpret_cast<const char *>(panel.data()), bytes});
      releasePagesAfter(bytes);
    }
  return writer.finish();
}

} // namespace eddy::kernel
