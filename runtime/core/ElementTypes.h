// The names and sizes of the element types, for the runtime and the tools.
#pragma once

#include "runtime/eddy.h"

namespace eddy::runtime {

struct ElementType {
  const char *name;
  /// As an element lies in an `eddy_value`.
  int64_t bits;
};

/// Indexed by ONNX's number for the type.
inline constexpr ElementType kElementTypes[] = {
    {"undefined", 0},      {"float32", 32},   {"uint8", 8},
    {"int8", 8},           {"uint16", 16},    {"int16", 16},
    {"int32", 32},         {"int64", 64},     {"string", 8 * sizeof(eddy_string)},
    {"bool", 8},           {"float16", 16},   {"float64", 64},
    {"uint32", 32},        {"uint64", 64},    {"complex64", 64},
    {"complex128", 128},   {"bfloat16", 16},  {"float8e4m3fn", 8},
    {"float8e4m3fnuz", 8}, {"float8e5m2", 8}, {"float8e5m2fnuz", 8},
    {"uint4", 4},          {"int4", 4},       {"float4e2m1", 4},
    {"float8e8m0", 8},     {"uint2", 2},      {"int2", 2},
};

/// A number that names no type gives the undefined one.
constexpr const ElementType &elementType(int32_t type) {
  return kElementTypes[type >= 0 && type <= EDDY_INT2 ? type : 0];
}

/// An element of a type narrower than a byte, as the byte that generated code holds it in.
inline char packedElement(int32_t type, const void *packed, uint64_t index) {
  int64_t bits = elementType(type).bits;
  uint64_t offset = index * bits;
  auto top = static_cast<uint8_t>(static_cast<const uint8_t *>(packed)[offset / 8]
                                  << (8 - bits - offset % 8));
  bool isSigned = type == EDDY_INT4 || type == EDDY_INT2;
  return static_cast<char>((isSigned ? static_cast<int8_t>(top) : top) >> (8 - bits));
}

} // namespace eddy::runtime
