#include "compiler/frontend/onnx/operators/strings/TfIdf.h"

#include "compiler/frontend/onnx/emit/Tables.h"
#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/Lists.h"

namespace eddy::importer {
namespace {

constexpr int64_t kUnknownToken = 0;
constexpr int64_t kNoColumn = -1;

/// The n-grams of the pool, as a tree with a node for each prefix.
struct Trie {
  static constexpr int64_t kRoot = 0;
  static constexpr int64_t kDeadEnd = 1;
  /// An edge's key is its node times this, plus its token. No attribute has as many values.
  static constexpr int64_t kTokenRange = int64_t{1} << 31;

  void add(llvm::ArrayRef<int64_t> gram, int64_t column, float weight) {
    int64_t node = kRoot;
    for (int64_t item : gram) {
      int64_t token = tokens.try_emplace(item, tokens.size() + 1).first->second;
      node = edges.try_emplace(node * kTokenRange + token, edges.size() + 2).first->second;
    }
    columns.resize(edges.size() + 2, kNoColumn);
    weights.resize(columns.size());
    columns[node] = column;
    weights[node] = weight;
    longest = std::max(longest, std::ssize(gram));
  }

  std::map<int64_t, int64_t> tokens, edges;
  /// For each node.
  std::vector<int64_t> columns;
  std::vector<float> weights;
  int64_t longest = 0;
};

/// Leaves out the n-grams whose length is not asked for.
Trie readPool(const Node &node, llvm::ArrayRef<int64_t> pool, llvm::ArrayRef<int64_t> columns,
              bool isWeighted) {
  llvm::SmallVector<float> weights(columns.size(), 1);
  if (isWeighted && optionalList(node, {"weights"}))
    weights = llvm::to_vector(node.attribute("weights").floats());
  checkLength("weights", weights.size(), columns.size());
  llvm::SmallVector<int64_t> starts = node.integers("ngram_counts");
  starts.push_back(std::ssize(pool));
  if (starts[0] < 0 || !llvm::is_sorted(starts))
    reject("'ngram_counts' must be ascending positions in the pool");

  llvm::SmallVector<llvm::ArrayRef<int64_t>> grams;
  for (int64_t length = 1; length < std::ssize(starts); ++length) {
    if ((starts[length] - starts[length - 1]) % length != 0)
      reject("the pool does not hold a whole number of {}-grams", length);
    for (int64_t at = starts[length - 1]; at < starts[length]; at += length)
      grams.push_back(pool.slice(at, length));
  }
  checkLength("ngram_indexes", columns.size(), grams.size());
  Trie trie;
  for (auto [gram, column, weight] : llvm::zip_equal(grams, columns, weights))
    if (std::ssize(gram) >= node.integer("min_gram_length") &&
        std::ssize(gram) <= node.integer("max_gram_length"))
      trie.add(gram, column, weight);
  return trie;
}

/// Walks down the trie from each position of each row, with each distance between tokens.
Tensor countGrams(const Tensor &rows, const Trie &trie, int64_t width, int64_t maxSkips,
                  bool countsOnce) {
  Dictionary vocabulary(trie.tokens);
  Dictionary edges(trie.edges);
  Tensor columns = tableOf(trie.columns, ElementType::Int64);
  Tensor weights = tableOf(trie.weights, ElementType::Float);
  Tensor tokens = map(rows.shape(), ElementType::Int64,
                      [&](Scalars i) { return vocabulary.lookUp(rows(i), kUnknownToken); });
  Scalar last = rows.size(1) - 1;
  Scalar distances = min(trie.longest > 1 ? maxSkips : 0, rows.size(1)) + 1;
  Tensor zeros = filledWith({rows.size(0), width}, Scalar(0).to(ElementType::Float));
  return scatter(
      zeros, {rows.size(0), distances, rows.size(1)}, 0, [&](Scalars i, const Destination &counts) {
        Scalar node = Trie::kRoot;
        for (int64_t taken : llvm::seq(trie.longest)) {
          Scalar position = i[2] + taken * (i[1] + 1);
          Scalar token =
              select(position <= last, tokens({i[0], min(position, last)}), kUnknownToken);
          node = edges.lookUp(node * Trie::kTokenRange + token, Trie::kDeadEnd);
          Index at{i[0], columns(node)};
          // A single token is the same at every distance.
          onlyIf(at[1] != kNoColumn && (taken > 0 || i[1] == 0), [&] {
            counts.store(at, countsOnce ? weights(node) : counts.load(at) + weights(node));
          });
        }
      });
}

} // namespace

Tensor expandTfIdfVectorizer(Node &node) {
  Tensor x = node.input(0);
  if (x.rank() != 1 && x.rank() != 2)
    fault("X must have rank 1 or 2, but has rank {}", x.rank());
  Tensor pool = requiredList(node, {"pool_int64s", "pool_strings"});
  if ((pool.type() == ElementType::String) != (x.type() == ElementType::String))
    reject("its pool is of {}, but X is of {}", pool.type(), x.type());
  llvm::SmallVector<int64_t> columns = node.integers("ngram_indexes");
  if (columns.empty() || *llvm::min_element(columns) < 0 || *llvm::max_element(columns) >= kMaxSize)
    reject("'ngram_indexes' must be positions in the output");
  int64_t maxSkips = node.integer("max_skip_count");
  if (maxSkips < 0)
    reject("'max_skip_count' cannot be {}", maxSkips);

  llvm::StringRef mode = node.choice("mode", {"TF", "IDF", "TFIDF"});
  int64_t width = *llvm::max_element(columns) + 1;
  Tensor counts = countGrams(x.rank() == 1 ? unsqueeze(x, 0) : x,
                             readPool(node, integersIn(pool), columns, mode != "TF"), width,
                             maxSkips, mode == "IDF");
  return reshape(counts, joined(x.shape().drop_back(), Scalar(width)));
}

} // namespace eddy::importer
