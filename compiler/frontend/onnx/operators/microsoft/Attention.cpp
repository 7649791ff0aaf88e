// The attention of BERT and GPT-2, as onnxruntime's optimiser writes it, and that of the decoders
// that onnxruntime-genai builds.

#include "compiler/frontend/onnx/operators/Attention.h"

#include "compiler/frontend/onnx/operators/Matrix.h"
#include "compiler/frontend/onnx/operators/Normalization.h"
#include "compiler/frontend/onnx/operators/microsoft/Schemas.h"

namespace eddy::importer::microsoft {
namespace {

using enum ElementType;

/// Changes the score at `[batch, head, query, key]`.
using Adjust = std::function<Scalar(const Scalar &score, Scalars index)>;

void refuseInputs(const Node &node, std::initializer_list<size_t> inputs, llvm::StringRef what) {
  if (llvm::any_of(inputs, [&](size_t input) { return node.hasInput(input); }))
    reject("it does not support {}", what.str());
}

void refuseFlags(const Node &node, Names names) {
  for (llvm::StringRef name : names)
    if (node.integer(name, 0) > 0)
      reject("it does not support '{}'", name.str());
}

double realOr(const Node &node, llvm::StringRef name, double fallback) {
  return node.has(name) ? node.real(name) : fallback;
}

Tensor attend(const Node &node, const Tensor &q, const Tensor &k, const Tensor &v,
              const Adjust &adjust) {
  Tensor sums = multiplyByKeys(q, k);
  double given = realOr(node, "scale", 0);
  Scalar scale = given != 0 ? given : 1 / sqrt(q.size(3).to(sums.type()));
  Tensor scores = map(sums.shape(), sums.type(), [&](Scalars i) {
    return adjust(sums(i) * scale, {i[0], i[1] * sums.size(2) + i[2], i[3], i[4]});
  });
  return joinHeads(weighValues(softmax(scores, {4}), v, q.type()));
}

/// The optional input that is added to scores of this shape.
std::optional<Tensor> scoreBias(const Node &node, size_t input, Scalars shape) {
  if (!node.hasInput(input))
    return std::nullopt;
  Tensor bias = node.input(input);
  requireRank(bias, 4, "attention_bias");
  return broadcastTo(bias, shape);
}

/// Whether the mask shows the key at `[batch, head, query, key]`. A list has the end of each
/// sequence, and maybe then its start.
std::function<Scalar(Scalars)> readMask(const Tensor &mask, Scalars shape) {
  const Scalar &batch = shape[0];
  if (mask.rank() == 1) {
    require(mask.size(0) == batch || mask.size(0) == batch * 2,
            "a mask of {} positions does not fit {} sequences", {mask.size(0), batch});
    Tensor starts = map(batch, Int64, [&](Scalars i) {
      return ifElse(
          mask.size(0) == batch, [] { return Scalar(0); },
          [&] { return mask(i[0] + batch).to(Int64); });
    });
    return [=](Scalars i) { return i[3] >= starts(i[0]) && i[3] < mask(i[0]).to(Int64); };
  }
  if (mask.rank() != 2 && mask.rank() != 3)
    fault("the mask cannot have rank {}", mask.rank());
  Tensor whole = broadcastTo(unsqueeze(mask.rank() == 2 ? unsqueeze(mask, 1) : mask, 1), shape);
  return [=](Scalars i) { return whole(i) > 0; };
}

/// A hidden key is not left out, but has a large number taken from its score.
Tensor attendWithMask(const Node &node, const Tensor &q, const Tensor &k, const Tensor &v,
                      size_t maskInput, std::optional<size_t> biasInput, const Scalar &pastLength) {
  Shape shape = replaced(q.shape(), 3, k.size(2));
  auto shows = node.hasInput(maskInput) ? readMask(node.input(maskInput), shape) : nullptr;
  std::optional<Tensor> bias = biasInput ? scoreBias(node, *biasInput, shape) : std::nullopt;
  return attend(node, q, k, v, [&](Scalar score, Scalars i) {
    if (shows)
      score = select(shows(i), score, score + realOr(node, "mask_filter_value", -10'000));
    if (bias)
      score = score + (*bias)(i);
    if (!node.flag("unidirectional"))
      return score;
    return select(q.size(2) == 1 || i[3] <= pastLength + i[2], score, Scalar::lowest(score.type()));
  });
}

/// Q, K and V are parts of the columns of one product. `project` gives those from `first` on.
Data attendToProjections(
    const Node &node, size_t maskInput, size_t pastInput, std::optional<size_t> biasInput,
    llvm::function_ref<Tensor(const Scalar &first, const Scalar &count)> project) {
  refuseFlags(node, {"do_rotary", "past_present_share_buffer"});
  requireRank(node.input(0), 3, "the input");
  requireRank(node.input(1), 2, "the weights");
  Scalar all = node.input(1).size(1);
  Shape sizes = node.has("qkv_hidden_sizes") ? scalarsOf(node.integers("qkv_hidden_sizes", 3, 0))
                                             : Shape(3, all / 3);
  require(sizes[0] == sizes[1] && sizes[0] > 0 && sizes[0] <= all && sizes[2] > 0 &&
              sizes[0] * 2 + sizes[2] == all,
          "the weights' {} columns are not Q, K and V of sizes {}", {all, sizes});
  auto part = [&](int64_t number, llvm::StringRef role) {
    Tensor x = project(sizes[0] * number, sizes[number]);
    if (node.hasInput(2)) {
      Tensor bias =
          slice(requireShape(node.input(2), all, "bias"), 0, sizes[0] * number, sizes[number]);
      x = map(x.shape(), bias.type(), [&](Scalars i) { return x(i) + bias(i[2]); });
    }
    return splitHeads(x, node.integer("num_heads"), role);
  };
  Tensor q = part(0, "Q"), k = part(1, "K"), v = part(2, "V");
  Scalar pastLength = 0;
  if (node.hasInput(pastInput) || node.wantsOutput(1))
    v = requireShape(v, k.shape(), "V, with a cache,");
  if (std::optional<Tensor> past = node.optionalInput(pastInput)) {
    requireRank(*past, 5, "past");
    pastLength = past->size(3);
    past = requireShape(*past, joined(Scalar(2), replaced(k.shape(), 2, pastLength)), "past");
    k = concat({take(*past, 0, 0), rounded(k)}, 2);
    v = concat({take(*past, 0, 1), rounded(v)}, 2);
  }
  Data results{attendWithMask(node, q, k, v, maskInput, biasInput, pastLength)};
  if (node.outputCount() > 1)
    results.emplace_back(node.wantsOutput(1) ? concat({unsqueeze(k, 0), unsqueeze(v, 0)}, 0) : k);
  return results;
}

Data expandAttention(Node &node) {
  refuseInputs(node, {6}, "a cache that is shared with the output");
  return attendToProjections(node, 3, 4, 5, [&](const Scalar &first, const Scalar &count) {
    return cast(multiplyMatrices(node.input(0), slice(node.input(1), 1, first, count)),
                node.datum(0).element);
  });
}

Data expandQAttention(Node &node) {
  auto byColumn = [&](size_t input, const Scalar &first, const Scalar &count) {
    Tensor values = node.hasInput(input) ? node.input(input) : Tensor::fromScalar(0);
    return slice(broadcastTo(values, node.input(1).size(1)), 0, first, count);
  };
  std::optional<Tensor> a;
  return attendToProjections(
      node, 5, 8, std::nullopt, [&](const Scalar &first, const Scalar &count) {
        Tensor x = node.input(0), codes = slice(node.input(1), 1, first, count);
        Scalar offset = (node.hasInput(6) ? node.scalar(6) : Scalar(0)).to(Int16),
               scale = node.scalar(3).to(Float);
        if (!a)
          a = map(x.shape(), Int16, [&](Scalars i) { return x(i).to(Int16) - offset; });
        Tensor offsets = byColumn(7, first, count), scales = byColumn(4, first, count);
        Tensor sums = multiplyMatrices(*a, map(codes.shape(), Int16, [&](Scalars i) {
          return codes(i).to(Int16) - offsets(i[1]).to(Int16);
        }));
        return map(sums.shape(), Float,
                   [&](Scalars i) { return sums(i).to(Float) * (scale * scales(i[2])); });
      });
}

Data expandMultiHeadAttention(Node &node) {
  refuseInputs(node, {8, 9}, "a cache that is shared with the output");
  if (!node.hasInput(1) || !node.hasInput(2) || node.wantsOutput(3))
    reject("it needs a key and a value of their own, and cannot give the scores");
  if (node.hasInput(6) != node.hasInput(7))
    reject("it needs both past_key and past_value, or neither");
  Scalar hidden = node.input(0).rank() == 3 ? node.input(0).size(2) : Scalar(0);
  // A key or a value that is already split into heads has had its bias added.
  auto byHead = [&](int64_t number, llvm::StringRef role) {
    Tensor x = node.input(number);
    if (number > 0 && x.rank() == 4)
      return x;
    requireRank(x, 3, role);
    if (std::optional<Tensor> bias = node.optionalInput(3)) {
      requireRank(*bias, 1, "bias");
      require(bias->size(0) >= hidden * number + x.size(2), "bias has only {} elements",
              {bias->size(0)});
      x = map(x.shape(), x.type(),
              [&](Scalars i) { return x(i) + (*bias)(hidden * number + i[2]); });
    }
    return splitHeads(x, node.integer("num_heads"), role);
  };
  Tensor q = byHead(0, "query"), k = byHead(1, "key"), v = byHead(2, "value");
  k = requireShape(k, replaced(q.shape(), 2, k.size(2)), "key, by head,");
  v = requireShape(v, replaced(k.shape(), 3, v.size(3)), "value, by head,");
  Scalar pastLength = 0;
  if (node.hasInput(6)) {
    requireRank(node.input(6), 4, "past_key");
    pastLength = node.input(6).size(2);
    k = concat(
        {requireShape(node.input(6), replaced(k.shape(), 2, pastLength), "past_key"), rounded(k)},
        2);
    v = concat(
        {requireShape(node.input(7), replaced(v.shape(), 2, pastLength), "past_value"), rounded(v)},
        2);
  }
  return {attendWithMask(node, q, k, v, 4, 5, pastLength), k, v, k};
}

/// Turns `x`, which is by head, by the rows of the caches that are the inputs from `cosines` on.
Tensor rotateByCache(const Node &node, const Tensor &x, size_t cosines, const Tensor &positions,
                     const Scalar &pairs, bool isInterleaved) {
  require(pairs >= 0 && pairs <= x.size(3) / 2, "cannot rotate {} pairs of a head's {} features",
          {pairs, x.size(3)});
  auto angles = [&](size_t input) {
    Tensor cache = node.input(input);
    requireRank(cache, 2, "a rotary cache");
    require(cache.size(1) >= pairs, "a cache of shape {} is too narrow for {} pairs",
            {cache.shape(), pairs});
    return anglesAt(cache, positions, pairs);
  };
  Tensor turnedBy = angles(cosines);
  return rotate(x, 2, turnedBy, angles(cosines + 1), isInterleaved);
}

/// One position alone is where every sequence starts.
Tensor expandRotaryEmbedding(Node &node) {
  refuseFlags(node, {"is_packed_batching"});
  Tensor given = node.input(0), ids = cast(node.input(1), Int64), x = given;
  requireRank(node.input(2), 2, "cos_cache");
  int64_t rotated = node.integer("rotary_embedding_dim", 0);
  Scalar pairs = rotated ? Scalar(rotated / 2) : node.input(2).size(1);
  if (given.rank() == 3) {
    Scalar heads =
        node.flag("num_heads") ? Scalar(node.integer("num_heads")) : x.size(2) / max(pairs * 2, 1);
    require(heads > 0 && x.size(2) % heads == 0, "the input of shape {} does not have {} heads",
            {x.shape(), heads});
    x = moveAxis(reshape(x, {x.size(0), x.size(1), heads, x.size(2) / heads}), 2, 1);
  }
  requireRank(x, 4, "the input");
  Shape places{x.size(0), x.size(2)};
  Scalar first = ids.rank() < 2 ? ids.item() : Scalar(0);
  Tensor positions = ids.rank() < 2 ? map(
                                          places, Int64, [&](Scalars i) { return first + i[1]; })
                                    : requireShape(ids, places, "position_ids");
  x = rotateByCache(node, x, 2, positions, pairs, node.flag("interleaved"));
  return given.rank() == 3 ? reshape(joinHeads(x), given.shape()) : x;
}

/// Each sequence has its own length, within caches that are as long as the longest or longer.
class GroupQueryAttention {
public:
  explicit GroupQueryAttention(const Node &node)
      : node(node), heads(node.integer("num_heads")), keyHeads(node.integer("kv_num_heads")) {
    refuseInputs(node, {11, 12, 13, 14, 15, 16}, "sinks, quantised caches, norms or query lengths");
    refuseFlags(node,
                {"smooth_softmax", "qk_output", "sliding_window_cache", "kv_cache_bit_width"});
    if (heads <= 0 || heads > INT32_MAX || keyHeads <= 0 || heads % keyHeads != 0)
      reject("{} query heads cannot share {} key heads", heads, keyHeads);
    if (node.hasInput(Key) != node.hasInput(Value) ||
        node.hasInput(PastKey) != node.hasInput(PastValue))
      reject("it needs keys and values in pairs");
    if (node.integer("causal", 1) == 0)
      reject("it must be causal");
  }

  Data expand() const {
    Tensor first =
        splitHeads(node.input(Query), node.hasInput(Key) ? heads : heads + 2 * keyHeads, "query");
    Tensor q = slice(first, 1, 0, heads);
    auto part = [&](Input input, int64_t start, llvm::StringRef role) {
      return node.hasInput(input) ? requireShape(splitHeads(node.input(input), keyHeads, role),
                                                 replaced(q.shape(), 1, keyHeads), role)
                                  : slice(first, 1, start, keyHeads);
    };
    Tensor k = part(Key, heads, "key"), v = part(Value, heads + keyHeads, "value");

    Scalar total = node.scalar(Total).to(Int64), incoming = q.size(2), held = 0;
    if (node.hasInput(PastKey)) {
      requireRank(node.input(PastKey), 4, "past_key");
      held = node.input(PastKey).size(2);
    }
    require(total >= incoming && total <= incoming + held,
            "a total length of {} does not fit {} new and {} past positions",
            {total, incoming, held});
    Tensor last = node.input(LastPositions);
    require(last.count() == q.size(0), "seqlens_k of shape {} does not fit {} sequences",
            {last.shape(), q.size(0)});
    last = cast(reshape(last, q.size(0)), Int64);
    // A first prompt may be padded at its end. Any later one ends where its sequence does.
    Scalar isFirst = total == incoming;
    requireNone(
        last,
        [&](const Scalar &at) { return at < select(isFirst, 0, incoming - 1) || at >= total; },
        "seqlens_k has {}, which does not fit a total length of {}", {total});
    Tensor before = map(q.size(0), Int64,
                        [&](Scalars i) { return select(isFirst, 0, last(i) + 1 - incoming); });

    if (node.flag("do_rotary")) {
      if (!node.hasInput(Cosines) || !node.hasInput(Sines))
        reject("'do_rotary' needs cos_cache and sin_cache");
      requireRank(node.input(Cosines), 2, "cos_cache");
      Tensor positions = positionsOf(before, incoming);
      for (Tensor *x : {&q, &k})
        *x = rotateByCache(node, *x, Cosines, positions, node.input(Cosines).size(1),
                           node.flag("rotary_interleaved"));
    }
    Scalar length = max(held, total);
    k = afterPast(PastKey, k, before, length);
    v = afterPast(PastValue, v, before, length);
    return {attendCausally(q, slice(k, 2, 0, total), slice(v, 2, 0, total), before, last), k, v, k};
  }

private:
  enum Input : uint8_t {
    Query,
    Key,
    Value,
    PastKey,
    PastValue,
    LastPositions,
    Total,
    Cosines,
    Sines,
    Positions,
    Bias
  };

  Tensor positionsOf(const Tensor &before, const Scalar &incoming) const {
    Shape shape{before.size(0), incoming};
    if (node.hasInput(Positions))
      return requireShape(cast(node.input(Positions), Int64), shape, "position_ids");
    return map(shape, Int64, [&](Scalars i) { return before(i[0]) + i[1]; });
  }

  Tensor afterPast(Input input, const Tensor &incoming, const Tensor &before,
                   const Scalar &length) const {
    std::optional<Tensor> past = node.optionalInput(input);
    if (past)
      past = requireShape(*past, replaced(incoming.shape(), 2, node.input(PastKey).size(2)),
                          "the past");
    Tensor fresh = rounded(incoming);
    Scalar zero = Scalar(0).to(fresh.storage());
    return map(replaced(fresh.shape(), 2, length), fresh.type(), [&](Scalars i) {
      Scalar step = i[2] - before(i[0]);
      auto freshOrZero = [&] {
        return ifElse(
            step < fresh.size(2), [&] { return fresh.stored(replaced(i, 2, step)); },
            [&] { return zero; });
      };
      return past ? ifElse(step < 0, [&] { return past->stored(i); }, freshOrZero) : freshOrZero();
    });
  }

  Tensor attendCausally(const Tensor &q, const Tensor &k, const Tensor &v, const Tensor &before,
                        const Tensor &last) const {
    std::optional<Tensor> bias = scoreBias(node, Bias, replaced(q.shape(), 3, k.size(2)));
    double cap = realOr(node, "softcap", 0);
    int64_t window = node.integer("local_window_size", -1);
    return attend(node, q, k, v, [&](Scalar score, Scalars i) {
      if (cap > 0)
        score = tanh(score / cap) * cap;
      if (bias)
        score = score + (*bias)(i);
      Scalar own = min(before(i[0]) + i[2], last(i[0]));
      Scalar isSeen = window > 0 ? i[3] <= own && i[3] > own - window : i[3] <= own;
      return select(isSeen, score, Scalar::lowest(score.type()));
    });
  }

  const Node &node;
  int64_t heads, keyHeads;
};

OpSchema declareAttention(const std::string &name, Names inputs, Names outputs, Names integers) {
  OpSchema schema = withAttributes(declare(name, inputs, outputs), AttributeProto::INT, integers);
  return withAttributes(schema, AttributeProto::FLOAT, {"scale", "mask_filter_value"});
}

} // namespace

void addAttention(Registry &registry) {
  add(registry,
      declareAttention("Attention",
                       {"input", "weights", "bias?", "mask_index:I?", "past?", "attention_bias?",
                        "past_sequence_length:I?"},
                       {"output", "present?"},
                       {"num_heads!", "unidirectional", "do_rotary", "rotary_embedding_dim",
                        "past_present_share_buffer"})
          .Attr("qkv_hidden_sizes", "", AttributeProto::INTS, false),
      expandAttention, "no rotary embedding or shared cache");
  add(registry,
      declareAttention("QAttention",
                       {"input:A", "weight:B", "bias", "input_scale", "weight_scale",
                        "mask_index:I?", "input_zero_point:A?", "weight_zero_point:B?", "past?"},
                       {"output", "present?"},
                       {"num_heads!", "unidirectional", "do_rotary", "past_present_share_buffer"}),
      expandQAttention, "no rotary embedding or shared cache");
  add(registry,
      declareAttention(
          "MultiHeadAttention",
          {"query", "key?", "value?", "bias?", "key_padding_mask:I?", "attention_bias?",
           "past_key?", "past_value?", "past_sequence_length:I?", "cache_indirection:I?"},
          {"output", "present_key?", "present_value?", "qk?"}, {"num_heads!", "unidirectional"}),
      expandMultiHeadAttention, "no packed inputs, shared cache or scores");
  OpSchema grouped = declareAttention(
      "GroupQueryAttention",
      {"query", "key?", "value?", "past_key?", "past_value?", "seqlens_k:I",
       "total_sequence_length:I", "cos_cache?", "sin_cache?", "position_ids:J?", "attention_bias?",
       "head_sink?", "k_scale:V?", "v_scale:V?", "q_norm_weight?", "k_norm_weight?",
       "query_seqlens:I?"},
      {"output", "present_key?", "present_value?", "output_qk?"},
      {"num_heads!", "kv_num_heads!", "do_rotary", "rotary_interleaved", "local_window_size",
       "causal", "smooth_softmax", "qk_output", "sliding_window_cache", "kv_cache_bit_width"});
  add(
      registry, withAttributes(grouped, AttributeProto::FLOAT, {"softcap", "qk_norm_epsilon"}),
      [](Node &node) { return GroupQueryAttention(node).expand(); },
      "causal; no sinks, norms, scores, or quantised or sliding cache");
  add(registry,
      withAttributes(
          declare("RotaryEmbedding", {"input", "position_ids:J", "cos_cache", "sin_cache"}),
          AttributeProto::INT,
          {"num_heads", "rotary_embedding_dim", "interleaved", "is_packed_batching"})
          .Attr("scale", "", AttributeProto::FLOAT, false),
      expandRotaryEmbedding, "no packed batching");
}

} // namespace eddy::importer::microsoft
