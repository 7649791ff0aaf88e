#include "dialects/kernel/Ops.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/DialectImplementation.h>
#include <mlir/Interfaces/ViewLikeInterface.h>

using namespace mlir;

namespace {

ParseResult parseCombiners(OpAsmParser &parser, DenseI32ArrayAttr &combiners) {
  SmallVector<int32_t> numbers;
  ParseResult result = parser.parseCommaSeparatedList([&]() -> ParseResult {
    StringRef name;
    if (parser.parseKeyword(&name))
      return failure();
    std::optional<eddy::nn::Combiner> combiner = eddy::nn::symbolizeCombiner(name);
    if (!combiner)
      return parser.emitError(parser.getCurrentLocation()) << "there is no combiner " << name;
    numbers.push_back(static_cast<int32_t>(*combiner));
    return success();
  });
  combiners = parser.getBuilder().getDenseI32ArrayAttr(numbers);
  return result;
}

void printCombiners(OpAsmPrinter &printer, Operation *, ArrayRef<int32_t> combiners) {
  llvm::interleaveComma(combiners, printer, [&](int32_t number) {
    printer << stringifyEnum(static_cast<eddy::nn::Combiner>(number));
  });
}

} // namespace

#include "dialects/kernel/Dialect.cpp.inc"
#include "dialects/kernel/Interfaces.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "dialects/kernel/Types.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "dialects/kernel/Attributes.cpp.inc"

#define GET_OP_CLASSES
#include "dialects/kernel/Ops.cpp.inc"

namespace eddy::kernel {

void KernelDialect::initialize() {
  addTypes<BufferType, ViewType>();
  addAttributes<EncodingAttr>();
  addOperations<
#define GET_OP_LIST
#include "dialects/kernel/Ops.cpp.inc"
      >();
}

Type viewOf(Type buffer) {
  return ViewType::get(buffer.getContext(), cast<BufferType>(buffer).getElementType());
}

RankedTensorType EncodingAttr::storageOf(ArrayRef<int64_t> shape, size_t termAxes) const {
  SmallVector<int64_t> stored(shape);
  int64_t &columns = stored[shape.size() - termAxes - 1];
  columns = llvm::divideCeilSigned(columns, getPanel());
  if (getMarks()) {
    stored.pop_back_n(termAxes);
    stored.push_back(getPanelStride(llvm::product_of(shape.take_back(termAxes))));
    return RankedTensorType::get(stored, getElement());
  }
  stored.back() /= getBlock() ? getBlock() : getGroup();
  if (getBlock()) {
    stored.push_back(getBlockWords());
    return RankedTensorType::get(stored, getStoredType());
  }
  stored.push_back(getPanel());
  if (getGroup() > 1)
    stored.push_back(getGroup());
  return RankedTensorType::get(stored, getElement());
}

int64_t EncodingAttr::getPanelStride(int64_t terms) const {
  constexpr int64_t kMarkAlignment = 64;
  if (getBlock())
    return terms / getBlock() * getBlockWords();
  int64_t marks = getMarks() ? terms / getGroup() : 0;
  return terms * getPanel() + llvm::divideCeilSigned(marks, kMarkAlignment) * kMarkAlignment;
}

int64_t EncodingAttr::getFirstGroupWord() const {
  int64_t zeroPointBits = getZeroPoints() ? getZeroPoints().getIntOrFloatBitWidth() : 0;
  return getPanel() + getPanel() * zeroPointBits / 32;
}

Type EncodingAttr::getStoredType() const {
  return getBlock() ? IntegerType::get(getContext(), 32) : getElement();
}

Type EncodingAttr::getDecodedType() const {
  return getBlock() ? Float32Type::get(getContext()) : getElement();
}

Form formOf(Operation *kernel) {
  auto forms = kernel->getRegion(0).getOps<Form>();
  if (llvm::hasSingleElement(forms))
    return *forms.begin();
  kernel->emitError() << "a kernel needs one form, but this has " << llvm::range_size(forms);
  return {};
}

} // namespace eddy::kernel
