// Sizes, strides and indices as polynomials.
#pragma once

#include <mlir/IR/AffineExpr.h>
#include <mlir/IR/Builders.h>

#include <optional>

namespace eddy::nn {

/// A sum of products of `i64` values, with wrapping arithmetic. Sizes, strides and indices are
/// compared in this form, which needs no ops to be created.
class Polynomial {
public:
  /// An integer value, or with an axis the size of a tensor.
  struct Factor {
    mlir::Value value;
    std::optional<int64_t> axis;
    bool operator==(const Factor &other) const = default;
    mlir::Value build(mlir::OpBuilder &builder, mlir::Location loc) const;
  };

  Polynomial(int64_t constant = 0);

  /// Looks through constants and products, and through sums computed within `scope`.
  static Polynomial of(mlir::Value value, mlir::Region *scope = nullptr);
  static Polynomial of(mlir::AffineExpr expr, llvm::ArrayRef<Polynomial> dims,
                       llvm::ArrayRef<Polynomial> symbols);
  static Polynomial sizeOf(mlir::Value tensor, int64_t axis);

  friend Polynomial operator+(Polynomial lhs, const Polynomial &rhs);
  friend Polynomial operator*(const Polynomial &lhs, const Polynomial &rhs);
  friend Polynomial operator-(const Polynomial &lhs, const Polynomial &rhs) {
    return lhs + rhs * -1;
  }
  bool operator==(const Polynomial &other) const { return (*this - other).terms.empty(); }

  std::optional<int64_t> asConstant() const;
  /// Removes the terms that have `value` as a factor, and returns them divided by it.
  Polynomial takeCoefficient(mlir::Value value);
  /// Whether a factor is defined inside `region`.
  bool dependsOn(mlir::Region &region) const;
  /// The magnitude, were every unknown `typical`.
  double estimate(double typical) const;

  /// Computes the polynomial, passing each factor through `lookup` if there is one.
  mlir::Value build(mlir::OpBuilder &builder, mlir::Location loc,
                    llvm::function_ref<mlir::Value(Factor)> lookup = {}) const;

private:
  struct Term {
    uint64_t scale;
    llvm::SmallVector<Factor, 2> factors;
  };

  explicit Polynomial(Factor factor) : terms({Term{1, {factor}}}) {}
  static Polynomial of(mlir::Value value, mlir::Region *scope, int &budget);
  void add(const Term &term);

  llvm::SmallVector<Term, 2> terms;
};

using Polynomials = llvm::SmallVector<Polynomial, 4>;

Polynomials polynomialsOf(mlir::ValueRange values, mlir::Region *scope = nullptr);
Polynomials sizesOf(mlir::Value tensor);
Polynomial productOf(llvm::ArrayRef<Polynomial> factors);
Polynomials rowMajorStrides(llvm::ArrayRef<Polynomial> sizes);
/// The row-major position of an element of `tensor`.
Polynomial positionIn(mlir::Value tensor, llvm::ArrayRef<Polynomial> indices);

/// Positions in a dense tensor that are linear in some indices.
struct StridedAccess {
  Polynomial offset;
  Polynomials strides;

  /// The strides and then the offset, if all are known.
  std::optional<llvm::SmallVector<int64_t>> asConstants() const;
  /// Whether indices within `sizes` visit consecutive positions.
  bool isDense(llvm::ArrayRef<Polynomial> sizes) const;
};

} // namespace eddy::nn
