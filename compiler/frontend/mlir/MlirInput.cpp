#include "compiler/frontend/mlir/MlirInput.h"

#include "compiler/frontend/support/Limits.h"
#include "compiler/frontend/support/SourceText.h"
#include "dialects/analysis/CallGroups.h"
#include "dialects/analysis/IterationSpace.h"
#include "dialects/plan/Buffers.h"
#include "dialects/support/Error.h"
#include "dialects/support/Locations.h"
#include "runtime/core/Linkage.h"

#include <llvm/ADT/StringSet.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/SourceMgr.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/IR/BuiltinDialect.h>
#include <mlir/IR/DialectResourceBlobManager.h>
#include <mlir/IR/TypeUtilities.h>
#include <mlir/Parser/Parser.h>
#include <onnx/onnx_pb.h>

using namespace mlir;

namespace eddy {
namespace {

/// Gives an argument or a result of `@main` its name.
constexpr llvm::StringLiteral kNameAttribute = "ctl.name";
/// A constant of one repeated value is written out in full.
constexpr int64_t kLargestSplatBytes = int64_t{1} << 28;

int32_t onnxTypeOf(Type type) {
  Builder builder(type.getContext());
  using Proto = onnx::TensorProto;
  const DenseMap<Type, int32_t> known{
      {builder.getI1Type(), Proto::BOOL},       {builder.getI8Type(), Proto::INT8},
      {builder.getI16Type(), Proto::INT16},     {builder.getI32Type(), Proto::INT32},
      {builder.getI64Type(), Proto::INT64},     {builder.getF16Type(), Proto::FLOAT16},
      {builder.getBF16Type(), Proto::BFLOAT16}, {builder.getF32Type(), Proto::FLOAT},
      {builder.getF64Type(), Proto::DOUBLE}};
  return known.lookup(type);
}

bool isScalar(Type type) { return onnxTypeOf(type) != onnx::TensorProto::UNDEFINED; }

bool isValueType(Type type) {
  if (auto sequence = dyn_cast<nn::SequenceType>(type))
    return isScalar(sequence.getElementType());
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    return isScalar(tensor.getElementType()) && !tensor.getEncoding();
  return isScalar(type) || isa<ctl::PartialType>(type);
}

bool hasTooManyAxes(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && tensor.getRank() > runtime::kMaxRank;
}

StringRef objectionToConstant(arith::ConstantOp constant) {
  auto splat = dyn_cast<SplatElementsAttr>(constant.getValue());
  if (splat && plan::staticBytes(constant) > kLargestSplatBytes)
    return "is too large to store; fill such a tensor with nn.map";
  auto resource = dyn_cast<DenseResourceElementsAttr>(constant.getValue());
  bool isWhole = resource ? std::ssize(resource.getData()) == plan::staticBytes(constant)
                          : isa<DenseElementsAttr, IntegerAttr, FloatAttr>(constant.getValue());
  return isWhole ? "" : "does not hold all its elements";
}

/// Why `op`, which MLIR accepts, is not part of the input language, or empty.
StringRef objectionTo(Operation *op) {
  SmallVector<Type> types(op->getResultTypes());
  for (Region &region : op->getRegions()) {
    if (region.getBlocks().size() > 1)
      return "must have one block in each region";
    llvm::append_range(types, region.getArgumentTypes());
  }
  if (auto function = dyn_cast<func::FuncOp>(op))
    llvm::append_range(types, function.getResultTypes());
  if (!op->getDiscardableAttrDictionary().empty())
    return "has an attribute that is not part of the input language";
  if (!llvm::all_of(types, isValueType))
    return "has a type that is not a scalar, a ranked tensor, a sequence or a partial";
  if (llvm::any_of(types, hasTooManyAxes))
    return "has a tensor of more axes than the runtime allows";
  if (auto function = dyn_cast<func::FuncOp>(op))
    return !function.isExternal() && isa<func::ReturnOp, ctl::FailOp>(function.front().back()) &&
                   isa<ModuleOp>(op->getParentOp()) && function.getName() != plan::kKernelModule
               ? ""
               : "must be at the top level, not be named @kernels, and end in return or ctl.fail";
  if (isa<ModuleOp>(op->getParentOp()))
    return "must be inside a function";
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return objectionToConstant(constant);
  if (auto concat = dyn_cast<nn::ConcatOp>(op); concat && !piecesFit(concat))
    return "has pieces whose shapes do not add up to that of its result";
  if (isa<nn::RoutineOp, math::ClampFOp, math::IsNormalOp, arith::ScalingExtFOp,
          arith::ScalingTruncFOp>(op))
    return "is not part of the input language";
  StringRef dialect = op->getName().getDialectNamespace();
  if (dialect == "arith" || dialect == "math" ||
      isa<scf::IfOp, scf::ForOp, scf::WhileOp, scf::YieldOp, scf::ConditionOp>(op))
    return llvm::all_of(llvm::concat<Type>(types, llvm::to_vector(op->getOperandTypes())), isScalar)
               ? ""
               : "may only work on scalars";
  if (isa<func::CallOp>(op))
    return "is written ctl.call in the input language";
  if (dialect != "nn" && dialect != "ctl" && !isa<func::ReturnOp>(op))
    return "is not part of the input language";
  if (isa<scf::SCFDialect>(op->getParentOp()->getDialect()) &&
      !isa<nn::ExtractOp, nn::DimOp, nn::LoadOp, nn::StoreOp, ctl::CheckOp>(op))
    return "is not scalar work, so it needs ctl's branches and loops rather than scf's";
  return {};
}

Port portOf(Type type, Attribute attribute, StringRef role, size_t position) {
  auto name = dyn_cast_if_present<StringAttr>(attribute);
  if (attribute && (!name || name.empty()))
    throw Error("the ctl.name of {} {} of @main must be a string that is not empty", role.str(),
                position);
  Port port{.name = name ? name.str() : fmt::format("{}_{}", role.str(), position),
            .position = static_cast<int64_t>(position)};
  if (isa<ctl::PartialType>(type))
    throw Error("{} {} of @main is a partial, which cannot leave the program", role.str(),
                position);
  if (auto sequence = dyn_cast<nn::SequenceType>(type)) {
    port.kind = Port::Kind::Sequence;
    port.elementType = onnxTypeOf(sequence.getElementType());
    return port;
  }
  port.elementType = onnxTypeOf(getElementTypeOrSelf(type));
  port.shape.emplace();
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    for (int64_t size : tensor.getShape())
      port.shape->push_back({ShapedType::isStatic(size) ? std::optional(size) : std::nullopt, ""});
  return port;
}

std::vector<Port> portsOf(TypeRange types, StringRef role, function_ref<Attribute(size_t)> nameAt) {
  std::vector<Port> ports;
  llvm::StringSet<> names;
  for (auto [position, type] : llvm::enumerate(types)) {
    ports.push_back(portOf(type, nameAt(position), role, position));
    if (!names.insert(ports.back().name).second)
      throw Error("two {}s of @main are named '{}'", role.str(), ports.back().name);
  }
  return ports;
}

Signature signatureOf(func::FuncOp main) {
  auto inputName = [&](size_t position) { return main.getArgAttr(position, kNameAttribute); };
  auto outputName = [&](size_t position) { return main.getResultAttr(position, kNameAttribute); };
  return {portsOf(main.getArgumentTypes(), "input", inputName),
          portsOf(main.getResultTypes(), "output", outputName)};
}

/// A function that is called once becomes part of its caller, so calls nest like regions.
void checkCallDepth(ModuleOp module) {
  CallGroups groups(module);
  std::vector<int64_t> depths(groups.callersFirst().size());
  for (auto [index, group] : llvm::enumerate(groups.callersFirst()))
    for (Operation *function : group)
      function->walk([&](Operation *op) {
        auto callee = op->getAttrOfType<FlatSymbolRefAttr>("callee");
        size_t target = callee ? groups.groupOf(groups.lookup(callee)) : index;
        if (target == index)
          return;
        int64_t depth = depths[index];
        for (Operation *outer = op; outer != function; outer = outer->getParentOp())
          ++depth;
        if (depth > importer::kMaxNesting)
          throw Error("{}: regions and calls nest more than {} deep", describe(op->getLoc()),
                      importer::kMaxNesting);
        depths[target] = std::max(depths[target], depth);
      });
}

std::string readSource(const std::filesystem::path &file) {
  auto contents = llvm::MemoryBuffer::getFile(file.string());
  if (!contents)
    throw Error("cannot read {}: {}", file.string(), contents.getError().message());
  try {
    return importer::cleanSourceText((*contents)->getBuffer(), "//");
  } catch (const Error &error) {
    throw Error("{}: {}", file.string(), error.what());
  }
}

OwningOpRef<ModuleOp> parse(const std::filesystem::path &file, MLIRContext &context) {
  std::string source = readSource(file);
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(source, file.string()), SMLoc());

  std::string report;
  llvm::raw_string_ostream stream(report);
  SourceMgrDiagnosticHandler handler(sources, &context, stream);
  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(sources, &context);
  bool isAccepted =
      module && !module->getBody()
                     ->walk<WalkOrder::PreOrder>([](Operation *op) -> WalkResult {
                       StringRef objection = objectionTo(op);
                       return objection.empty() ? success() : op->emitOpError(objection);
                     })
                     .wasInterrupted();
  if (!isAccepted)
    throw Error("{} is not a valid program:\n{}", file.string(), StringRef(report).rtrim().str());
  return module;
}

} // namespace

ImportedModel readMlir(const std::filesystem::path &file, const InputOptions &options,
                       MLIRContext &context) {
  if (!options.shapes.empty() || !options.dims.empty() || !options.bindings.empty() ||
      !options.fed.empty() || !options.states.empty())
    throw Error(
        "--shape, --dim, --bind, --feed and --state apply to ONNX models; in {}, change @main "
        "instead",
        file.string());
  OwningOpRef<ModuleOp> module = parse(file, context);
  auto main = module->lookupSymbol<func::FuncOp>(plan::kMainFunction);
  if (!main)
    throw Error("{} has no function @main", file.string());
  (*module)->setDiscardableAttrs(ArrayRef<NamedAttribute>());
  for (func::FuncOp function : module->getOps<func::FuncOp>())
    function.setVisibility(function == main ? SymbolTable::Visibility::Public
                                            : SymbolTable::Visibility::Private);
  checkCallDepth(*module);
  return {std::move(module), signatureOf(main)};
}

} // namespace eddy
