// The values of a graph's names, where they depend on branches that are still open.
#pragma once

#include "compiler/frontend/onnx/emit/Branch.h"
#include "compiler/frontend/onnx/model/Graph.h"

namespace eddy::importer {

/// A path through the branches that are still open, and the values that names have along it.
///
/// Every tensor in the IR has a fixed rank, but an If may give a different one in each arm. So a
/// branch stays open, and the nodes after it are imported in each of its arms, until the arms agree
/// again on the values that are still needed.
class BranchPath {
public:
  /// A path that emits into the current scope, and sees the values of `outer`.
  explicit BranchPath(const BranchPath *outer) : outer(outer), emitsInto(Scope::current()) {}

  const Datum *find(const Symbol *symbol) const;
  void bind(const Symbol *symbol, const Datum &datum) { values.insert_or_assign(symbol, datum); }
  /// Drops a value here and in every open arm.
  void forget(const Symbol *symbol);

  /// Opens a branch on `condition`. One that stays open does not close because its arms agree.
  void split(const Scalar &condition, bool staysOpen);
  /// Visits the innermost open arms that have not failed, or this path if nothing is open. The
  /// visitor may split the path it is given.
  void forEachLeaf(llvm::function_ref<void(BranchPath &)> visit);

  /// Closes the branches whose arms agree, or in which an arm has failed.
  void closeAgreeing();
  /// Closes every branch. A tensor keeps a version for each rank that the arms gave it.
  void closeAll();

  /// Set if this path is sure to fail.
  std::optional<Fault> failure;

private:
  void close(bool insist);
  bool armsAgree() const;
  void mergeArms();

  const BranchPath *outer;
  Scope &emitsInto;
  llvm::DenseMap<const Symbol *, Datum> values;
  std::unique_ptr<Fork> fork;
  bool forkStaysOpen = false;
  std::unique_ptr<BranchPath> whenTrue, whenFalse;
};

} // namespace eddy::importer
