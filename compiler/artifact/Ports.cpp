#include "compiler/artifact/Ports.h"

#include "runtime/core/ElementTypes.h"

#include <fmt/format.h>

namespace eddy::artifact {

bool isSequence(const Port &port) {
  return port.kind == Port::Kind::Sequence || port.kind == Port::Kind::OptionalSequence ||
         port.kind == Port::Kind::MapSequence;
}

bool holdsMaps(const Port &port) {
  return port.kind == Port::Kind::Map || port.kind == Port::Kind::MapSequence;
}

bool isOptional(const Port &port) {
  return port.kind == Port::Kind::OptionalTensor || port.kind == Port::Kind::OptionalSequence;
}

const std::vector<Port::Dimension> *fixedShape(const Port &port) {
  return port.shape && port.kind != Port::Kind::BoxedTensor ? &*port.shape : nullptr;
}

std::string typeText(const Port &port) {
  std::vector<std::string> dims;
  if (const auto *shape = fixedShape(port)) {
    for (const auto &[size, name] : *shape)
      dims.push_back(size ? std::to_string(*size) : name.empty() ? "?" : name);
  } else {
    dims.emplace_back("...");
  }
  const char *element = runtime::elementType(port.elementType).name;
  std::string text =
      holdsMaps(port) ? fmt::format("map<{}, {}>", runtime::elementType(port.keyType).name, element)
                      : fmt::format("{}[{}]", element, fmt::join(dims, ", "));
  if (isSequence(port))
    text = "sequence<" + text + ">";
  return isOptional(port) ? "optional<" + text + ">" : text;
}

} // namespace eddy::artifact
