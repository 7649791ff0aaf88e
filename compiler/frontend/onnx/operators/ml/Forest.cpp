#include "compiler/frontend/onnx/operators/ml/Forest.h"

#include "compiler/frontend/onnx/emit/Tables.h"
#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/ml/Models.h"

namespace eddy::importer {
namespace {

using enum Forest::Test;

/// Takes away the branches that nothing leads to, until none is left or only those in cycles are.
void checkAcyclic(const Forest &forest) {
  size_t leaves = forest.leaves.size();
  std::vector<int64_t> parents(leaves + forest.branches.size());
  for (const Forest::Branch &branch : forest.branches) {
    ++parents[branch.whenTrue];
    ++parents[branch.whenFalse];
  }
  auto free = llvm::filter_to_vector(llvm::seq(parents.size()),
                                     [&](size_t place) { return parents[place] == 0; });
  for (size_t done = 0; done < free.size(); ++done) {
    if (free[done] < leaves)
      continue;
    const Forest::Branch &branch = forest.branches[free[done] - leaves];
    for (int64_t child : {branch.whenTrue, branch.whenFalse})
      if (--parents[child] == 0)
        free.push_back(child);
  }
  if (free.size() != parents.size())
    reject("one of its trees has a cycle");
}

bool passes(Forest::Test test, runtime::Outcome outcome) {
  switch (outcome) {
  case runtime::Less:
    return test == AtMost || test == Less || test == NotEqual;
  case runtime::Greater:
    return test == AtLeast || test == Greater || test == NotEqual;
  case runtime::Equal:
    return test == AtMost || test == AtLeast || test == Equal;
  default:
    return test == NotEqual;
  }
}

/// The forest in the form that the runtime walks.
template <typename Real>
class Tables {
public:
  explicit Tables(const Forest &forest) : forest(forest) {
    // One more node ends the votes of the last leaf, if there is no branch to do so.
    nodes.resize(forest.leaves.size() + forest.branches.size() + 1);
    for (auto [place, votes] : llvm::enumerate(forest.leaves))
      setLeaf(static_cast<int32_t>(place), votes);
    for (auto [index, branch] : llvm::enumerate(forest.branches))
      setBranch(forest.leaves.size() + index, branch);
  }

  Tensor evaluate(const Tensor &x) const {
    require(x.size(1) > lastFeature, "the trees read feature {}, but there are only {}",
            {lastFeature, x.size(1)});
    std::vector<int32_t> roots(forest.roots.begin(), forest.roots.end());
    return routine(fmt::format("forest_{}", x.type()),
                   {x.value(), x.size(0).value(), x.size(1).value(),
                    tableOf(nodes, x.type()).value(), Scalar(forest.leaves.size()).value(),
                    tableOf(roots, ElementType::Int32).value(), Scalar(roots.size()).value(),
                    tableOf(targets, ElementType::Int32).value(),
                    tableOf(weights, x.type()).value(), Scalar(forest.targetCount).value(),
                    Scalar(llvm::to_underlying(forest.aggregate)).value()},
                   {x.size(0), forest.targetCount}, x.type())[0];
  }

private:
  void setLeaf(int32_t place, llvm::ArrayRef<Forest::Vote> votes) {
    llvm::fill(nodes[place].next, place);
    for (auto [target, weight] : votes) {
      if (target < 0 || target >= forest.targetCount)
        reject("a leaf votes for target {} of {}", target, forest.targetCount);
      targets.push_back(static_cast<int32_t>(target));
      weights.push_back(static_cast<Real>(weight));
    }
    nodes[place + 1].firstVote = static_cast<int32_t>(targets.size());
  }

  void setBranch(size_t place, const Forest::Branch &branch) {
    if (branch.feature < 0 || branch.feature > INT32_MAX)
      reject("a tree cannot read feature {}", branch.feature);
    lastFeature = std::max(lastFeature, branch.feature);
    if (branch.test != Member)
      return setTest(place, branch, branch.test, branch.threshold);
    std::vector<double> members = branch.members;
    llvm::sort(members);
    setSearch(place, branch, members);
  }

  void setTest(size_t place, const Forest::Branch &branch, Forest::Test test, double threshold) {
    runtime::TreeNode<Real> &node = nodes[place];
    node.threshold = static_cast<Real>(threshold);
    node.feature = static_cast<int32_t>(branch.feature);
    for (auto outcome : {runtime::Unordered, runtime::Less, runtime::Greater, runtime::Equal}) {
      bool isTrue =
          passes(test, outcome) || (outcome == runtime::Unordered && branch.isTrueIfMissing);
      node.next[outcome] = static_cast<int32_t>(isTrue ? branch.whenTrue : branch.whenFalse);
    }
  }

  /// A binary search for the feature among sorted members.
  void setSearch(size_t place, const Forest::Branch &branch, llvm::ArrayRef<double> members) {
    if (members.empty())
      return setTest(place, branch, Member, 0);
    size_t middle = members.size() / 2;
    setTest(place, branch, Equal, members[middle]);
    for (auto [outcome, rest] : {std::pair{runtime::Less, members.take_front(middle)},
                                 std::pair{runtime::Greater, members.drop_front(middle + 1)}}) {
      if (rest.empty())
        continue;
      nodes[place].next[outcome] = static_cast<int32_t>(nodes.size());
      nodes.emplace_back();
      setSearch(nodes.size() - 1, branch, rest);
    }
  }

  const Forest &forest;
  std::vector<runtime::TreeNode<Real>> nodes;
  std::vector<int32_t> targets;
  std::vector<Real> weights;
  /// A leaf reads the first feature, and ignores it.
  int64_t lastFeature = 0;
};

bool floatsDecideAlike(const Forest &forest, ElementType input) {
  auto isExact = [](double value) { return static_cast<float>(value) == value; };
  return computeType(input) == ElementType::Float &&
         llvm::all_of(forest.branches, [&](const Forest::Branch &branch) {
           return isExact(branch.threshold) && llvm::all_of(branch.members, isExact);
         });
}

} // namespace

Tensor evaluate(const Forest &forest, const Node &node) {
  if (forest.targetCount < 1 || forest.targetCount > INT32_MAX)
    reject("it cannot have {} targets", forest.targetCount);
  checkAcyclic(forest);
  Tensor scores = floatsDecideAlike(forest, node.datum(0).element)
                      ? Tables<float>(forest).evaluate(samplesOf(node, ElementType::Float))
                      : Tables<double>(forest).evaluate(samplesOf(node, ElementType::Double));
  if (forest.aggregate == runtime::Aggregate::Sum)
    return scores;
  return map(scores.shape(), scores.type(), [&](Scalars i) {
    return forest.aggregate == runtime::Aggregate::Average ? scores(i) / forest.roots.size()
                                                           : select(isNaN(scores(i)), 0, scores(i));
  });
}

} // namespace eddy::importer
