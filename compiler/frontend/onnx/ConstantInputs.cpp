#include "compiler/frontend/onnx/ConstantInputs.h"

#include "compiler/frontend/onnx/GraphImporter.h"
#include "compiler/frontend/onnx/emit/Kernels.h"
#include "compiler/frontend/onnx/model/ConstantStrings.h"

namespace eddy::importer {
namespace {

/// Old models list every weight as an input, and no library should carry those twice.
constexpr uint64_t kMostListedElements = 16;

Scalar parseElement(llvm::StringRef text, ElementType type) {
  unsigned bits = bitWidth(type);
  if (type == ElementType::String)
    return {Scalar(ConstantStrings::handleOf(text)).value(), type};
  if (type == ElementType::Bool && (text == "true" || text == "false"))
    return text == "true";
  if (double real = 0; isFloat(type) && !text.getAsDouble(real))
    return real;
  if (int64_t number = 0;
      isSignedInteger(type) && !text.getAsInteger(10, number) && llvm::isIntN(bits, number))
    return number;
  if (uint64_t number = 0;
      !isSignedInteger(type) && !text.getAsInteger(10, number) && llvm::isUIntN(bits, number))
    return number;
  reject("--bind gives it '{}', which is not a value of type {}", text.str(), type);
}

std::string exactText(const Scalar &element, const Signature &signature) {
  if (isFloat(element.type()))
    return fmt::to_string(element.to(ElementType::Double).constantReal().value());
  int64_t number = element.constant().value();
  if (element.type() == ElementType::String)
    return signature.strings[number];
  return isSignedInteger(element.type()) ? fmt::to_string(number)
                                         : fmt::to_string(static_cast<uint64_t>(number));
}

ConstantInput::Value valueOf(Scalars shape, Scalars elements, const Signature &signature) {
  ConstantInput::Value value;
  for (const Scalar &size : shape)
    value.shape.push_back(size.constant().value());
  for (const Scalar &element : elements)
    value.elements.push_back(exactText(element, signature));
  return value;
}

bool isShort(const onnx::TensorProto &tensor) {
  uint64_t count = 1;
  for (int64_t size : tensor.dims())
    count = llvm::SaturatingMultiply(count, static_cast<uint64_t>(size));
  return count <= kMostListedElements;
}

} // namespace

// A single value fills the whole tensor, and a single dynamic size follows from the count.
Tensor bindInput(const Port &port, std::optional<Shape> declared, llvm::StringRef text,
                 Signature &signature) {
  if (port.kind != Port::Kind::Tensor)
    reject("--bind needs a plain tensor");
  ElementType type = elementTypeFromCode(port.elementType);
  Shape elements;
  for (llvm::StringRef item : llvm::split(text, ','))
    elements.push_back(parseElement(item.trim(), type).to(type));
  Shape shape = std::move(declared).value_or(Shape(elements.size() == 1 ? 0 : 1));
  Shape fixed = llvm::filter_to_vector<4>(shape, std::mem_fn(&Scalar::exists));
  if (shape.size() > fixed.size() + 1)
    reject("--bind needs its shape; give it with --shape");
  for (Scalar &size : shape)
    if (!size.exists())
      size = elements.size() / product(fixed);
  bool fills = elements.size() == 1 && shape.size() == fixed.size();
  if (!fills)
    require(product(shape) == elements.size(), "--bind gives it {} values, but its shape is {}",
            {elements.size(), shape});
  signature.constantInputs.push_back({port, /*isBound=*/true, valueOf(shape, elements, signature)});
  return fills ? filledWith(shape, elements[0]) : Tensor::fromScalars(elements, shape, type);
}

void listInitializedInput(const Port &port, const onnx::TensorProto &initializer,
                          GraphImporter &importer, Signature &signature) {
  ConstantInput &input = signature.constantInputs.emplace_back(port);
  if (!isShort(initializer))
    return;
  try {
    Tensor tensor = importer.constant(initializer);
    input.value = valueOf(tensor.shape(), tensor.elements(), signature);
  } catch (const std::runtime_error &) {
    // An initializer that cannot be read is a fault only of a model that uses it.
    input.value.reset();
  }
}

} // namespace eddy::importer
