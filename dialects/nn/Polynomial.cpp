#include "dialects/nn/Polynomial.h"

#include "dialects/nn/Build.h"

#include <mlir/Dialect/Utils/StaticValueUtils.h>

#include <cmath>

using namespace mlir;

namespace eddy::nn {
namespace {

/// How many ops one value is expanded through: shared operands could make that exponential.
constexpr int kExpansionBudget = 64;

} // namespace

Polynomial::Polynomial(int64_t constant) { add({static_cast<uint64_t>(constant), {}}); }

Polynomial Polynomial::of(Value value, Region *scope) {
  int budget = kExpansionBudget;
  return of(value, scope, budget);
}

Polynomial Polynomial::of(Value value, Region *scope, int &budget) {
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return *constant;
  if (auto dim = value.getDefiningOp<DimOp>())
    return sizeOf(dim.getSource(), static_cast<int64_t>(dim.getAxis()));
  Operation *op = value.getDefiningOp();
  bool isSum = isa_and_present<arith::AddIOp, arith::SubIOp>(op) && scope &&
               scope->isAncestor(op->getParentRegion());
  if (!(isSum || isa_and_present<arith::MulIOp>(op)) || --budget < 0)
    return Polynomial(Factor{value, std::nullopt});
  Polynomial lhs = of(op->getOperand(0), scope, budget);
  Polynomial rhs = of(op->getOperand(1), scope, budget);
  if (!isSum)
    return lhs * rhs;
  return isa<arith::AddIOp>(op) ? lhs + rhs : lhs - rhs;
}

Polynomial Polynomial::of(AffineExpr expr, ArrayRef<Polynomial> dims,
                          ArrayRef<Polynomial> symbols) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue();
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return dims[dim.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return symbols[symbol.getPosition()];
  auto binary = cast<AffineBinaryOpExpr>(expr);
  Polynomial lhs = of(binary.getLHS(), dims, symbols);
  Polynomial rhs = of(binary.getRHS(), dims, symbols);
  return expr.getKind() == AffineExprKind::Add ? lhs + rhs : lhs * rhs;
}

Polynomial Polynomial::sizeOf(Value tensor, int64_t axis) {
  if (OpFoldResult size = knownSize(tensor, axis)) {
    std::optional<int64_t> constant = getConstantIntValue(size);
    return constant ? *constant : of(cast<Value>(size));
  }
  // The scatter's own kernel needs the size, before there is a result to ask.
  while (auto scatter = tensor.getDefiningOp<ScatterOp>())
    tensor = scatter.getDestination();
  return Polynomial(Factor{tensor, axis});
}

void Polynomial::add(const Term &term) {
  auto *like = llvm::find_if(terms, [&](const Term &other) {
    return std::is_permutation(term.factors.begin(), term.factors.end(), other.factors.begin(),
                               other.factors.end());
  });
  if (like == terms.end()) {
    if (term.scale != 0)
      terms.push_back(term);
    return;
  }
  like->scale += term.scale;
  if (like->scale == 0)
    terms.erase(like);
}

Polynomial operator+(Polynomial lhs, const Polynomial &rhs) {
  for (const Polynomial::Term &term : rhs.terms)
    lhs.add(term);
  return lhs;
}

Polynomial operator*(const Polynomial &lhs, const Polynomial &rhs) {
  Polynomial product;
  for (const Polynomial::Term &left : lhs.terms)
    for (Polynomial::Term term : rhs.terms) {
      term.scale *= left.scale;
      llvm::append_range(term.factors, left.factors);
      product.add(term);
    }
  return product;
}

std::optional<int64_t> Polynomial::asConstant() const {
  if (terms.empty())
    return 0;
  if (terms.size() == 1 && terms[0].factors.empty())
    return terms[0].scale;
  return std::nullopt;
}

Polynomial Polynomial::takeCoefficient(Value value) {
  Polynomial coefficient;
  Polynomial rest;
  for (Term &term : terms) {
    auto *factor = llvm::find(term.factors, Factor{value, std::nullopt});
    bool found = factor != term.factors.end();
    if (found)
      term.factors.erase(factor);
    (found ? coefficient : rest).add(term);
  }
  *this = rest;
  return coefficient;
}

bool Polynomial::dependsOn(Region &region) const {
  return llvm::any_of(terms, [&](const Term &term) {
    return llvm::any_of(term.factors, [&](Factor factor) {
      return region.isAncestor(factor.value.getParentRegion());
    });
  });
}

double Polynomial::estimate(double typical) const {
  double sum = 0;
  for (const Term &term : terms)
    sum += static_cast<double>(static_cast<int64_t>(term.scale)) *
           std::pow(typical, term.factors.size());
  return std::abs(sum);
}

Value Polynomial::Factor::build(OpBuilder &builder, Location loc) const {
  return axis ? createDim(builder, loc, value, *axis) : value;
}

Value Polynomial::build(OpBuilder &builder, Location loc,
                        function_ref<Value(Factor)> lookup) const {
  Value sum;
  for (const Term &term : terms) {
    Value product;
    auto multiply = [&](Value value) {
      product = product ? builder.createOrFold<arith::MulIOp>(loc, product, value) : value;
    };
    for (const Factor &factor : term.factors)
      multiply(lookup ? lookup(factor) : factor.build(builder, loc));
    if (term.scale != 1 || !product)
      multiply(createIndex(builder, loc, static_cast<int64_t>(term.scale)));
    sum = sum ? builder.createOrFold<arith::AddIOp>(loc, sum, product) : product;
  }
  return sum ? sum : createIndex(builder, loc, 0);
}

Polynomials polynomialsOf(ValueRange values, Region *scope) {
  return llvm::map_to_vector<4>(values, [&](Value value) { return Polynomial::of(value, scope); });
}

Polynomials sizesOf(Value tensor) {
  return llvm::map_to_vector<4>(llvm::seq(cast<RankedTensorType>(tensor.getType()).getRank()),
                                [&](int64_t axis) { return Polynomial::sizeOf(tensor, axis); });
}

Polynomial productOf(ArrayRef<Polynomial> factors) {
  return llvm::accumulate(factors, Polynomial(1), std::multiplies<>());
}

Polynomials rowMajorStrides(ArrayRef<Polynomial> sizes) {
  return llvm::map_to_vector<4>(llvm::seq(sizes.size()),
                                [&](size_t axis) { return productOf(sizes.drop_front(axis + 1)); });
}

Polynomial positionIn(Value tensor, ArrayRef<Polynomial> indices) {
  Polynomial position;
  for (auto [index, size] : llvm::zip_equal(indices, sizesOf(tensor)))
    position = position * size + index;
  return position;
}

std::optional<SmallVector<int64_t>> StridedAccess::asConstants() const {
  SmallVector<int64_t> constants;
  Polynomials parts = strides;
  parts.push_back(offset);
  for (const Polynomial &part : parts) {
    std::optional<int64_t> constant = part.asConstant();
    if (!constant)
      return std::nullopt;
    constants.push_back(*constant);
  }
  return constants;
}

bool StridedAccess::isDense(ArrayRef<Polynomial> sizes) const {
  for (auto [size, stride, dense] : llvm::zip_equal(sizes, strides, rowMajorStrides(sizes)))
    if (size != 1 && stride != dense)
      return false;
  return true;
}

} // namespace eddy::nn
