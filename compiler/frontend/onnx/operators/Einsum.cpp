#include "compiler/frontend/onnx/emit/Branch.h"
#include "compiler/frontend/onnx/operators/Expansion.h"

namespace eddy::importer {
namespace {

/// One label for each axis. A letter stands for itself. The axes of an ellipsis are numbered from
/// its end, below any letter and in ascending order, so that they line up as in a broadcast.
using Labels = Axes;

bool isEllipsis(int64_t label) { return label < 0; }

/// How many axes the ellipsis of `term` stands for, in a tensor of this rank.
int64_t ellipsisRank(llvm::StringRef term, int64_t rank) {
  int64_t rest = rank - llvm::count_if(term, llvm::isAlpha);
  if (rest < 0 || (rest > 0 && !term.contains("...")))
    fault("the term '{}' does not suit a tensor of rank {}", term.str(), rank);
  return rest;
}

Labels labelsOf(llvm::StringRef term, int64_t ellipsisRank) {
  auto [before, after] = term.split("...");
  if (!llvm::all_of(before, llvm::isAlpha) || !llvm::all_of(after, llvm::isAlpha))
    reject("the term '{}' must consist of letters and at most one ellipsis", term.str());
  Labels labels(before.begin(), before.end());
  if (term.contains("..."))
    llvm::append_range(labels, llvm::seq<int64_t>(-ellipsisRank, 0));
  llvm::append_range(labels, after);
  return labels;
}

/// Where each of `wanted` is in `labels`.
Axes positionsOf(llvm::ArrayRef<int64_t> wanted, const Labels &labels) {
  return llvm::map_to_vector(
      wanted, [&](int64_t label) -> int64_t { return llvm::find(labels, label) - labels.begin(); });
}

struct Operand {
  Tensor tensor;
  Labels labels;
};

class Einsum {
public:
  explicit Einsum(const Node &node);
  Shape shape() const { return sizesOf(result); }
  Scalar hasFixedStrides() const;
  Tensor compute();

private:
  void noteSizes(const Operand &operand);
  void readResult(llvm::StringRef term, int64_t ellipsisRank);
  void inferResult();
  Shape sizesOf(const Labels &labels) const;
  bool isNeeded(int64_t label) const;
  Operand contract(llvm::ArrayRef<Operand> factors) const;
  Operand takeNext(const Labels &partner);

  /// Those that are yet to be multiplied.
  std::deque<Operand> operands;
  std::map<int64_t, Scalar> sizes;
  Labels result;
};

Einsum::Einsum(const Node &node) {
  std::string equation = node.attribute("equation").s();
  std::erase(equation, ' ');
  auto [left, right] = llvm::StringRef(equation).split("->");
  llvm::SmallVector<llvm::StringRef> terms;
  left.split(terms, ',');
  if (terms.size() != node.inputCount())
    reject("its equation has {} terms for {} inputs", terms.size(), node.inputCount());
  int64_t widestEllipsis = 0;
  for (auto [term, tensor] : llvm::zip_equal(terms, node.inputs())) {
    int64_t rank = ellipsisRank(term, tensor.rank());
    widestEllipsis = std::max(widestEllipsis, rank);
    operands.push_back({tensor, labelsOf(term, rank)});
    noteSizes(operands.back());
  }
  if (left.size() == equation.size())
    inferResult();
  else
    readResult(right, widestEllipsis);
}

/// A label broadcasts between operands, but not along the diagonal of one.
void Einsum::noteSizes(const Operand &operand) {
  Scalars shape = operand.tensor.shape();
  for (auto [label, size] : llvm::zip_equal(operand.labels, shape)) {
    Scalar &known = sizes.try_emplace(label, size).first->second;
    if (!isEllipsis(label)) {
      std::string message =
          fmt::format("the label '{:c}' has the sizes {{}} and {{}}", static_cast<char>(label));
      const Scalar &first = shape[positionsOf(label, operand.labels)[0]];
      require(first == size, message, {first, size});
      require(known == size || known == 1 || size == 1, message, {known, size});
    }
    known = broadcastShapes(known, size)[0];
  }
}

/// Whether no axis that is summed or comes last turns out to be broadcast at run time.
Scalar Einsum::hasFixedStrides() const {
  Scalar areFixed = true;
  for (const Operand &operand : operands)
    for (auto [label, size] : llvm::zip_equal(operand.labels, operand.tensor.shape()))
      if (!size.is(1) && (label == operand.labels.back() || !llvm::is_contained(result, label)))
        areFixed = areFixed && size == sizes.at(label);
  return areFixed;
}

void Einsum::readResult(llvm::StringRef term, int64_t ellipsisRank) {
  result = labelsOf(term, ellipsisRank);
  for (int64_t label : result)
    if (!sizes.contains(label) || llvm::count(result, label) > 1)
      reject("each label of the result '{}' must occur there once, and in an input", term.str());
}

void Einsum::inferResult() {
  for (int64_t label : llvm::make_first_range(sizes)) {
    int64_t uses = 0;
    for (const Operand &operand : operands)
      uses += llvm::count(operand.labels, label);
    if (isEllipsis(label) || uses == 1)
      result.push_back(label);
  }
}

Shape Einsum::sizesOf(const Labels &labels) const {
  return llvm::map_to_vector<4>(labels, [&](int64_t label) { return sizes.at(label); });
}

bool Einsum::isNeeded(int64_t label) const {
  return llvm::is_contained(result, label) || llvm::any_of(operands, [&](const Operand &operand) {
           return llvm::is_contained(operand.labels, label);
         });
}

/// Multiplies one or two factors, and sums over the labels that nothing else needs. The axes that
/// they share come first, as in a batch of matrix products.
Operand Einsum::contract(llvm::ArrayRef<Operand> factors) const {
  Labels kept, summed;
  auto place = [&](int64_t label) {
    if (Labels &group = isNeeded(label) ? kept : summed; !llvm::is_contained(group, label))
      group.push_back(label);
  };
  for (int64_t label : factors.front().labels)
    if (llvm::is_contained(factors.back().labels, label))
      place(label);
  for (const Operand &factor : factors)
    llvm::for_each(factor.labels, place);
  if (factors.size() == 1 && kept == factors[0].labels)
    return factors[0];
  Labels all = llvm::to_vector(llvm::concat<int64_t>(kept, summed));
  Tensor sums = reduce(
      Combine::Add, sizesOf(kept), sizesOf(summed), computeType(factors[0].tensor.type()),
      [&](Scalars outer, Scalars inner) {
        auto read = [&](const Operand &factor) {
          return factor.tensor(picked(joined(outer, inner), positionsOf(factor.labels, all)));
        };
        return factors.size() == 1 ? read(factors[0]) : read(factors[0]) * read(factors[1]);
      });
  return {sums, kept};
}

/// Takes an operand that shares a label with `partner` if there is one, to avoid an outer product.
Operand Einsum::takeNext(const Labels &partner) {
  auto next = llvm::find_if(operands, [&](const Operand &operand) {
    return std::ranges::find_first_of(operand.labels, partner) != operand.labels.end();
  });
  if (next == operands.end())
    next = operands.begin();
  Operand taken = *next;
  operands.erase(next);
  return taken;
}

Tensor Einsum::compute() {
  for (Operand &operand : operands)
    operand.tensor =
        stretch(reshape(operand.tensor, operand.tensor.shape()), sizesOf(operand.labels));
  // First each operand goes round the queue, and loses the axes that only it has.
  for (size_t left = operands.size(); left > 0; --left)
    operands.push_back(contract(takeNext({})));
  Operand product = takeNext({});
  while (!operands.empty())
    product = contract({product, takeNext(product.labels)});
  return transpose(product.tensor, positionsOf(result, product.labels));
}

Tensor expandEinsum(Node &node) {
  Einsum einsum(node);
  auto compute = [&] { return Einsum(einsum).compute(); };
  // The same product twice: the usual case knows its sizes to be equal, and gets the faster kernel.
  Tensor product = branch(einsum.hasFixedStrides(), compute, compute).versions[0];
  return cast(reshape(product, einsum.shape()), node.datum(0).element);
}

} // namespace

void addEinsumOperators(Registry &registry) { registry.add("Einsum", expandEinsum); }

} // namespace eddy::importer
