#include "compiler/frontend/onnx/BranchPath.h"

namespace eddy::importer {
namespace {

/// Whether joining two values would lose a rank, or the length of what may be a shape.
bool conflict(const Datum &lhs, const Datum &rhs) {
  if (lhs.versions.size() != 1 || rhs.versions.size() != 1)
    return false;
  const Tensor &a = lhs.versions[0];
  const Tensor &b = rhs.versions[0];
  auto mayBeShape = [](const Tensor &t) {
    return t.type() == ElementType::Int64 && t.rank() == 1 && isSmall(t.shape(), t.type());
  };
  return a.rank() != b.rank() || (mayBeShape(a) && mayBeShape(b) && !areSame(a.shape(), b.shape()));
}

} // namespace

const Datum *BranchPath::find(const Symbol *symbol) const {
  for (const BranchPath *path = this; path; path = path->outer)
    if (auto found = path->values.find(symbol); found != path->values.end())
      return &found->second;
  return nullptr;
}

void BranchPath::forget(const Symbol *symbol) {
  values.erase(symbol);
  if (fork) {
    whenTrue->forget(symbol);
    whenFalse->forget(symbol);
  }
}

void BranchPath::split(const Scalar &condition, bool staysOpen) {
  fork = std::make_unique<Fork>(condition);
  forkStaysOpen = staysOpen;
  auto open = [&](bool taken) {
    Scope::Entry entry(fork->arm(taken));
    return std::make_unique<BranchPath>(this);
  };
  whenTrue = open(true);
  whenFalse = open(false);
}

void BranchPath::forEachLeaf(llvm::function_ref<void(BranchPath &)> visit) {
  if (fork) {
    whenTrue->forEachLeaf(visit);
    whenFalse->forEachLeaf(visit);
  } else if (!failure) {
    Scope::Entry entry(emitsInto);
    visit(*this);
  }
}

void BranchPath::closeAgreeing() { close(false); }

void BranchPath::closeAll() { close(true); }

void BranchPath::close(bool insist) {
  if (!fork)
    return;
  whenTrue->close(insist);
  whenFalse->close(insist);
  if (whenTrue->fork || whenFalse->fork)
    return;
  if (whenTrue->failure && whenFalse->failure) {
    failure = whenTrue->failure;
  } else if (const auto &fault = whenTrue->failure ? whenTrue->failure : whenFalse->failure) {
    bool failing = whenTrue->failure.has_value();
    fork->abandon(failing, *fault);
    values.insert_range((failing ? whenFalse : whenTrue)->values);
  } else if (insist || (!forkStaysOpen && armsAgree())) {
    mergeArms();
  } else {
    return;
  }
  whenTrue.reset();
  whenFalse.reset();
  fork.reset();
}

bool BranchPath::armsAgree() const {
  return llvm::none_of(whenTrue->values, [&](const auto &entry) {
    return conflict(entry.second, whenFalse->values.at(entry.first));
  });
}

void BranchPath::mergeArms() {
  // Sorted, so that the IR does not depend on addresses.
  auto symbols = llvm::to_vector(whenTrue->values.keys());
  llvm::sort(symbols, [](const Symbol *a, const Symbol *b) { return a->name < b->name; });
  auto dataOf = [&](const BranchPath &arm) {
    return llvm::map_to_vector<2>(symbols, [&](const Symbol *s) { return arm.values.at(s); });
  };
  Data merged = fork->merge(dataOf(*whenTrue), dataOf(*whenFalse));
  for (auto [symbol, datum] : llvm::zip_equal(symbols, merged))
    bind(symbol, datum);
}

} // namespace eddy::importer
