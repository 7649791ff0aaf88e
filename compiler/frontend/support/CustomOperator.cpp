#include "compiler/frontend/support/CustomOperator.h"

#include "dialects/support/Error.h"
#include "runtime/core/ElementTypes.h"

#include <llvm/ADT/StringExtras.h>

namespace eddy {
namespace {

/// outputs: output, ...
/// output:  inK | inK[extent, ...] | TYPE[extent, ...]
/// extent:  SIZE | ? | inK | inK.AXIS
class OutputParser {
public:
  explicit OutputParser(llvm::StringRef text) : rest(text) {}

  std::vector<CustomOperator::Output> outputs() {
    std::vector<CustomOperator::Output> list{output()};
    while (take(","))
      list.push_back(output());
    expect(rest.empty(), "a comma");
    return list;
  }

private:
  CustomOperator::Output output() {
    CustomOperator::Output result{.typeInput = input()};
    if (!result.typeInput)
      result.type = elementType();
    if (take("[")) {
      result.extents = extents();
    } else {
      expect(result.typeInput.has_value(), "a shape in brackets");
      result.extents = {{.input = result.typeInput}};
    }
    return result;
  }

  int32_t elementType() {
    llvm::StringRef name = rest.take_while(llvm::isAlnum);
    const auto *found = llvm::find_if(llvm::drop_begin(runtime::kElementTypes),
                                      [&](const auto &type) { return name == type.name; });
    expect(found != std::end(runtime::kElementTypes), "an element type such as float32, or in0");
    take(name);
    return static_cast<int32_t>(found - runtime::kElementTypes);
  }

  std::vector<CustomOperator::Extent> extents() {
    if (take("]"))
      return {};
    std::vector<CustomOperator::Extent> list{extent()};
    while (take(","))
      list.push_back(extent());
    expect(take("]"), "a comma or ]");
    return list;
  }

  CustomOperator::Extent extent() {
    if (take("?"))
      return {};
    CustomOperator::Extent result{.input = input()};
    int64_t number = 0;
    if (!result.input)
      expect(!rest.starts_with("-") && !rest.consumeInteger(10, number), "a size, ?, in0 or in0.1");
    else if (take("."))
      expect(!rest.consumeInteger(10, number), "an axis");
    else
      return result;
    result.number = number;
    return result;
  }

  std::optional<uint32_t> input() {
    llvm::StringRef after = rest = rest.ltrim();
    uint32_t index = 0;
    if (!after.consume_front("in") || after.consumeInteger(10, index))
      return std::nullopt;
    rest = after;
    return index;
  }

  bool take(llvm::StringRef token) { return (rest = rest.ltrim()).consume_front(token); }

  void expect(bool found, const char *wanted) const {
    if (!found)
      throw Error("expected {} {}", wanted,
                  rest.empty() ? "at the end" : fmt::format("at '{}'", rest.str()));
  }

  llvm::StringRef rest;
};

} // namespace

CustomOperator parseCustomOperator(const std::string &text) {
  auto [function, outputs] = llvm::StringRef(text).split(':');
  CustomOperator result{.function = function.str()};
  result.outputs = OutputParser(function == text ? "in0" : outputs).outputs();
  for (const CustomOperator::Output &output : result.outputs)
    for (const CustomOperator::Extent &extent : output.extents)
      if (!extent.input && !extent.number)
        result.shapeFunction = result.function + "_shapes";
  return result;
}

} // namespace eddy
