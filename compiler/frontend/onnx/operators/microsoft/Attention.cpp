// The attention of BERT and GPT-2, as onnxruntime's optimiser writes it.

#include "compiler/frontend/onnx/operators/microsoft/Attention.h"

#include "compiler/frontend/onnx/operators/Matrix.h"
#include "compiler/frontend/onnx/operators/Normalization.h"
#include "compiler/frontend/onnx/operators/quantised/Integers.h"

namespace eddy::importer::microsoft {
namespace {

using enum ElementType;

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
    return values.count().is(1)
               ? reshape(values, Scalar(1))
               : slice(broadcastTo(values, node.input(1).size(1)), 0, first, count);
  };
  return attendToProjections(
      node, 5, 8, std::nullopt, [&](const Scalar &first, const Scalar &count) {
        Tensor offset = filledWith({1, 1, 1}, node.hasInput(6) ? node.scalar(6) : Scalar(0));
        Tensor sums =
            multiplyCodes({node.input(0), offset}, {slice(node.input(1), 1, first, count),
                                                    unsqueeze(byColumn(7, first, count), 0)});
        Scalar scale = node.scalar(3).to(Float);
        Tensor scales = byColumn(4, first, count);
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

} // namespace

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

std::optional<Tensor> scoreBias(const Node &node, size_t input, Scalars shape) {
  if (!node.hasInput(input))
    return std::nullopt;
  Tensor bias = node.input(input);
  requireRank(bias, 4, "attention_bias");
  return broadcastTo(bias, shape);
}

OpSchema declareAttention(const std::string &name, Names inputs, Names outputs, Names integers) {
  OpSchema schema = withAttributes(declare(name, inputs, outputs), AttributeProto::INT, integers);
  return withAttributes(schema, AttributeProto::FLOAT, {"scale", "mask_filter_value"});
}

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
}

} // namespace eddy::importer::microsoft
