#include "compiler/frontend/onnx/operators/microsoft/Packed.h"

#include "compiler/frontend/onnx/emit/Bits.h"
#include "compiler/frontend/onnx/operators/Expansion.h"

namespace eddy::importer::microsoft {

int64_t bitsOf(const Node &node, llvm::StringRef name) {
  int64_t bits = node.integer(name, 4);
  if (bits != 2 && bits != 4 && bits != 8)
    reject("'{}' is {}, but must be 2, 4 or 8", name.str(), bits);
  return bits;
}

int64_t blockSizeOf(const Node &node) {
  int64_t size = node.integer("block_size", 128);
  if (size < 16 || size > INT32_MAX || !llvm::isPowerOf2_64(size))
    reject("'block_size' is {}, but must be a power of two from 16 on", size);
  return size;
}

int64_t sizeOf(const Node &node, llvm::StringRef name) {
  int64_t size = node.integer(name);
  if (size <= 0 || size > INT32_MAX)
    reject("'{}' cannot be {}", name.str(), size);
  return size;
}

Tensor rowsOf(const Tensor &given, int64_t rows, int64_t length, llvm::StringRef role) {
  requireValidShape({rows, length});
  require(given.count() == Scalar(rows) * length,
          role.str() + " of shape {} must have {} elements for each of {} columns",
          {given.shape(), length, rows});
  return reshape(given, {rows, length});
}

Scalar fieldOf(const Tensor &bytes, Scalars index, int64_t bits) {
  int64_t perByte = 8 / bits;
  Scalar byte = bytes(joined(index.drop_back(), index.back() / perByte)).to(ElementType::Int32);
  return (byte >> (index.back() % perByte * bits).to(ElementType::Int32)) & ((1 << bits) - 1);
}

float fieldOf(const Known &bytes, int64_t row, int64_t number, int64_t bits) {
  return static_cast<float>((bytes.byte(row, number * bits / 8) >> (number * bits % 8)) %
                            (1 << bits));
}

uint32_t wordOf(const Known &bytes, int64_t length, int64_t row, int64_t number) {
  uint32_t word = 0;
  for (int64_t at = 4 * number; at < std::min(4 * number + 4, length); ++at)
    word |= uint32_t{bytes.byte(row, at)} << (at % 4 * 8);
  return word;
}

} // namespace eddy::importer::microsoft
