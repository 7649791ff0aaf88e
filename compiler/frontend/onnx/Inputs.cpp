#include "compiler/frontend/onnx/Inputs.h"

#include "compiler/frontend/onnx/ConstantInputs.h"
#include "compiler/frontend/onnx/TypeRules.h"
#include "compiler/frontend/onnx/emit/Branch.h"
#include "compiler/frontend/onnx/emit/Sequence.h"
#include "compiler/frontend/support/Limits.h"
#include "dialects/nn/Ops.h"
#include "dialects/support/Suggestion.h"

#include <llvm/ADT/SetVector.h>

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

void applyShapeOption(Port &port, llvm::ArrayRef<int64_t> given) {
  if (port.keyType)
    reject("--shape gives it a shape, but a map has none");
  std::optional<Dimensions> &shape = port.shape;
  // Some exporters write an unknown shape as a scalar's, and onnxruntime takes any for one.
  if (!shape || shape->empty())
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
            type.key          ? (type.isSequence ? MapSequence : Map)
            : type.isOptional ? (type.isSequence ? OptionalSequence : OptionalTensor)
            : type.isSequence ? Sequence
                              : Tensor,
            static_cast<int32_t>(type.element)};
  if (type.key)
    port.keyType = static_cast<int32_t>(*type.key);
  if (type.shape)
    port.shape = declaredDimensions(*type.shape, options);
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

Tensor addVector(ElementType element) {
  return {Scope::current().addArgument(ResultType(Scalar(), element).type), element};
}

Datum addMaps(ElementType key, const DeclaredType &type) {
  Datum maps(type.element);
  maps.mapIndex = {addVector(key)};
  if (type.isSequence)
    maps.mapIndex.push_back(addVector(ElementType::Int64));
  maps.versions = {addVector(type.element)};
  return maps;
}

Datum addPort(const Port &port, const DeclaredType &type) {
  if (type.key)
    return addMaps(*type.key, type);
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

/// An exporter need not declare what the initializer shows, so nothing here is refused.
Port portOfInitialized(const onnx::ValueInfoProto &info, const onnx::TensorProto &initializer,
                       const InputOptions &options) {
  Port port{.name = info.name(), .elementType = initializer.data_type(), .position = -1};
  const onnx::TypeProto::Tensor &declared = info.type().tensor_type();
  port.shape = declaredDimensions(declared.shape(), options);
  if (std::ssize(*port.shape) != initializer.dims_size())
    port.shape = Dimensions(initializer.dims_size());
  return port;
}

void checkShapeOfInitializer(const onnx::TensorProto &initializer, llvm::ArrayRef<int64_t> given) {
  if (!llvm::equal(given, initializer.dims(),
                   [](int64_t size, int64_t own) { return size < 0 || size == own; }))
    reject("--shape does not fit its initializer, of shape [{}]; --feed makes it a real input",
           fmt::join(initializer.dims(), ", "));
}

/// An option that names nothing is a typing mistake, and must not be ignored.
void checkNames(llvm::StringRef option, const auto &given, llvm::StringRef noun,
                const llvm::SetVector<llvm::StringRef> &known) {
  for (const std::string &name : given)
    if (!known.contains(name))
      throw Error("{}: there is no {} '{}'{}; the model has: {}", option.str(), noun.str(), name,
                  suggestion(name, known), known.empty() ? "none" : llvm::join(known, ", "));
}

void checkOptionNames(const Graph &graph, const InputOptions &options) {
  llvm::SetVector<llvm::StringRef> inputs, dimensions;
  for (const onnx::ValueInfoProto &info : graph.proto->input()) {
    inputs.insert(info.name());
    for (const auto &dimension : heldType(info.type()).tensor_type().shape().dim())
      if (!dimension.dim_param().empty())
        dimensions.insert(dimension.dim_param());
  }
  checkNames("--shape", llvm::make_first_range(options.shapes), "input", inputs);
  checkNames("--bind", llvm::make_first_range(options.bindings), "input", inputs);
  checkNames("--feed", options.fed, "input", inputs);
  checkNames("--dim", llvm::make_first_range(options.dims), "dimension", dimensions);
}

} // namespace

Arguments declareInputs(const Graph &graph, const InputOptions &options, GraphImporter &importer,
                        Signature &signature, llvm::ArrayRef<size_t> kept) {
  checkOptionNames(graph, options);
  Arguments arguments;
  // Inputs that are fed in place of their initializers count on after the others.
  int64_t nextPosition = 0;
  int64_t nextFedPosition =
      llvm::count_if(graph.inputs, [](const Symbol *input) { return !input->initializer; });
  for (auto [symbol, info] : llvm::zip_equal(graph.inputs, graph.proto->input())) {
    Origin origin(Scope::context(), fmt::format("input '{}'", symbol->name));
    std::optional<Datum> &argument = arguments.emplace_back();
    const onnx::TensorProto *initializer = symbol->initializer;
    const std::string *binding = lookUp(options.bindings, symbol->name);
    const std::vector<int64_t> *shape = lookUp(options.shapes, symbol->name);
    bool isFed = options.fed.contains(symbol->name);
    if (binding && isFed)
      reject("--bind and --feed both name it");
    bool isKept = llvm::is_contained(kept, arguments.size() - 1);
    if (isKept && binding)
      reject("--bind and --state both name it");
    if (isKept && initializer && !isFed)
      reject("a state starts as zeros, but it has an initializer; add --feed to set that aside");
    if (initializer && !binding && !isFed) {
      if (shape)
        checkShapeOfInitializer(*initializer, *shape);
      listInitializedInput(portOfInitialized(info, *initializer, options), *initializer, importer,
                           signature);
      continue;
    }
    DeclaredType type = attributed([&] { return DeclaredType(info.type()); });
    Port port = makePort(symbol->name, type, options);
    if (shape)
      applyShapeOption(port, *shape);
    else if (initializer && isFed)
      port.shape = portOfInitialized(info, *initializer, options).shape;
    port.position = !initializer ? nextPosition++ : isFed ? nextFedPosition++ : -1;
    if (binding)
      argument = bindInput(port, llvm::transformOptional(port.shape, shapeOf), *binding, signature);
    else if (isKept)
      signature.states.push_back({port});
    else
      argument = addPort(signature.inputs.emplace_back(port), type);
  }
  return arguments;
}

Tensor addState(const StatePort &state) {
  Port stored = state.port;
  ElementType element = elementTypeFromCode(stored.elementType);
  if (stored.kind != Port::Kind::Tensor || element == ElementType::String ||
      (element != ElementType::Bool && bitWidth(element) < 8))
    reject("a state must be a plain tensor, of booleans or of numbers of 8 bits or more");
  if (state.growingAxis) {
    auto first = stored.shape->begin();
    std::rotate(first, first + *state.growingAxis, first + *state.growingAxis + 1);
  }
  return addTensor(stored, element).versions[0];
}

} // namespace eddy::importer
