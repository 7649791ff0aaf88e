#include "compiler/onnx/Inputs.h"

#include "compiler/Suggestion.h"
#include "compiler/onnx/Limits.h"
#include "compiler/onnx/TypeRules.h"
#include "compiler/onnx/emit/Branch.h"
#include "compiler/onnx/emit/Kernels.h"
#include "compiler/onnx/emit/Sequence.h"
#include "compiler/onnx/model/ConstantStrings.h"
#include "dialects/nn/Ops.h"

namespace eddy::importer {
namespace {

using Dimensions = std::vector<Port::Dimension>;

template <typename Map>
const typename Map::mapped_type *lookUp(const Map &map, const std::string &key) {
  auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

Dimensions declaredDimensions(const onnx::TensorShapeProto &shape, const InputOptions &options) {
  Dimensions dimensions;
  for (const onnx::TensorShapeProto::Dimension &declared : shape.dim()) {
    Port::Dimension &dimension = dimensions.emplace_back(std::nullopt, declared.dim_param());
    // Some exporters write an unknown size as -1.
    if (declared.has_dim_value() && declared.dim_value() >= 0)
      dimension.size = declared.dim_value();
    else if (const int64_t *given = lookUp(options.dims, dimension.name))
      dimension.size = *given;
  }
  return dimensions;
}

void applyShapeOption(std::optional<Dimensions> &shape, llvm::ArrayRef<int64_t> given) {
  if (!shape)
    shape.emplace(given.size());
  if (shape->size() != given.size())
    reject("--shape gives it rank {}, but the model declares {}", given.size(), shape->size());
  for (auto [axis, dimension, size] : llvm::enumerate(*shape, given)) {
    if (size >= 0 && dimension.size.value_or(size) != size)
      reject("--shape gives axis {} the size {}, but it is fixed at {}", axis, size,
             *dimension.size);
    if (size >= 0)
      dimension.size = size;
  }
}

Port makePort(const std::string &name, const DeclaredType &type, const InputOptions &options) {
  using enum Port::Kind;
  Port port{name,
            type.isOptional   ? (type.isSequence ? OptionalSequence : OptionalTensor)
            : type.isSequence ? Sequence
                              : Tensor,
            static_cast<int32_t>(type.element)};
  if (type.shape)
    port.shape = declaredDimensions(*type.shape, options);
  if (const auto *given = lookUp(options.shapes, name))
    applyShapeOption(port.shape, *given);
  return port;
}

Shape shapeOf(const Dimensions &dimensions) {
  return llvm::map_to_vector<4>(dimensions, [](const Port::Dimension &dimension) {
    return dimension.size ? Scalar(*dimension.size) : Scalar();
  });
}

Datum addTensor(const Port &port, ElementType element) {
  if (!port.shape)
    reject("the model does not declare its rank; give one with --shape");
  Scope &scope = Scope::current();
  if (port.shape->empty())
    return Tensor::fromScalar({scope.addArgument(toMlir(element, Scope::context())), element});
  return Tensor(scope.addArgument(ResultType(shapeOf(*port.shape), element).type), element);
}

Datum addSequence(const Port &port, ElementType element) {
  mlir::MLIRContext *context = Scope::context();
  Datum sequence(element);
  sequence.sequence =
      Scope::current().addArgument(nn::SequenceType::get(context, toMlir(element, context)));
  if (port.shape)
    sequence.itemShapes = {shapeOf(*port.shape)};
  else
    for (int64_t rank : llvm::seq(kMaxUndeclaredRank + 1))
      sequence.itemShapes.emplace_back(rank);
  return sequence;
}

Datum addPort(const Port &port, const DeclaredType &type) {
  if (!type.isOptional)
    return type.isSequence ? addSequence(port, type.element) : addTensor(port, type.element);
  if (type.isSequence) {
    Scalar present(Scope::current().addArgument(toMlir(ElementType::Bool, Scope::context())),
                   ElementType::Bool);
    Datum sequence = addSequence(port, type.element);
    sequence.present = present;
    return sequence;
  }
  Datum box = addSequence(port, type.element);
  return branch(lengthOf(box) > 0, [&] { return itemAt(box, 0); }, [&] { return type.absent(); });
}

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

/// A single value fills the whole tensor, and a single dynamic size follows from the count.
Tensor boundConstant(const Port &port, ElementType type, llvm::StringRef text) {
  if (port.kind != Port::Kind::Tensor)
    reject("--bind needs a plain tensor");
  Shape elements;
  for (llvm::StringRef item : llvm::split(text, ','))
    elements.push_back(parseElement(item.trim(), type).to(type));
  Shape shape = port.shape ? shapeOf(*port.shape) : Shape(elements.size() == 1 ? 0 : 1);
  Shape fixed = llvm::filter_to_vector<4>(shape, std::mem_fn(&Scalar::exists));
  if (shape.size() > fixed.size() + 1)
    reject("--bind needs its shape; give it with --shape");
  for (Scalar &size : shape)
    if (!size.exists())
      size = elements.size() / product(fixed);
  if (elements.size() == 1 && shape.size() == fixed.size())
    return filledWith(shape, elements[0]);
  require(product(shape) == elements.size(), "--bind gives it {} values, but its shape is {}",
          {elements.size(), shape});
  return Tensor::fromScalars(elements, shape, type);
}

/// An option that names nothing is a typing mistake, and must not be ignored.
void checkOptionNames(const Graph &graph, const InputOptions &options,
                      const std::set<std::string> &dimensionNames) {
  auto names = llvm::map_to_vector(graph.inputs, [](const Symbol *input) { return input->name; });
  auto check = [](llvm::StringRef option, const auto &given, llvm::StringRef noun,
                  const auto &known) {
    for (const auto &[name, value] : given)
      if (!llvm::is_contained(known, name))
        throw Error("{}: there is no {} '{}'{}; the model has: {}", option.str(), noun.str(), name,
                    suggestion(name, known), known.empty() ? "none" : llvm::join(known, ", "));
  };
  check("--shape", options.shapes, "input", names);
  check("--bind", options.bindings, "input", names);
  check("--dim", options.dims, "dimension", dimensionNames);
}

} // namespace

Arguments declareInputs(const Graph &graph, const InputOptions &options, std::vector<Port> &ports) {
  Arguments arguments;
  std::set<std::string> dimensionNames;
  int64_t position = 0;
  for (auto [symbol, info] : llvm::zip_equal(graph.inputs, graph.proto->input())) {
    std::optional<Datum> &argument = arguments.emplace_back();
    const std::string *binding = lookUp(options.bindings, symbol->name);
    if (symbol->initializer && !binding)
      continue;
    Origin origin(Scope::context(), fmt::format("input '{}'", symbol->name));
    DeclaredType type = attributed([&] { return DeclaredType(info.type()); });
    Port port = makePort(symbol->name, type, options);
    for (const Port::Dimension &dimension : port.shape.value_or(Dimensions()))
      dimensionNames.insert(dimension.name);
    port.position = position;
    position += symbol->initializer ? 0 : 1;
    argument = binding ? boundConstant(port, type.element, *binding) : addPort(port, type);
    if (!binding)
      ports.push_back(port);
  }
  dimensionNames.erase("");
  checkOptionNames(graph, options, dimensionNames);
  return arguments;
}

} // namespace eddy::importer
