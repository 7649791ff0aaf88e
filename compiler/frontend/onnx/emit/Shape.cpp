#include "compiler/frontend/onnx/emit/Shape.h"

#include "compiler/frontend/support/Limits.h"
#include "dialects/ctl/Ops.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/IR/Matchers.h>

namespace eddy::importer {
namespace {

/// Puts constants into `message`, and what `placeholder` gives for the other values.
std::string fillIn(llvm::StringRef message, llvm::ArrayRef<Detail> details,
                   llvm::function_ref<std::string(const Scalar &)> placeholder) {
  std::string text;
  for (const Detail &detail : details.take_front(message.count("{}"))) {
    auto items = llvm::map_to_vector(detail.scalars, [&](const Scalar &scalar) {
      std::optional<int64_t> known = scalar.constant();
      return known ? std::to_string(*known) : placeholder(scalar);
    });
    auto [before, after] = message.split("{}");
    text += before.str() + (detail.isList ? "[" + llvm::join(items, ", ") + "]" : items[0]);
    message = after;
  }
  return text + message.str();
}

/// A message may quote the model, and a check would take `{0}` there for one of its values.
std::string escapeBraces(llvm::StringRef message) {
  std::string text;
  for (auto [position, character] : llvm::enumerate(message))
    text.append(character == '{' && !message.substr(position).starts_with("{}") ? 2 : 1, character);
  return text;
}

/// Whether `whole` came from broadcasting `part` with other sizes, and so is 1 only if `part` is.
bool includes(const Scalar &whole, const Scalar &part) {
  constexpr size_t kMostSizes = 32;
  Shape sizes{whole};
  for (size_t next = 0; next < std::min(sizes.size(), kMostSizes); ++next) {
    if (sizes[next].isSameAs(part))
      return true;
    auto choice = sizes[next].value().getDefiningOp<mlir::arith::SelectOp>();
    auto test = choice ? choice.getCondition().getDefiningOp<mlir::arith::CmpIOp>() : nullptr;
    if (test && test.getPredicate() == mlir::arith::CmpIPredicate::eq &&
        test.getLhs() == choice.getFalseValue() && matchPattern(test.getRhs(), mlir::m_One()))
      for (mlir::Value size : {choice.getTrueValue(), choice.getFalseValue()})
        sizes.emplace_back(size, ElementType::Int64);
  }
  return false;
}

/// For sizes that are equal or 1. A mask that every layer applies must not give each a new size.
Scalar broadcastSize(const Scalar &a, const Scalar &b) {
  if (b.is(1) || includes(a, b))
    return a;
  return b.constant() || includes(b, a) ? b : select(a == 1, b, a);
}

} // namespace

Shape scalarsOf(llvm::ArrayRef<int64_t> numbers) { return {numbers.begin(), numbers.end()}; }

llvm::SmallVector<mlir::Value> valuesOf(Scalars scalars) {
  return llvm::map_to_vector(scalars, [](const Scalar &scalar) { return scalar.value(); });
}

std::optional<llvm::SmallVector<int64_t>> constantsOf(Scalars scalars) {
  llvm::SmallVector<int64_t> numbers;
  for (const Scalar &scalar : scalars) {
    std::optional<int64_t> known = scalar.exists() ? scalar.constant() : std::nullopt;
    if (!known)
      return std::nullopt;
    numbers.push_back(*known);
  }
  return numbers;
}

bool areSame(Scalars lhs, Scalars rhs) { return valuesOf(lhs) == valuesOf(rhs); }

Shape joined(Scalars first, Scalars second, Scalars third) {
  Shape list(first);
  llvm::append_range(list, second);
  llvm::append_range(list, third);
  return list;
}

Shape replaced(Scalars list, int64_t position, const Scalar &value) {
  return joined(list.take_front(position), value, list.drop_front(position + 1));
}

Shape inserted(Scalars list, int64_t position, const Scalar &value) {
  return joined(list.take_front(position), value, list.drop_front(position));
}

Shape erased(Scalars list, int64_t position) {
  return joined(list.take_front(position), list.drop_front(position + 1));
}

Shape picked(Scalars list, llvm::ArrayRef<int64_t> positions) {
  return llvm::map_to_vector<4>(positions, [&](int64_t position) { return list[position]; });
}

Shape withoutAxes(Scalars list, llvm::ArrayRef<int64_t> axes) {
  Shape kept;
  for (auto [axis, item] : llvm::enumerate(list))
    if (!llvm::is_contained(axes, static_cast<int64_t>(axis)))
      kept.push_back(item);
  return kept;
}

Shape withUnitAxes(Scalars shape, llvm::ArrayRef<int64_t> axes) {
  Shape result(shape);
  for (int64_t axis : axes)
    result[axis] = 1;
  return result;
}

Scalar product(Scalars shape) {
  // The constant factor comes last, where a later division can cancel it.
  Scalar fixed = 1;
  Scalar varying = 1;
  for (const Scalar &size : shape)
    (size.constant() ? fixed : varying) = (size.constant() ? fixed : varying) * size;
  return varying * fixed;
}

Scalar linearise(Scalars index, Scalars shape) {
  Scalar position = 0;
  for (auto [at, size] : llvm::zip_equal(index, shape))
    position = position * size + at;
  return position;
}

Scalar countSteps(const Scalar &start, const Scalar &limit, const Scalar &step) {
  // Any distance between two int64 values fits in a uint64.
  Scalar distance = select(step > 0, max(limit, start) - start, start - min(limit, start));
  return divideRoundingUp(distance.to(ElementType::UInt64), abs(step).to(ElementType::UInt64))
      .to(ElementType::Int64);
}

void require(const Scalar &condition, llvm::StringRef message, llvm::ArrayRef<Detail> details) {
  if (condition.isTrue())
    return;
  if (condition.constant())
    throw Fault(fillIn(message, details, [](const Scalar &) { return "?"; }));
  llvm::SmallVector<mlir::Value> values;
  std::string text = fillIn(escapeBraces(message), details, [&](const Scalar &scalar) {
    values.push_back(scalar.to(ElementType::Int64).value());
    return fmt::format("{{{}}}", values.size() - 1);
  });
  Scope &scope = Scope::current();
  scope.append<ctl::CheckOp>(condition.value(), text, values);
  scope.assume(condition.value(), true);
}

void requireValidShape(Scalars shape) {
  Scalar valid = true;
  for (const Scalar &size : shape)
    valid = valid && size >= 0 && size <= kMaxSize;
  // Floating point cannot wrap around. Empty axes are left out, so that no stride overflows.
  if (shape.size() > 1) {
    Scalar count = 1.0;
    for (const Scalar &size : shape)
      count = count * max(size, 1).to(ElementType::Double);
    valid = valid && count <= static_cast<double>(kMaxSize);
  }
  require(valid, "the shape {} is negative or too large", {shape});
}

void requireMergeable(Scalars shape, Scalars merged) {
  if (!llvm::all_of(merged,
                    [](const Scalar &size) { return (size >= 0 && size <= kMaxSize).isTrue(); }))
    requireValidShape(shape);
}

Scalar fromFront(const Scalar &index, const Scalar &size) {
  Scalar wide = index.to(ElementType::Int64);
  return select(wide < 0, wide + size, wide);
}

Scalar checkedIndex(const Scalar &index, const Scalar &size, llvm::StringRef noun) {
  Scalar wide = index.to(ElementType::Int64);
  require(wide >= -size && wide < size, noun.str() + " {} is out of range for size {}",
          {wide, size});
  Scalar position = fromFront(wide, size);
  assumeWithin(position, 0, size.constant().value_or(kMaxSize) - 1);
  return position;
}

int64_t checkedAxis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank)
    fault("axis {} is out of range for rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

Shape checkedAxes(Scalars axes, int64_t rank) {
  require(std::ssize(axes) <= rank, "the axes {} are too many for rank {}", {axes, rank});
  Shape checked;
  for (const Scalar &axis : axes) {
    require(axis >= -rank && axis < rank, "axis {} is out of range for rank {}", {axis, rank});
    Scalar position = fromFront(axis, rank);
    for (const Scalar &earlier : checked)
      require(position != earlier, "the axes {} name one axis twice", {axes});
    checked.push_back(position);
  }
  return checked;
}

Shape spreadOverAxes(Scalars values, Scalars axes, int64_t rank, const Scalar &fallback) {
  if (values.size() != axes.size())
    fault("{} values are given for {} axes", values.size(), axes.size());
  Shape spread(rank, fallback);
  for (auto [position, result] : llvm::enumerate(spread))
    for (auto [axis, value] : llvm::zip_equal(axes, values))
      result = select(axis == position, value, result);
  return spread;
}

Shape broadcastShapes(Scalars lhs, Scalars rhs) {
  size_t rank = std::max(lhs.size(), rhs.size());
  Shape result;
  Scalar compatible = true;
  for (auto [a, b] : llvm::zip_equal(joined(Shape(rank - lhs.size(), 1), lhs),
                                     joined(Shape(rank - rhs.size(), 1), rhs))) {
    compatible = compatible && (a == b || a == 1 || b == 1);
    result.push_back(broadcastSize(a, b));
  }
  require(compatible, "the shapes {} and {} do not broadcast", {lhs, rhs});
  return result;
}

} // namespace eddy::importer
