// Mixtures of experts. A loop over the experts gives each the tokens that chose it.

#include "compiler/frontend/onnx/emit/Branch.h"
#include "compiler/frontend/onnx/operators/Normalization.h"
#include "compiler/frontend/onnx/operators/Search.h"
#include "compiler/frontend/onnx/operators/microsoft/Packed.h"
#include "compiler/frontend/onnx/operators/microsoft/Schemas.h"
#include "compiler/frontend/onnx/operators/quantised/Blocks.h"

#include <numbers>

namespace eddy::importer::microsoft {
namespace {

using enum ElementType;

/// One layer of all the experts.
struct Layer {
  /// `[experts, columns, terms]`, maybe padded.
  Tensor weight;
  Scalar columns;
  std::optional<Tensor> bias;

  Tensor apply(const Tensor &x, const Scalar &expert) const {
    Tensor sums = multiplyByColumns(x, weight, columns, expert);
    return !bias ? sums : map(sums.shape(), Float, [&](Scalars i) {
      return sums(i) + (*bias)({expert, i[1]});
    });
  }
};

std::optional<Tensor> biasOf(const Node &node, size_t input, Scalars shape) {
  return node.hasInput(input) ? std::optional(requireShape(node.input(input), shape, "a bias"))
                              : std::nullopt;
}

Layer plainLayer(const Node &node, size_t input, const Scalar &experts, const Scalar &terms) {
  Tensor weight = node.input(input);
  requireRank(weight, 3, "a weight");
  weight = requireShape(weight, {experts, weight.size(1), terms}, "a weight");
  return {weight, weight.size(1), biasOf(node, input + 1, weight.shape().drop_back())};
}

/// `number` is that of the layer, from 1 on.
Layer quantisedLayer(const Node &node, size_t number, const Scalar &experts, const Scalar &terms) {
  size_t input = 3 * number - 1, zeroPointInput = 10 + number;
  std::string ownBits = fmt::format("fc{}_expert_weight_bits", number);
  int64_t bits = bitsOf(node, node.has(ownBits) ? ownBits : "expert_weight_bits");
  Tensor given = node.input(input);
  requireRank(given, 3, "a weight");
  given =
      requireShape(given, {experts, given.size(1), divideRoundingUp(terms * bits, 8)}, "a weight");
  std::optional<llvm::SmallVector<int64_t>> shape = constantsOf(replaced(given.shape(), 2, terms));
  if (!shape || llvm::is_contained(*shape, 0) || !node.hasInput(input + 1) || given.type() != UInt8)
    reject("it needs uint8 weights of a fixed shape, and their scales");
  int64_t columns = (*shape)[1], rows = (*shape)[0] * columns, length = *given.size(2).constant();
  bool hasBlocks = node.integer("block_size", 0) > 0 && node.input(input + 1).rank() == 3;
  BlockFormat format{.bits = bits,
                     .block =
                         hasBlocks ? blockSizeOf(node) : blockForWholeColumns(shape->back(), bits),
                     .mayRoundRows = hasBlocks && node.integer("accuracy_level", 0) == 4};
  if (hasBlocks && shape->back() % format.block != 0)
    reject("{} terms are not whole blocks of {}", shape->back(), format.block);
  int64_t blocks = hasBlocks ? shape->back() / format.block : 1;
  auto known = [&](const Tensor &tensor) {
    std::optional<Known> elements = Known::of(tensor);
    if (!elements)
      reject("its weights, scales and zero points must be constants");
    return *elements;
  };
  Known codes = known(reshape(given, {rows, length}));
  Known scales = known(rowsOf(node.input(input + 1), rows, blocks, "the scales"));
  // Without blocks, the zero points of an expert's columns share their bytes.
  std::optional<Known> zeroPoints;
  if (node.hasInput(zeroPointInput)) {
    format.zeroPoints = Int8;
    zeroPoints = known(rowsOf(node.input(zeroPointInput), hasBlocks ? rows : rows / columns,
                              llvm::divideCeilSigned((hasBlocks ? blocks : columns) * bits, 8),
                              "the zero points"));
  }
  auto word = [&](int64_t column, int64_t group) { return wordOf(codes, length, column, group); };
  auto zeroPoint = [&](int64_t column, int64_t block) {
    return hasBlocks ? fieldOf(*zeroPoints, column, block, bits)
                     : fieldOf(*zeroPoints, column / columns, column % columns, bits);
  };
  return {encodeWeight(format, *shape, {word, scales, zeroPoint}), columns,
          biasOf(node, input + 2, given.shape().drop_back())};
}

class Mixture {
public:
  Mixture(const Node &node, bool isQuantised)
      : node(node), isQuantised(isQuantised),
        activation(node.choice("activation_type", {"relu", "gelu", "silu", "swiglu", "identity"})) {
    if (node.hasInput(isQuantised ? 8 : 6) || node.flag("use_sparse_mixer") ||
        node.flag("swiglu_limit_after_activation") ||
        (activation == "swiglu" && node.integer("swiglu_fusion", 0) != 1))
      reject("it supports two layers, with the halves of SwiGLU interleaved, and no sparse mixer");
    if (isQuantised)
      node.choice("quant_type", {"int"});
  }

  Tensor expand() const {
    Tensor given = node.input(0), logits = node.input(1);
    if (given.rank() != 2 && given.rank() != 3)
      fault("the input must have rank 2 or 3, not {}", given.rank());
    Tensor x = reshape(given, {product(given.shape().drop_back()), given.size(-1)});
    requireRank(logits, 2, "router_probs");
    logits = requireShape(logits, {x.size(0), logits.size(1)}, "router_probs");
    Scalar experts = logits.size(1), k = node.integer("k", 1);
    require(k > 0 && k <= experts, "it cannot choose {} of {} experts", {k, experts});
    auto layer = [&](size_t number, const Scalar &terms) {
      return isQuantised ? quantisedLayer(node, number, experts, terms)
                         : plainLayer(node, 2 * number, experts, terms);
    };
    Layer first = layer(1, x.size(1));
    Scalar halves = activation == "swiglu" ? 2 : 1;
    require(first.columns % halves == 0, "SwiGLU cannot halve {} features", {first.columns});
    Layer second = layer(2, first.columns / halves);
    require(second.columns == x.size(1), "the experts give {} features, but take {}",
            {second.columns, x.size(1)});

    Tensor chosen = topK(logits, 1, k, /*wantsLargest=*/true)[1], shares = sharesOf(logits, chosen);
    Loop loop{experts, {filledWith(x.shape(), Scalar(0).to(Float))}};
    Data mixed = loop.runInfallible([&](const Scalar &expert, const Data &carried) {
      Tensor picks = locateNonZero(map(chosen.shape(), Bool, [&](Scalars i) {
        return chosen(i) == expert && !(isQuantised && shares(i) <= kLeastShare);
      }));
      auto addExpert = [&] {
        Shape shape{picks.size(1), x.size(1)};
        Tensor tokens = map(shape, Float, [&](Scalars i) { return x({picks({0, i[0]}), i[1]}); });
        Tensor y = second.apply(activate(first.apply(tokens, expert)), expert);
        return scatter(carried[0].versions[0], shape, 2, [&](Scalars i, const Destination &to) {
          Index pick{picks({0, i[0]}), picks({1, i[0]})}, at{pick[0], i[1]};
          to.store(at, to.load(at) + shares(pick) * y(i));
        });
      };
      return Trip{{branch(picks.size(1) > 0, addExpert, [&] { return carried[0]; })}};
    });
    return reshape(cast(mixed[0].versions[0], given.type()), given.shape());
  }

private:
  /// onnxruntime's QMoE leaves out an expert whose share is no more than this, or negative.
  static constexpr double kLeastShare = 1e-8;

  /// What each chosen expert's result counts for.
  Tensor sharesOf(const Tensor &logits, const Tensor &chosen) const {
    constexpr size_t kRouterWeights = 14;
    bool areGiven = node.hasInput(kRouterWeights);
    Tensor all = areGiven
                     ? requireShape(node.input(kRouterWeights), logits.shape(), "router_weights")
                     : softmax(logits, {1});
    Tensor shares = map(chosen.shape(), Float, [&](Scalars i) { return all({i[0], chosen(i)}); });
    // onnxruntime's QMoE takes the softmax of the chosen logits alone.
    if (!node.flag("normalize_routing_weights") && (!isQuantised || areGiven))
      return shares;
    Tensor totals = reduceAxes(Combine::Add, shares.shape(), 1, Float, shares);
    return map(shares.shape(), Float,
               [&](Scalars i) { return select(totals(i[0]) == 0, 0, shares(i) / totals(i[0])); });
  }

  Tensor activate(const Tensor &x) const {
    if (activation == "swiglu") {
      double limit = node.has("swiglu_limit") ? node.real("swiglu_limit") : INFINITY;
      return map({x.size(0), x.size(1) / 2}, Float, [&](Scalars i) {
        Scalar gate = min(x({i[0], i[1] * 2}), limit),
               linear = clamp(x({i[0], i[1] * 2 + 1}), -limit, limit);
        return gate * sigmoid(gate * node.real("activation_alpha")) *
               (linear + node.real("activation_beta"));
      });
    }
    return map(x.shape(), Float, [&](Scalars i) {
      Scalar own = x(i);
      if (activation == "gelu")
        return own * 0.5 *
               (1 + tanh(std::sqrt(2 * std::numbers::inv_pi) * (own + 0.044715 * own * own * own)));
      return activation == "relu" ? relu(own) : activation == "silu" ? own * sigmoid(own) : own;
    });
  }

  const Node &node;
  bool isQuantised;
  llvm::StringRef activation;
};

OpSchema declareMixture(const std::string &name, Names inputs) {
  return withAttributes(declare(name, inputs), AttributeProto::INT,
                        {"k", "normalize_routing_weights", "use_sparse_mixer", "swiglu_fusion",
                         "swiglu_limit_after_activation"})
      .Attr("activation_type", "", AttributeProto::STRING, false)
      .Attr("activation_alpha", "", AttributeProto::FLOAT, 1.F)
      .Attr("activation_beta", "", AttributeProto::FLOAT, 0.F)
      .Attr("swiglu_limit", "", AttributeProto::FLOAT, false);
}

} // namespace

void addExperts(Registry &registry) {
  std::string limits = "two layers, interleaved SwiGLU, no sparse mixer";
  add(
      registry,
      declareMixture("MoE", {"input", "router_probs", "fc1_experts_weights", "fc1_experts_bias?",
                             "fc2_experts_weights", "fc2_experts_bias?", "fc3_experts_weights?",
                             "fc3_experts_bias?"}),
      [](Node &node) { return Mixture(node, /*isQuantised=*/false).expand(); }, limits);
  OpSchema quantised = declareMixture(
      "QMoE", {"input", "router_probs", "fc1_experts_weights:A", "fc1_scales:V?",
               "fc1_experts_bias?", "fc2_experts_weights:A", "fc2_scales:V?", "fc2_experts_bias?",
               "fc3_experts_weights:A?", "fc3_scales:V?", "fc3_experts_bias?", "fc1_zero_points:A?",
               "fc2_zero_points:A?", "fc3_zero_points:A?", "router_weights?"});
  add(
      registry,
      withAttributes(quantised, AttributeProto::INT,
                     {"block_size", "accuracy_level", "weights_prepacked", "expert_weight_bits",
                      "fc1_expert_weight_bits", "fc2_expert_weight_bits", "fc3_expert_weight_bits"})
          .Attr("quant_type", "", AttributeProto::STRING, false),
      [](Node &node) { return Mixture(node, /*isQuantised=*/true).expand(); },
      limits + "; constant integers of 2, 4 or 8 bits");
}

} // namespace eddy::importer::microsoft
