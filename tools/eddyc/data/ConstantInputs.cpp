#include "tools/eddyc/data/ConstantInputs.h"

#include "dialects/support/Error.h"
#include "tools/eddyc/data/Elements.h"
#include "tools/eddyc/data/Values.h"

namespace eddy {

using llvm::json::ObjectMapper;
using llvm::json::Path;

static bool fromJSON(const llvm::json::Value &json, ConstantInput::Value &value, Path path) {
  ObjectMapper object(json, path);
  return object && object.map("shape", value.shape) && object.map("elements", value.elements);
}

static bool fromJSON(const llvm::json::Value &json, ConstantInput &input, Path path) {
  ObjectMapper object(json, path);
  input.port.position = -1;
  return object && object.map("name", input.port.name) &&
         object.map("element_type", input.port.elementType) &&
         object.mapOptional("position", input.port.position) && object.map("value", input.value);
}

namespace cli {
namespace {

/// In the spelling of `ConstantInput::Value`.
std::string exactText(const eddy_value &tensor, int64_t index) {
  if (tensor.type == EDDY_STRING)
    return std::string(elementString(tensor, index));
  if (tensor.type == EDDY_BOOL)
    return elementBits(tensor, index) ? "1" : "0";
  return isFloat(tensor.type) ? fmt::to_string(elementNumber(tensor, index))
                              : elementText(tensor, index);
}

} // namespace

std::vector<ConstantInput> constantInputsOf(const llvm::json::Object &description) {
  std::vector<ConstantInput> all;
  for (bool isBound : {true, false}) {
    const llvm::json::Value *list =
        description.get(isBound ? "bound_inputs" : "initialized_inputs");
    std::vector<ConstantInput> inputs;
    if (Path::Root root; list && !llvm::json::fromJSON(*list, inputs, root))
      throw Error("the plan's description is damaged: {}", llvm::toString(root.getError()));
    for (ConstantInput &input : inputs)
      all.emplace_back(std::move(input)).isBound = isBound;
  }
  return all;
}

bool holdsValueOf(const eddy_value &tensor, const ConstantInput &input) {
  if (!input.value || tensor.type != input.port.elementType)
    return false;
  const auto &[shape, elements] = *input.value;
  int64_t count = elementCount(tensor);
  bool fills = elements.size() == 1;
  if (shape.empty() ? count != 1 : !llvm::equal(shape, shapeOf(tensor)))
    return false;
  return (fills || std::ssize(elements) == count) &&
         llvm::all_of(llvm::seq(count), [&](int64_t index) {
           return exactText(tensor, index) == elements[fills ? 0 : index];
         });
}

} // namespace cli
} // namespace eddy
