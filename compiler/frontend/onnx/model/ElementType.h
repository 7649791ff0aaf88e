// ONNX's element types, and how the IR represents each.
#pragma once

#include <fmt/format.h>
#include <mlir/IR/Types.h>

#include <cstdint>
#include <string>

namespace eddy::importer {

/// The element types that can be compiled, numbered as in ONNX's TensorProto.DataType.
enum class ElementType : uint8_t {
  Float = 1,
  UInt8 = 2,
  Int8 = 3,
  UInt16 = 4,
  Int16 = 5,
  Int32 = 6,
  Int64 = 7,
  String = 8,
  Bool = 9,
  Float16 = 10,
  Double = 11,
  UInt32 = 12,
  UInt64 = 13,
  BFloat16 = 16,
  Float8E4M3FN = 17,
  Float8E4M3FNUZ = 18,
  Float8E5M2 = 19,
  Float8E5M2FNUZ = 20,
  UInt4 = 21,
  Int4 = 22,
  Float4E2M1 = 23,
  Float8E8M0 = 24,
  UInt2 = 25,
  Int2 = 26,
};

/// Throws `Error` unless `code` stands for one of the types above.
ElementType elementTypeFromCode(int64_t code);

/// The name in ONNX's text format.
std::string nameOf(ElementType type);

bool isFloat(ElementType type);
/// float16 and bfloat16.
bool isHalf(ElementType type);
/// The floats of 8 bits and fewer.
bool isMinifloat(ElementType type);
bool isSignedInteger(ElementType type);
unsigned bitWidth(ElementType type);
/// In the compiled program, where no elements are packed.
unsigned byteWidth(ElementType type);

/// The type in which arithmetic on `type` is done: float for the narrower floats.
ElementType computeType(ElementType type);

/// Integers are signless in the IR, and those of 2 and 4 bits are extended to a byte. A minifloat
/// is a byte that holds its code. A string is an `i64` handle: equal strings have equal handles,
/// and that of the empty string is 0.
mlir::Type toMlir(ElementType type, mlir::MLIRContext *context);

} // namespace eddy::importer

template <>
struct fmt::formatter<eddy::importer::ElementType> : fmt::formatter<std::string> {
  auto format(eddy::importer::ElementType type, fmt::format_context &context) const {
    return fmt::formatter<std::string>::format(eddy::importer::nameOf(type), context);
  }
};
