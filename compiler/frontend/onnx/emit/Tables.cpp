#include "compiler/frontend/onnx/emit/Tables.h"

#include "dialects/nn/Constants.h"

namespace eddy::importer {
namespace {

/// Each element's bits, extended with zeros.
std::vector<int64_t> bitsIn(const Tensor &constant) {
  llvm::ArrayRef<char> bytes = nn::constantBytes(nn::constantOf(constant.value()));
  size_t width = byteWidth(constant.type());
  std::vector<int64_t> elements(bytes.size() / width);
  for (size_t index = 0; index < elements.size(); ++index)
    std::memcpy(&elements[index], &bytes[index * width], width);
  return elements;
}

} // namespace

Tensor tableOfBytes(llvm::ArrayRef<char> bytes, ElementType type) {
  mlir::RankedTensorType tensorType = ResultType(Scalar(bytes.size() / byteWidth(type)), type).type;
  return {Scope::current().constant(nn::makeConstant(tensorType, bytes)), type};
}

std::vector<int64_t> integersIn(const Tensor &constant) {
  std::vector<int64_t> integers = bitsIn(constant);
  if (isSignedInteger(constant.type()))
    for (int64_t &integer : integers)
      integer = llvm::SignExtend64(integer, bitWidth(constant.type()));
  return integers;
}

std::vector<double> realsIn(const Tensor &constant) {
  auto type = llvm::dyn_cast<mlir::FloatType>(toMlir(constant.type(), Scope::context()));
  if (!type)
    reject("an attribute holds {} where floats are expected", constant.type());
  std::vector<double> reals;
  for (int64_t bits : bitsIn(constant))
    reals.push_back(llvm::APFloat(type.getFloatSemantics(), llvm::APInt(type.getWidth(), bits))
                        .convertToDouble());
  return reals;
}

Dictionary::Dictionary(const std::map<int64_t, int64_t> &entries)
    : keys(tableOf(llvm::to_vector(llvm::make_first_range(entries)), ElementType::Int64)),
      values(tableOf(llvm::to_vector(llvm::make_second_range(entries)), ElementType::Int64)) {}

Scalar Dictionary::lookUp(const Scalar &key, int64_t fallback) const {
  if (keys.size(0).is(0))
    return Scalar(fallback).to(ElementType::Int64);
  Scalar wanted = key.type() == ElementType::String ? Scalar(key.value(), ElementType::Int64)
                                                    : key.to(ElementType::Int64);
  // A binary search of a fixed number of steps, without branches.
  Scalar first = 0;
  for (int64_t left = keys.size(0).constant().value(); left > 1; left -= left / 2) {
    Scalar middle = first + left / 2;
    first = select(keys(middle) <= wanted, middle, first);
  }
  return select(keys(first) == wanted, values(first), fallback);
}

} // namespace eddy::importer
