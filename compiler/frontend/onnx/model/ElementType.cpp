#include "compiler/frontend/onnx/model/ElementType.h"

#include "dialects/support/Error.h"

#include <mlir/IR/BuiltinTypes.h>
#include <onnx/onnx_pb.h>

#include <array>

namespace eddy::importer {
namespace {

enum class Family : uint8_t { Float, Signed, Unsigned, String };

struct Traits {
  ElementType type;
  Family family;
  unsigned bits;
};

constexpr std::array kTraits{
    Traits{ElementType::Float, Family::Float, 32},
    Traits{ElementType::Double, Family::Float, 64},
    Traits{ElementType::Float16, Family::Float, 16},
    Traits{ElementType::BFloat16, Family::Float, 16},
    Traits{ElementType::Float8E4M3FN, Family::Float, 8},
    Traits{ElementType::Float8E4M3FNUZ, Family::Float, 8},
    Traits{ElementType::Float8E5M2, Family::Float, 8},
    Traits{ElementType::Float8E5M2FNUZ, Family::Float, 8},
    Traits{ElementType::Float8E8M0, Family::Float, 8},
    Traits{ElementType::Float4E2M1, Family::Float, 4},
    Traits{ElementType::Int64, Family::Signed, 64},
    Traits{ElementType::Int32, Family::Signed, 32},
    Traits{ElementType::Int16, Family::Signed, 16},
    Traits{ElementType::Int8, Family::Signed, 8},
    Traits{ElementType::Int4, Family::Signed, 4},
    Traits{ElementType::Int2, Family::Signed, 2},
    Traits{ElementType::UInt64, Family::Unsigned, 64},
    Traits{ElementType::UInt32, Family::Unsigned, 32},
    Traits{ElementType::UInt16, Family::Unsigned, 16},
    Traits{ElementType::UInt8, Family::Unsigned, 8},
    Traits{ElementType::UInt4, Family::Unsigned, 4},
    Traits{ElementType::UInt2, Family::Unsigned, 2},
    Traits{ElementType::Bool, Family::Unsigned, 1},
    Traits{ElementType::String, Family::String, 64},
};

const Traits &traitsOf(ElementType type) {
  return *std::ranges::find(kTraits, type, &Traits::type);
}

std::string nameOfCode(int code) {
  return llvm::StringRef(onnx::TensorProto::DataType_Name(code)).lower();
}

} // namespace

ElementType elementTypeFromCode(int64_t code) {
  for (const Traits &traits : kTraits)
    if (static_cast<int64_t>(traits.type) == code)
      return traits.type;
  if (code <= 0 || code > onnx::TensorProto::DataType_MAX)
    throw Error("{} is not the number of an element type", code);
  throw Error("the element type {} is not supported", nameOfCode(static_cast<int>(code)));
}

std::string nameOf(ElementType type) { return nameOfCode(static_cast<int>(type)); }

bool isFloat(ElementType type) { return traitsOf(type).family == Family::Float; }

bool isHalf(ElementType type) { return isFloat(type) && bitWidth(type) == 16; }

bool isMinifloat(ElementType type) { return isFloat(type) && bitWidth(type) <= 8; }

bool isSignedInteger(ElementType type) { return traitsOf(type).family == Family::Signed; }

unsigned bitWidth(ElementType type) { return traitsOf(type).bits; }

unsigned byteWidth(ElementType type) { return llvm::divideCeil(bitWidth(type), 8U); }

ElementType computeType(ElementType type) {
  return isFloat(type) && bitWidth(type) < 32 ? ElementType::Float : type;
}

mlir::Type toMlir(ElementType type, mlir::MLIRContext *context) {
  switch (type) {
  case ElementType::Float:
    return mlir::Float32Type::get(context);
  case ElementType::Double:
    return mlir::Float64Type::get(context);
  case ElementType::Float16:
    return mlir::Float16Type::get(context);
  case ElementType::BFloat16:
    return mlir::BFloat16Type::get(context);
  case ElementType::Bool:
    return mlir::IntegerType::get(context, 1);
  default:
    return mlir::IntegerType::get(context, 8 * byteWidth(type));
  }
}

} // namespace eddy::importer
