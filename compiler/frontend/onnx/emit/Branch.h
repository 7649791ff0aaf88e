// Emits branches, whose arms may give values of different shapes.
#pragma once

#include "compiler/frontend/onnx/emit/Datum.h"

namespace eddy::importer {

/// A two-way branch under construction. Each arm knows the value of the condition.
class Fork {
public:
  /// Branches from the current scope.
  explicit Fork(const Scalar &condition);

  Scope &arm(bool taken) { return taken ? whenTrue : whenFalse; }

  /// Ends the branch. Returns, for each pair of results, the one from the arm that ran.
  Data merge(llvm::ArrayRef<Datum> fromTrue, llvm::ArrayRef<Datum> fromFalse);

  /// Ends a branch of which one arm is sure to fail: the condition is checked instead, and the
  /// other arm, whose values stay valid, follows in line.
  void abandon(bool taken, const Fault &fault);

private:
  Scalar condition;
  mlir::NameLoc origin = Origin::current();
  Scope &outer = Scope::current();
  Scope whenTrue{outer, Scope::Kind::Control};
  Scope whenFalse{outer, Scope::Kind::Control};
};

/// The value of whichever side `condition` chooses. The sides may differ in shape and rank, and one
/// may throw `Fault`.
Datum branch(const Scalar &condition, llvm::function_ref<Datum()> whenTrue,
             llvm::function_ref<Datum()> whenFalse);

/// The same for several values.
Data branchAll(const Scalar &condition, llvm::function_ref<Data()> whenTrue,
               llvm::function_ref<Data()> whenFalse);

/// The value of `body(i)` for the `i` at which `choices[i]` equals `selector`; there must be one.
Datum choose(const Scalar &selector, llvm::ArrayRef<int64_t> choices,
             llvm::function_ref<Datum(size_t)> body);

/// Applies `body` to the real version of a tensor whose rank may depend on data.
Datum forRealVersion(const Datum &tensor, llvm::function_ref<Datum(const Tensor &)> body);

/// The only element of a tensor whose rank may depend on data. Checks that there is exactly one.
Scalar itemOf(const Datum &tensor);

} // namespace eddy::importer
