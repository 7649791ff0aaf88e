// The schema's function for Attention copies the keys and values once for each query head that
// shares them. Here the heads of a group are more rows of one product.

#include "compiler/frontend/onnx/operators/Attention.h"

#include "compiler/frontend/onnx/emit/Branch.h"
#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/Normalization.h"

namespace eddy::importer {
namespace {

enum Input : uint8_t { Query, Key, Value, Mask, PastKey, PastValue, ValidLengths };

/// An input as `[batch, heads, sequence, features]`.
Tensor byHead(const Node &node, Input input, llvm::StringRef role, llvm::StringRef headCount) {
  Tensor x = node.input(input);
  if (node.input(Query).rank() != 3 || !node.has(headCount)) {
    requireRank(x, 4, role);
    return x;
  }
  return splitHeads(x, node.integer(headCount), role);
}

Tensor afterPast(const Node &node, Input input, llvm::StringRef role, const Tensor &incoming) {
  if (!node.hasInput(input))
    return incoming;
  Tensor past = node.input(input);
  requireRank(past, 4, role);
  // A cache of 16-bit floats stays narrow.
  return concat(
      {requireShape(past, replaced(incoming.shape(), 2, past.size(2)), role), rounded(incoming)},
      2);
}

/// The steps of attention. Scores are `[batch, key heads, group, queries, keys]`.
class Attention {
public:
  explicit Attention(const Node &node);
  Data standard() const;
  Tensor flexible() const;

private:
  Tensor byGroup(const Tensor &x) const {
    return reshape(x, joined({x.size(0), k.size(1), groupSize}, x.shape().take_back(2)));
  }
  Tensor byQueryHead(const Tensor &x) const {
    return reshape(x, joined(q.shape().take_front(2), x.shape().take_back(2)));
  }
  std::optional<Tensor> readMask() const;
  Tensor scaledProducts() const;
  Tensor capped(const Tensor &scores) const;
  Tensor masked(const Tensor &scores) const;
  Tensor modified(llvm::StringRef subgraph, const Tensor &scores) const;

  const Node &node;
  Tensor q = byHead(node, Query, "Q", "q_num_heads");
  Tensor k = byHead(node, Key, "K", "kv_num_heads");
  Tensor v = byHead(node, Value, "V", "kv_num_heads");
  ElementType type = computeType(q.type());
  Scalar groupSize, pastLength;
};

Attention::Attention(const Node &node) : node(node) {
  if (node.hasInput(PastKey) != node.hasInput(PastValue))
    reject("it needs both past_key and past_value, or neither");
  k = requireShape(k, {q.size(0), k.size(1), k.size(2), q.size(3)}, "K, by head,");
  v = requireShape(v, replaced(k.shape(), 3, v.size(3)), "V, by head,");
  require(k.size(1) > 0 && q.size(1) % k.size(1) == 0, "{} query heads cannot share {} key heads",
          {q.size(1), k.size(1)});
  groupSize = q.size(1) / k.size(1);
  Scalar incoming = k.size(2);
  k = afterPast(node, PastKey, "past_key", k);
  v = requireShape(afterPast(node, PastValue, "past_value", v), replaced(k.shape(), 3, v.size(3)),
                   "present_value");
  pastLength = k.size(2) - incoming;
}

Tensor Attention::scaledProducts() const {
  Tensor sums = multiplyByKeys(q, k);
  Scalar scale = node.has("scale") ? node.real("scale") : 1 / sqrt(q.size(3).to(type));
  return map(sums.shape(), type, [&](Scalars i) { return sums(i) * scale; });
}

Tensor Attention::capped(const Tensor &scores) const {
  double cap = node.real("softcap");
  return cap == 0
             ? scores
             : map(scores.shape(), type, [&](Scalars i) { return tanh(scores(i) / cap) * cap; });
}

/// From opset 24 on, it may cover only the first keys.
std::optional<Tensor> Attention::readMask() const {
  if (!node.hasInput(Mask))
    return std::nullopt;
  Tensor mask = node.input(Mask);
  Scalar keys = node.opset() >= 24 && mask.rank() > 0 ? min(mask.size(-1), k.size(2)) : k.size(2);
  return byGroup(broadcastTo(mask, replaced(q.shape(), 3, keys)));
}

Tensor Attention::masked(const Tensor &scores) const {
  std::optional<Tensor> mask = readMask();
  std::optional<Tensor> lengths = node.optionalInput(ValidLengths);
  if (lengths)
    lengths = requireShape(*lengths, q.size(0), "nonpad_kv_seqlen");
  Scalar hidden = Scalar::lowest(type);
  return map(scores.shape(), type, [&](Scalars i) {
    Scalar score = scores(i);
    auto withMask = [&] {
      Scalar entry = (*mask)(i);
      if (entry.type() == ElementType::Bool)
        return select(entry, score, hidden);
      return select(entry.to(type) == hidden, hidden, score + entry.to(type));
    };
    if (mask)
      score = ifElse(mask->size(4).isSameAs(k.size(2)) || i[4] < mask->size(4), withMask,
                     [&] { return hidden; });
    if (lengths)
      score = select(i[4] < (*lengths)(i[0]), score, hidden);
    if (!node.flag("is_causal"))
      return score;
    // In a cache that is kept outside the node, the queries are the last of the valid positions.
    Scalar before = lengths && !node.hasInput(PastKey) ? (*lengths)(i[0]) - q.size(2) : pastLength;
    return select(i[4] <= before + i[3], score, hidden);
  });
}

Data Attention::standard() const {
  llvm::SmallVector<Tensor, 4> stages{scaledProducts()};
  stages.push_back(capped(stages.back()));
  stages.push_back(masked(stages.back()));
  bool isPrecise =
      node.has("softmax_precision") && node.elementType("softmax_precision") == ElementType::Double;
  // A query that may see no key gives zeros. A causal mask alone leaves each query the first key.
  auto normalise = node.hasInput(Mask) || node.hasInput(ValidLengths) ? maskedSoftmax : softmax;
  stages.push_back(
      cast(normalise(cast(stages.back(), isPrecise ? ElementType::Double : type), {4}), type));
  int64_t shown = node.integer("qk_matmul_output_mode");
  if (shown < 0 || shown >= std::ssize(stages))
    reject("qk_matmul_output_mode cannot be {}", shown);

  Tensor y = weighValues(stages.back(), v, q.type());
  if (node.input(Query).rank() == 3)
    y = joinHeads(y);
  return {y, k, v, byQueryHead(cast(stages[shown], q.type()))};
}

Tensor Attention::modified(llvm::StringRef subgraph, const Tensor &scores) const {
  if (!node.has(subgraph))
    return scores;
  Tensor given = byQueryHead(scores);
  Datum result = node.evaluate(subgraph, {given})[0];
  if (result.typeName() != Datum(given).typeName())
    reject("its {} must give {}, but gives {}", subgraph.str(), Datum(given).typeName(),
           result.typeName());
  auto checked = [&](const Tensor &real) {
    return requireShape(real, given.shape(), "the result of " + subgraph.str());
  };
  return byGroup(forRealVersion(result, checked).versions[0]);
}

Tensor Attention::flexible() const {
  ElementType precision =
      node.has("softmax_precision") ? node.elementType("softmax_precision") : type;
  if (!isFloat(precision))
    reject("softmax_precision cannot be {}", precision);
  Tensor scores = modified("score_mod", cast(scaledProducts(), precision));
  Tensor weights = (node.has("score_mod") ? maskedSoftmax : softmax)(scores, {4});
  return weighValues(cast(modified("prob_mod", weights), type), v, q.type());
}

} // namespace

Tensor splitHeads(const Tensor &x, int64_t heads, llvm::StringRef role) {
  requireRank(x, 3, role);
  require(heads > 0 && x.size(2) % heads == 0, role.str() + " of shape {} does not have {} heads",
          {x.shape(), heads});
  return moveAxis(reshape(x, {x.size(0), x.size(1), heads, x.size(2) / heads}), 2, 1);
}

Tensor joinHeads(const Tensor &x) {
  return reshape(moveAxis(x, 1, 2), {x.size(0), x.size(2), x.size(1) * x.size(3)});
}

Tensor multiplyByKeys(const Tensor &q, const Tensor &k) {
  ElementType type = computeType(q.type());
  Tensor queries =
      reshape(cast(q, type), {q.size(0), k.size(1), q.size(1) / k.size(1), q.size(2), q.size(3)});
  Tensor keys = cast(k, type);
  return reduce(Combine::Add, replaced(queries.shape(), 4, k.size(2)), q.size(3), type,
                [&](Scalars i, Scalars f) {
                  return queries(joined(i.drop_back(), f)) * keys({i[0], i[1], i[4], f[0]});
                });
}

Tensor weighValues(const Tensor &weights, const Tensor &v, ElementType type) {
  Tensor values = cast(v, computeType(type));
  Tensor y =
      reduce(Combine::Add, replaced(weights.shape(), 4, v.size(3)), v.size(2), type,
             [&](Scalars i, Scalars key) {
               return weights(joined(i.drop_back(), key)) * values({i[0], i[1], key[0], i[4]});
             });
  return reshape(y, {y.size(0), y.size(1) * y.size(2), y.size(3), y.size(4)});
}

void addAttentionOperators(Registry &registry) {
  registry.add("Attention", [](Node &node) { return Attention(node).standard(); });
  registry.add("ai.onnx.preview.FlexAttention",
               [](Node &node) { return Attention(node).flexible(); });
}

} // namespace eddy::importer
