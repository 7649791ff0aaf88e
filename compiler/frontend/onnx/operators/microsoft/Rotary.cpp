// Rotary position embeddings from caches of angles.

#include "compiler/frontend/onnx/operators/microsoft/Attention.h"

namespace eddy::importer::microsoft {
namespace {

using enum ElementType;

Tensor checkedCache(const Node &node, size_t input, const Scalar &pairs) {
  Tensor cache = node.input(input);
  requireRank(cache, 2, "a rotary cache");
  require(cache.size(1) >= pairs, "a cache of shape {} is too narrow for {} pairs",
          {cache.shape(), pairs});
  return cache;
}

void requirePairs(const Tensor &x, const Scalar &pairs) {
  require(pairs >= 0 && pairs <= x.size(3) / 2, "cannot rotate {} pairs of a head's {} features",
          {pairs, x.size(3)});
}

/// Gives `turn` the input by head, and the number of pairs to turn.
Tensor turnHeads(const Node &node,
                 llvm::function_ref<Tensor(const Tensor &x, const Scalar &pairs)> turn) {
  refuseFlags(node, {"is_packed_batching"});
  Tensor given = node.input(0), x = given;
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
  x = turn(x, pairs);
  return given.rank() == 3 ? reshape(joinHeads(x), given.shape()) : x;
}

/// One position alone is where every sequence starts.
Tensor expandRotaryEmbedding(Node &node) {
  return turnHeads(node, [&](const Tensor &x, const Scalar &pairs) {
    Tensor ids = cast(node.input(1), Int64);
    Shape places{x.size(0), x.size(2)};
    Scalar first = ids.rank() < 2 ? ids.item() : Scalar(0);
    auto counted = [&](Scalars i) { return first + i[1]; };
    Tensor positions =
        ids.rank() < 2 ? map(places, Int64, counted) : requireShape(ids, places, "position_ids");
    return rotateByCache(node, x, 2, positions, pairs, node.flag("interleaved"));
  });
}

/// A token has a position in time, height and width, and each pair follows one of them.
Tensor expandMRotaryEmbedding(Node &node) {
  llvm::SmallVector<int64_t> sections = node.integers("mrope_section", 3, 0);
  if (llvm::any_of(sections, [](int64_t size) { return size < 0 || size > INT32_MAX; }))
    reject("'mrope_section' cannot be [{}]", fmt::join(sections, ", "));
  auto streamOf = [&](const Scalar &pair) {
    if (!node.flag("mrope_layout"))
      return (pair >= sections[0]).to(Int64) + (pair >= sections[0] + sections[1]).to(Int64);
    Scalar stream = pair % 3;
    return select(pair < 3 * select(stream == 1, sections[1], sections[2]), stream, 0);
  };
  return turnHeads(node, [&](const Tensor &x, const Scalar &pairs) {
    requirePairs(x, pairs);
    require(pairs == llvm::sum_of(sections), "'mrope_section' does not add up to {} pairs",
            {pairs});
    Tensor positions =
        requireShape(cast(node.input(1), Int64), {3, x.size(0), x.size(2)}, "position_ids");
    auto angles = [&](size_t input) {
      Tensor all = anglesAt(checkedCache(node, input, pairs), positions, pairs);
      return map(all.shape().drop_front(), all.type(), [&](Scalars i) {
        return all(joined(streamOf(i[2]), i)) * realOr(node, "scale", 1);
      });
    };
    Tensor cosines = angles(2);
    return rotate(x, 2, cosines, angles(3), node.flag("interleaved"));
  });
}

OpSchema declareRotary(const std::string &name) {
  return withAttributes(declare(name, {"input", "position_ids:J", "cos_cache", "sin_cache"}),
                        AttributeProto::INT,
                        {"num_heads", "rotary_embedding_dim", "interleaved", "is_packed_batching"})
      .Attr("scale", "", AttributeProto::FLOAT, false);
}

} // namespace

Tensor rotateByCache(const Node &node, const Tensor &x, size_t cosines, const Tensor &positions,
                     const Scalar &pairs, bool isInterleaved) {
  requirePairs(x, pairs);
  auto angles = [&](size_t input) {
    return anglesAt(checkedCache(node, input, pairs), positions, pairs);
  };
  Tensor turnedBy = angles(cosines);
  return rotate(x, 2, turnedBy, angles(cosines + 1), isInterleaved);
}

void addRotary(Registry &registry) {
  add(registry, declareRotary("RotaryEmbedding"), expandRotaryEmbedding, "no packed batching");
  add(registry,
      declareRotary("MRotaryEmbedding")
          .Attr("mrope_section", "", AttributeProto::INTS, true)
          .Attr("mrope_layout", "", AttributeProto::INT, false),
      expandMRotaryEmbedding, "no packed batching");
}

} // namespace eddy::importer::microsoft
