// Flattens decision trees into the tables that the runtime walks.
#pragma once

#include "compiler/frontend/onnx/Node.h"
#include "runtime/routines/Forest.h"

namespace eddy::importer {

/// Decision trees, however an operator lists them.
struct Forest {
  /// Numbered as in TreeEnsemble.
  enum class Test : uint8_t { AtMost, Less, AtLeast, Greater, Equal, NotEqual, Member };

  struct Vote {
    int64_t target;
    double weight;
  };

  /// Places are numbered through the leaves and then through the branches.
  struct Branch {
    Test test;
    int64_t feature;
    double threshold;
    std::vector<double> members;
    bool isTrueIfMissing;
    int64_t whenTrue, whenFalse;
  };

  std::vector<llvm::SmallVector<Vote, 1>> leaves;
  std::vector<Branch> branches;
  std::vector<int64_t> roots;
  int64_t targetCount = 0;
  runtime::Aggregate aggregate = runtime::Aggregate::Sum;
};

/// The scores of the node's input, as floats or doubles. The places must exist; the rest is
/// checked.
Tensor evaluate(const Forest &forest, const Node &node);

} // namespace eddy::importer
