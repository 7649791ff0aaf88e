// The attention of the decoders that onnxruntime-genai builds.

#include "compiler/frontend/onnx/operators/Pad.h"
#include "compiler/frontend/onnx/operators/microsoft/Attention.h"

namespace eddy::importer::microsoft {
namespace {

using enum ElementType;

/// Each sequence has its own length, within caches that are as long as the longest or longer.
class GroupQueryAttention {
public:
  explicit GroupQueryAttention(const Node &node)
      : node(node), heads(node.integer("num_heads")), keyHeads(node.integer("kv_num_heads")) {
    refuseInputs(node, {12, 13, 16}, "quantised caches or query lengths");
    refuseFlags(node, {"qk_output", "sliding_window_cache", "kv_cache_bit_width"});
    if (heads <= 0 || heads > INT32_MAX || keyHeads <= 0 || heads % keyHeads != 0)
      reject("{} query heads cannot share {} key heads", heads, keyHeads);
    if (node.hasInput(Key) != node.hasInput(Value) ||
        node.hasInput(PastKey) != node.hasInput(PastValue))
      reject("it needs keys and values in pairs");
    for (llvm::StringRef name : {"k_quant_type", "v_quant_type"})
      node.choice(name, {"NONE"});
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

    q = normalised(q, QueryNorm, "q_norm_epsilon");
    k = normalised(k, KeyNorm, "k_norm_epsilon");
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
    Bias,
    Sinks,
    QueryNorm = 14,
    KeyNorm
  };

  Tensor normalised(const Tensor &x, Input input, llvm::StringRef ownEpsilon) const {
    if (!node.hasInput(input))
      return x;
    Tensor weight = requireShape(node.input(input), x.size(3), "a norm's weight");
    ElementType type = computeType(x.type());
    double epsilon = realOr(node, ownEpsilon, realOr(node, "qk_norm_epsilon", 1e-6));
    Tensor squares =
        reduceAxes(Combine::Add, x.shape(), 3, type, [&](Scalars i) { return x(i) * x(i); });
    Tensor factors = map(squares.shape(), type, [&](Scalars i) {
      return 1 / sqrt(squares(i) / x.size(3).to(type) + epsilon);
    });
    return map(x.shape(), x.type(),
               [&](Scalars i) { return x(i) * factors(i.drop_back()) * weight(i[3]); });
  }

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
    // What every sequence keeps is a piece of its own, so that a cache can grow where it lies.
    Scalar kept = past ? min(reduceAll(Combine::Min, before.shape(), Int64, before), past->size(2))
                       : Scalar(0);
    assumeWithin(kept, 0, kMaxSize);
    Scalar added = length - kept;
    assumeWithin(added, 0, kMaxSize);
    Tensor rest = map(replaced(fresh.shape(), 2, added), fresh.type(), [&](Scalars i) {
      Scalar place = kept + i[2], step = place - before(i[0]);
      auto freshOrZero = [&] {
        return ifElse(
            step < fresh.size(2), [&] { return fresh.stored(replaced(i, 2, step)); },
            [&] { return zero; });
      };
      if (!past || before.size(0).is(1))
        return freshOrZero();
      return ifElse(step < 0, [&] { return past->stored(replaced(i, 2, place)); }, freshOrZero);
    });
    return past ? slice(concat({slice(*past, 2, 0, kept), rest}, 2), 2, 0, length) : rest;
  }

  Tensor attendCausally(const Tensor &q, const Tensor &k, const Tensor &v, const Tensor &before,
                        const Tensor &last) const {
    std::optional<Tensor> bias = scoreBias(node, Bias, replaced(q.shape(), 3, k.size(2)));
    double cap = realOr(node, "softcap", 0);
    int64_t window = node.integer("local_window_size", -1);
    std::optional<Tensor> sinks = node.optionalInput(Sinks);
    if (sinks)
      sinks = requireShape(*sinks, Scalar(heads), "head_sink");
    // A sink is one more key, with a fixed score and no value.
    bool hasSink = sinks || node.integer("smooth_softmax", 0) > 0;
    auto withSink = [&](const Tensor &x, int64_t axis) {
      return padWithConstant(x, Shape(4, 0), replaced(Shape(4, 0), axis, hasSink ? 1 : 0),
                             Scalar(0).to(x.type()));
    };
    if (bias)
      bias = withSink(*bias, 3);
    return attend(node, q, withSink(k, 2), withSink(v, 2), [&](Scalar score, Scalars i) {
      if (cap > 0)
        score = tanh(score / cap) * cap;
      if (bias)
        score = score + (*bias)(i);
      Scalar own = node.integer("causal", 1) ? min(before(i[0]) + i[2], last(i[0])) : last(i[0]);
      Scalar isSeen = window > 0 ? i[3] <= own && i[3] > own - window : i[3] <= own;
      score = select(isSeen, score, Scalar::lowest(score.type()));
      return hasSink ? select(i[3] == k.size(2), sinks ? (*sinks)(i[1]) : 0, score) : score;
    });
  }

  const Node &node;
  int64_t heads, keyHeads;
};

} // namespace

void addGroupQueryAttention(Registry &registry) {
  OpSchema grouped = declareAttention(
      "GroupQueryAttention",
      {"query", "key?", "value?", "past_key?", "past_value?", "seqlens_k:I",
       "total_sequence_length:I", "cos_cache?", "sin_cache?", "position_ids:J?", "attention_bias?",
       "head_sink?", "k_scale:V?", "v_scale:V?", "q_norm_weight?", "k_norm_weight?",
       "query_seqlens:I?"},
      {"output", "present_key?", "present_value?", "output_qk?"},
      {"num_heads!", "kv_num_heads!", "do_rotary", "rotary_interleaved", "local_window_size",
       "causal", "smooth_softmax", "qk_output", "sliding_window_cache", "kv_cache_bit_width"});
  grouped = withAttributes(grouped, AttributeProto::FLOAT,
                           {"softcap", "qk_norm_epsilon", "q_norm_epsilon", "k_norm_epsilon"});
  add(
      registry, withAttributes(grouped, AttributeProto::STRING, {"k_quant_type", "v_quant_type"}),
      [](Node &node) { return GroupQueryAttention(node).expand(); },
      "no scores, query lengths, or quantised or sliding cache");
}

} // namespace eddy::importer::microsoft
