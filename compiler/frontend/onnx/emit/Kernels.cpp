#include "compiler/frontend/onnx/emit/Kernels.h"

#include "compiler/frontend/onnx/emit/Branch.h"
#include "compiler/frontend/onnx/emit/Views.h"
#include "compiler/frontend/support/Limits.h"
#include "dialects/nn/Ops.h"

#include <mlir/Dialect/SCF/IR/SCF.h>

using namespace mlir;

namespace eddy::importer {
namespace {

/// Fills a kernel's scope from a body that takes one index per extent, and may give no value.
void buildBody(Scope &scope, Scalars extents, function_ref<Scalar(Scalars)> body) {
  Scope::Entry entry(scope);
  Index index;
  for (const Scalar &extent : extents) {
    index.emplace_back(scope.addArgument(extent.value().getType()), ElementType::Int64);
    assumeWithin(index.back(), 0, std::max<int64_t>(extent.constant().value_or(kMaxSize) - 1, 0));
  }
  Scalar element = body(index);
  scope.append<nn::YieldOp>(element.exists() ? element.value() : Value());
}

nn::Combiner combinerOf(Combine combine, ElementType type) {
  bool isBool = type == ElementType::Bool;
  bool isUnsigned = !isFloat(type) && !isSignedInteger(type);
  using enum nn::Combiner;
  switch (combine) {
  case Combine::Add:
    return Add;
  case Combine::Mul:
    return Mul;
  case Combine::Max:
    return isBool ? Or : isUnsigned ? MaxUnsigned : Max;
  case Combine::Min:
    return isBool ? And : isUnsigned ? MinUnsigned : Min;
  }
  llvm_unreachable("unknown way to combine");
}

Scalar identityOf(Combine combine, ElementType type) {
  if (combine == Combine::Max || combine == Combine::Min)
    return combine == Combine::Max ? Scalar::lowest(type) : Scalar::highest(type);
  return Scalar(combine == Combine::Mul ? 1 : 0).to(type);
}

/// A reduction over constant extents, as a map whose body has every term.
Tensor writeOut(Combine combine, Scalars shape, Scalars extents, ElementType type,
                function_ref<Scalar(Scalars, Scalars)> body) {
  auto join = [&](const Scalar &result, const Scalar &term) {
    return combine == Combine::Add   ? result + term
           : combine == Combine::Mul ? result * term
           : combine == Combine::Max ? max(result, term)
                                     : min(result, term);
  };
  return map(shape, type, [&](Scalars index) {
    auto terms = llvm::map_to_vector(allIndices(extents), [&](Scalars inner) {
      return body(index, inner).to(computeType(type));
    });
    return terms.empty() ? identityOf(combine, computeType(type))
                         : llvm::accumulate(llvm::drop_begin(terms), terms[0], join);
  });
}

/// Fills one side of an `scf.if`.
Scalar buildSide(Scope &scope, function_ref<Scalar()> body) {
  Scope::Entry entry(scope);
  Scalar result = body();
  scope.append<scf::YieldOp>(valuesOf(result.exists() ? Scalars(result) : Scalars()));
  return result;
}

Scalar branchInKernel(const Scalar &condition, function_ref<Scalar()> whenTrue,
                      function_ref<Scalar()> whenFalse) {
  Scope &outer = Scope::current();
  Scope thenScope(outer, Scope::Kind::Kernel);
  Scope elseScope(outer, Scope::Kind::Kernel);
  Scalar result = buildSide(thenScope, whenTrue);
  buildSide(elseScope,
            [&] { return result.exists() ? whenFalse().to(result.type()) : whenFalse(); });
  SmallVector<Type> types;
  if (result.exists())
    types.push_back(result.rawValue().getType());
  auto op = outer.append<scf::IfOp>(types, condition.value(), false, false);
  thenScope.moveInto(op.getThenRegion());
  elseScope.moveInto(op.getElseRegion());
  return result.exists() ? Scalar(op.getResult(0), result.type()) : Scalar();
}

} // namespace

Tensor map(Scalars shape, ElementType type, function_ref<Scalar(Scalars)> body) {
  if (isSmall(shape, type))
    return Tensor::fromScalars(llvm::map_to_vector(allIndices(shape), body), shape, type);
  ResultType result(shape, type);
  Scope scope(Scope::current(), Scope::Kind::Kernel);
  buildBody(scope, shape, [&](Scalars index) {
    Scalar element = body(index);
    element = element.to(storageFor(element, type));
    result.type = result.type.clone(element.rawValue().getType());
    return element;
  });
  auto op = Scope::current().append<nn::MapOp>(result.type, result.dynamicSizes);
  scope.moveInto(op.getBody());
  return {op, type};
}

Tensor elementwise(ArrayRef<Tensor> operands, ElementType type,
                   function_ref<Scalar(Scalars)> body) {
  Shape shape;
  for (const Tensor &operand : operands)
    shape = broadcastShapes(shape, operand.shape());
  auto stretched = llvm::map_to_vector<3>(operands, [&](const Tensor &operand) {
    return operand.count().is(1) ? operand : stretch(operand, shape);
  });
  return map(shape, type, [&](Scalars index) {
    return body(llvm::map_to_vector(stretched, [&](const Tensor &operand) {
      return operand(index.take_back(operand.rank()));
    }));
  });
}

Tensor filledWith(Scalars shape, const Scalar &value) {
  return map(shape, value.type(), [&](Scalars) { return value; });
}

Tensor cast(const Tensor &tensor, ElementType type) {
  if (tensor.type() == type)
    return tensor;
  if (tensor.storage() == ElementType::Float && (type == ElementType::Float || isHalf(type)))
    return reshape(Tensor(tensor.value(), type), tensor.shape());
  return map(tensor.shape(), type, [&](Scalars index) { return tensor.stored(index); });
}

Tensor rounded(const Tensor &tensor) {
  if (!tensor.isUnrounded())
    return tensor;
  return map(tensor.shape(), tensor.type(),
             [&](Scalars index) { return tensor(index).to(tensor.type()); });
}

Tensor reduce(Combine combine, Scalars shape, Scalars extents, ElementType type,
              function_ref<Scalar(Scalars, Scalars)> body) {
  ElementType wide = computeType(type);
  Shape space = joined(shape, extents);
  bool isTiny = isSmall(shape, type) && isSmall(space, ElementType::Int64);
  if (isTiny || isSmall(extents, ElementType::Float))
    return writeOut(combine, shape, extents, type, body);

  ResultType result(shape, wide);
  Scope scope(Scope::current(), Scope::Kind::Kernel);
  buildBody(scope, space, [&](Scalars index) {
    return body(index.take_front(shape.size()), index.drop_front(shape.size())).to(wide);
  });
  auto op = Scope::current().append<nn::ReduceOp>(result.type, combinerOf(combine, wide),
                                                  result.dynamicSizes, valuesOf(extents));
  scope.moveInto(op.getBody());
  return cast(Tensor(op, wide), type);
}

Tensor sumOfFew(Scalars shape, Scalars extents, ElementType type,
                function_ref<Scalar(Scalars, Scalars)> body) {
  constexpr int64_t kMostWrittenOut = 8;
  bool isFew =
      isSmall(extents, ElementType::Int64) && (product(extents) <= kMostWrittenOut).isTrue();
  return (isFew ? writeOut : reduce)(Combine::Add, shape, extents, type, body);
}

Tensor reduceAxes(Combine combine, Scalars shape, ArrayRef<int64_t> axes, ElementType type,
                  function_ref<Scalar(Scalars)> body) {
  return reduce(combine, withoutAxes(shape, axes), picked(shape, axes), type,
                [&](Scalars outer, Scalars inner) {
                  Index index(outer);
                  for (auto [axis, at] : llvm::zip_equal(axes, inner))
                    index = inserted(index, axis, at);
                  return body(index);
                });
}

Scalar reduceAll(Combine combine, Scalars shape, ElementType type,
                 function_ref<Scalar(Scalars)> body) {
  return reduce(combine, {}, shape, type, [&](Scalars, Scalars index) { return body(index); })
      .item();
}

Tensor locateExtreme(const Tensor &x, int64_t axis, Combine extreme, bool wantsLast) {
  constexpr ElementType kIndex = ElementType::Int64;
  Shape shape = erased(x.shape(), axis);
  Scalar length = x.size(axis);
  ElementType type = x.type() == ElementType::Bool ? ElementType::Int8 : computeType(x.type());
  // The last occurrence is the first from the back.
  auto inOrder = [&](const Scalar &step) { return wantsLast ? length - 1 - step : step; };
  auto termAt = [&](Scalars index, const Scalar &step) {
    return x(inserted(index, axis, inOrder(step))).to(type);
  };
  if (isSmall(shape, kIndex) && isSmall(x.shape(), kIndex))
    return map(shape, kIndex, [&](Scalars index) {
      Scalar best = identityOf(extreme, type), found = 0;
      for (Scalars step : allIndices(length)) {
        Scalar term = termAt(index, step[0]);
        Scalar wins = !isNaN(best) && !(extreme == Combine::Max ? term <= best : term >= best);
        best = select(wins, term, best);
        found = select(wins, step[0], found);
      }
      return inOrder(found);
    });

  ResultType result(shape, kIndex);
  Scope scope(Scope::current(), Scope::Kind::Kernel);
  buildBody(scope, joined(shape, length), [&](Scalars index) {
    Scalar term = termAt(index.drop_back(), index.back());
    // With its top bit flipped, an unsigned integer has its place among the signed ones.
    return isFloat(type) || isSignedInteger(type) ? term : term + (Scalar::highest(type) / 2 + 1);
  });
  auto combiner = extreme == Combine::Max ? nn::Combiner::ArgMax : nn::Combiner::ArgMin;
  auto op = Scope::current().append<nn::ReduceOp>(result.type, combiner, result.dynamicSizes,
                                                  valuesOf(length));
  scope.moveInto(op.getBody());
  Tensor steps(op, kIndex);
  return wantsLast ? map(shape, kIndex, [&](Scalars index) { return inOrder(steps(index)); })
                   : steps;
}

Scalar Destination::load(Scalars index) const {
  Value element =
      Scope::current().append<nn::LoadOp>(toMlir(storage, Scope::context()), valuesOf(index));
  return Scalar(element, storage).to(computeType(storage));
}

void Destination::store(Scalars index, const Scalar &value) const {
  rounds |= storageFor(value, storage) != storage;
  Scope::current().append<nn::StoreOp>(value.to(storage).value(), valuesOf(index));
}

Tensor scatter(const Tensor &initial, Scalars extents, int64_t independent,
               function_ref<void(Scalars, const Destination &)> body) {
  if (product(extents).is(0))
    return initial;
  Scope scope(Scope::current(), Scope::Kind::Kernel);
  Destination destination(initial.storage());
  buildBody(scope, extents, [&](Scalars index) {
    body(index, destination);
    return Scalar();
  });
  if (destination.hasRounded())
    return cast(scatter(cast(initial, ElementType::Float), extents, independent, body),
                initial.type());
  auto op = Scope::current().append<nn::ScatterOp>(initial.value(), valuesOf(extents), independent);
  scope.moveInto(op.getBody());
  return reshape(Tensor(op, initial.type()), initial.shape());
}

Tensor uninitialised(Scalars shape, ElementType type) {
  ResultType result(shape, type);
  return {Scope::current().append<nn::EmptyOp>(result.type, result.dynamicSizes), type};
}

Scalar ifElse(const Scalar &condition, function_ref<Scalar()> whenTrue,
              function_ref<Scalar()> whenFalse) {
  if (condition.constant())
    return condition.isTrue() ? whenTrue() : whenFalse();
  if (Scope::current().isKernel())
    return branchInKernel(condition, whenTrue, whenFalse);
  ElementType type = ElementType::Int64;
  Datum chosen = branch(
      condition,
      [&] {
        Scalar result = whenTrue();
        type = result.type();
        return Tensor::fromScalar(result);
      },
      [&] { return Tensor::fromScalar(whenFalse().to(type)); });
  return chosen.versions[0].stored({});
}

void onlyIf(const Scalar &condition, function_ref<void()> action) {
  ifElse(
      condition,
      [&] {
        action();
        return Scalar();
      },
      [] { return Scalar(); });
}

SmallVector<Tensor, 2> routine(const std::string &name, ValueRange arguments, Scalars shape,
                               ArrayRef<ElementType> types) {
  SmallVector<Type> resultTypes;
  SmallVector<Value> sizes;
  for (ElementType type : types) {
    ResultType result(shape, type);
    resultTypes.push_back(result.type);
    llvm::append_range(sizes, result.dynamicSizes);
  }
  auto op = Scope::current().append<nn::RoutineOp>(resultTypes, name, arguments, sizes);
  SmallVector<Tensor, 2> results;
  for (auto [value, type] : llvm::zip_equal(op.getResults(), types))
    results.emplace_back(value, type);
  return results;
}

} // namespace eddy::importer
