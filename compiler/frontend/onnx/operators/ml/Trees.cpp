// The two ways in which ai.onnx.ml lists decision trees.

#include "compiler/frontend/onnx/emit/Tables.h"
#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/Lists.h"
#include "compiler/frontend/onnx/operators/ml/Forest.h"
#include "compiler/frontend/onnx/operators/ml/Models.h"

#include <cmath>
#include <set>

namespace eddy::importer {
namespace {

using Integers = llvm::SmallVector<int64_t>;

Integers integerColumn(const Node &node, const std::string &name, size_t length) {
  Integers values = node.integers(name);
  checkLength(name, values.size(), length);
  return values;
}

std::vector<double> realColumn(const Node &node, const std::string &name, size_t length) {
  std::vector<double> values = realsIn(requiredList(node, {name, name + "_as_tensor"}));
  checkLength(name, values.size(), length);
  return values;
}

template <typename Enum>
Enum numbered(int64_t number, Enum last, llvm::StringRef name) {
  if (number < 0 || number > llvm::to_underlying(last))
    reject("'{}' cannot be {}", name.str(), number);
  return static_cast<Enum>(number);
}

/// What both ways list for each node. The children are still the numbers that the attributes give.
std::vector<Forest::Branch> readNodes(const Node &node, const std::string &thresholds) {
  Integers features = node.integers("nodes_featureids");
  size_t count = features.size();
  std::vector<Forest::Branch> nodes;
  for (auto [feature, threshold, missing, whenTrue, whenFalse] :
       llvm::zip_equal(features, realColumn(node, thresholds, count),
                       node.integers("nodes_missing_value_tracks_true", count, 0),
                       integerColumn(node, "nodes_truenodeids", count),
                       integerColumn(node, "nodes_falsenodeids", count)))
    nodes.push_back({{}, feature, threshold, {}, missing != 0, whenTrue, whenFalse});
  return nodes;
}

/// The sets come in the order of their branches, each followed by a NaN.
void readMembers(const Node &node, Forest &forest) {
  std::optional<Tensor> list = optionalList(node, {"membership_values"});
  std::vector<double> values = list ? realsIn(*list) : std::vector<double>();
  auto next = values.begin();
  for (Forest::Branch &branch : forest.branches) {
    if (branch.test != Forest::Test::Member)
      continue;
    auto end = std::find_if(next, values.end(), [](double value) { return std::isnan(value); });
    if (next == values.end())
      reject("'membership_values' has too few sets");
    branch.threshold = 0;
    branch.members.assign(next, end);
    next = end == values.end() ? end : end + 1;
  }
}

/// TreeEnsemble lists leaves and branches apart, and refers to them by position.
Forest readByPosition(const Node &node) {
  Forest forest{.branches = readNodes(node, "nodes_splits")};
  Integers targets = node.integers("leaf_targetids");
  for (auto [target, weight] : llvm::zip(targets, realColumn(node, "leaf_weights", targets.size())))
    forest.leaves.push_back({{target, weight}});
  size_t count = forest.branches.size();
  auto placeOf = [&](int64_t position, bool isLeaf) {
    if (static_cast<size_t>(position) >= (isLeaf ? targets.size() : count))
      reject("it has no {} {}", isLeaf ? "leaf" : "node", position);
    return isLeaf ? position : std::ssize(targets) + position;
  };
  std::vector<int64_t> modes = integersIn(requiredList(node, {"nodes_modes"}));
  checkLength("nodes_modes", modes.size(), count);
  for (auto [branch, mode, trueIsLeaf, falseIsLeaf] :
       llvm::zip_equal(forest.branches, modes, integerColumn(node, "nodes_trueleafs", count),
                       integerColumn(node, "nodes_falseleafs", count))) {
    branch.test = numbered(mode, Forest::Test::Member, "nodes_modes");
    branch.whenTrue = placeOf(branch.whenTrue, trueIsLeaf != 0);
    branch.whenFalse = placeOf(branch.whenFalse, falseIsLeaf != 0);
  }
  readMembers(node, forest);
  for (int64_t root : node.integers("tree_roots"))
    forest.roots.push_back(placeOf(root, false));
  return forest;
}

Forest::Test testNamed(const std::string &mode) {
  static constexpr std::array kNames{"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                     "BRANCH_GT",  "BRANCH_EQ", "BRANCH_NEQ"};
  const auto *found = llvm::find(kNames, mode);
  if (found == kNames.end())
    reject("a node cannot have the mode '{}'", mode);
  return static_cast<Forest::Test>(found - kNames.begin());
}

/// The older operators list all nodes together, and refer to them by the ids of a tree and a node.
class IdReader {
public:
  /// `prefix` starts the names of the attributes that list the votes.
  IdReader(const Node &node, const std::string &prefix) : node(node) {
    readTrees();
    readVotes(prefix);
  }

  Forest forest;

private:
  void readTrees() {
    std::vector<Forest::Branch> nodes = readNodes(node, "nodes_values");
    const auto &modes = node.attribute("nodes_modes").strings();
    checkLength("nodes_modes", modes.size(), nodes.size());
    Integers trees = integerColumn(node, "nodes_treeids", nodes.size());
    Integers ids = integerColumn(node, "nodes_nodeids", nodes.size());
    forest.leaves.resize(llvm::count(modes, "LEAF"));
    int64_t nextLeaf = 0;
    int64_t nextBranch = std::ssize(forest.leaves);
    // A tree starts with its root.
    std::set<int64_t> started;
    for (auto [tree, id, mode] : llvm::zip_equal(trees, ids, modes)) {
      int64_t place = mode == "LEAF" ? nextLeaf++ : nextBranch++;
      if (!places.try_emplace({tree, id}, place).second)
        reject("tree {} has two nodes with the id {}", tree, id);
      if (started.insert(tree).second)
        forest.roots.push_back(place);
    }
    for (auto [tree, branch, mode] : llvm::zip_equal(trees, nodes, modes)) {
      if (mode == "LEAF")
        continue;
      branch.test = testNamed(mode);
      branch.whenTrue = placeOf(tree, branch.whenTrue);
      branch.whenFalse = placeOf(tree, branch.whenFalse);
      forest.branches.push_back(branch);
    }
  }

  void readVotes(const std::string &prefix) {
    Integers targets = node.integers(prefix + "_ids");
    for (auto [target, tree, id, weight] :
         llvm::zip_equal(targets, integerColumn(node, prefix + "_treeids", targets.size()),
                         integerColumn(node, prefix + "_nodeids", targets.size()),
                         realColumn(node, prefix + "_weights", targets.size())))
      // Some exporters also give weights to branches, where no walk ends.
      if (int64_t place = placeOf(tree, id); place < std::ssize(forest.leaves))
        forest.leaves[place].push_back({target, weight});
  }

  int64_t placeOf(int64_t tree, int64_t id) const {
    auto found = places.find({tree, id});
    if (found == places.end())
      reject("tree {} has no node {}", tree, id);
    return found->second;
  }

  const Node &node;
  std::map<std::pair<int64_t, int64_t>, int64_t> places;
};

Tensor expandTreeEnsemble(Node &node) {
  Forest forest = readByPosition(node);
  forest.targetCount = node.integer("n_targets");
  forest.aggregate =
      numbered(node.integer("aggregate_function"), runtime::Aggregate::Max, "aggregate_function");
  auto transform =
      numbered(node.integer("post_transform"), PostTransform::Probit, "post_transform");
  return cast(transformed(evaluate(forest, node), transform), node.datum(0).element);
}

Tensor scoresWithBase(const Forest &forest, const Node &node) {
  Tensor scores = evaluate(forest, node);
  std::optional<Tensor> base = optionalList(node, {"base_values", "base_values_as_tensor"});
  if (!base)
    return scores;
  base = broadcastTo(*base, scores.shape());
  return map(scores.shape(), scores.type(),
             [&](Scalars i) { return scores(i) + (*base)(i).to(scores.type()); });
}

Tensor expandTreeEnsembleRegressor(Node &node) {
  Forest forest = IdReader(node, "target").forest;
  forest.targetCount = node.integer("n_targets");
  forest.aggregate =
      chosen<runtime::Aggregate>(node, "aggregate_function", {"AVERAGE", "SUM", "MIN", "MAX"});
  return cast(transformed(scoresWithBase(forest, node), postTransformOf(node)), ElementType::Float);
}

/// For two classes, exporters give votes under one id only, and mean them for the second class.
/// They are its probability if none is negative and nothing is left to turn them into one.
Data expandTreeEnsembleClassifier(Node &node) {
  Forest forest = IdReader(node, "class").forest;
  forest.targetCount = lengthOfList(classLabels(node));
  Tensor scores = scoresWithBase(forest, node);
  Integers ids = node.integers("class_ids");
  if (forest.targetCount != 2 || ids.empty() || !llvm::all_equal(ids))
    return classify(node, scores);
  if (ids[0] != 0 && ids[0] != 1)
    reject("a node votes for class {} of 2", ids[0]);
  bool areProbabilities =
      llvm::is_contained({PostTransform::None, PostTransform::Probit}, postTransformOf(node)) &&
      *llvm::min_element(realColumn(node, "class_weights", ids.size())) >= 0;
  return classify(node, withFirstClass(slice(scores, 1, ids[0], 1), areProbabilities ? 1 : 0));
}

} // namespace

void addTreeOperators(Registry &registry) {
  registry.add("ai.onnx.ml.TreeEnsemble", expandTreeEnsemble, kProbitLimit);
  registry.add("ai.onnx.ml.TreeEnsembleClassifier", expandTreeEnsembleClassifier, kProbitLimit);
  registry.add("ai.onnx.ml.TreeEnsembleRegressor", expandTreeEnsembleRegressor, kProbitLimit);
}

} // namespace eddy::importer
