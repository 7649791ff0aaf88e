// Rotary position embedding. The schema's function cannot split the heads of an empty input.

#include "compiler/frontend/onnx/operators/Attention.h"
#include "compiler/frontend/onnx/operators/Expansion.h"

namespace eddy::importer {
namespace {

/// The cosines or sines for each `[batch, position, pair]` of `shape`.
Tensor readAngles(const Node &node, size_t input, llvm::StringRef role, Scalars shape) {
  Tensor cache = node.input(input);
  requireRank(cache, node.hasInput(3) ? 2 : 3, role);
  require(cache.size(-1) >= shape[2], role.str() + " of shape {} is too narrow for {} pairs",
          {cache.shape(), shape[2]});
  if (!node.hasInput(3))
    return broadcastTo(slice(cache, 2, 0, shape[2]), shape);
  Tensor positions = node.input(3);
  requireRank(positions, 2, "position_ids");
  return broadcastTo(anglesAt(cache, positions, shape[2]), shape);
}

Tensor expandRotaryEmbedding(Node &node) {
  Tensor given = node.input(0);
  Tensor x = given;
  int64_t time = given.rank() == 3 ? 1 : 2;
  if (given.rank() == 3) {
    int64_t heads = node.integer("num_heads");
    require(heads > 0 && x.size(2) % heads == 0, "X of shape {} does not have {} heads",
            {x.shape(), heads});
    x = reshape(x, {x.size(0), x.size(1), heads, x.size(2) / heads});
  }
  requireRank(x, 4, "X");
  Scalar rotated =
      node.flag("rotary_embedding_dim") ? node.integer("rotary_embedding_dim") : x.size(3);
  require(rotated >= 0 && rotated <= x.size(3) && rotated % 2 == 0,
          "cannot rotate {} of a head's {} features in pairs", {rotated, x.size(3)});
  Scalar pairs = rotated / 2;
  Tensor cosines = readAngles(node, 1, "cos_cache", {x.size(0), x.size(time), pairs});
  Tensor sines = readAngles(node, 2, "sin_cache", {x.size(0), x.size(time), pairs});
  return reshape(rotate(x, time, cosines, sines, node.flag("interleaved")), given.shape());
}

} // namespace

Tensor anglesAt(const Tensor &cache, const Tensor &positions, const Scalar &pairs) {
  Scalar rows = cache.size(0);
  requireNone(positions, [&](const Scalar &at) { return at < -rows || at >= rows; },
              "position {} is out of range for size {}", {rows});
  return map(joined(positions.shape(), pairs), cache.type(), [&](Scalars i) {
    return cache.stored({fromFront(positions(i.drop_back()), rows), i.back()});
  });
}

Tensor rotate(const Tensor &x, int64_t time, const Tensor &cosines, const Tensor &sines,
              bool isInterleaved) {
  Scalar pairs = cosines.size(2), rotated = pairs * 2;
  Tensor first = slice(x, 3, 0, pairs, isInterleaved ? 2 : 1);
  Tensor second = isInterleaved ? slice(x, 3, 1, pairs, 2) : slice(x, 3, pairs, pairs);
  auto turned = [&](bool isSecond) {
    Tensor half = map(first.shape(), x.type(), [&](Scalars i) {
      Index angle{i[0], i[time], i[3]};
      return isSecond ? sines(angle) * first(i) + cosines(angle) * second(i)
                      : cosines(angle) * first(i) - sines(angle) * second(i);
    });
    return isInterleaved ? unsqueeze(half, 4) : half;
  };
  Tensor both = reshape(concat({turned(false), turned(true)}, isInterleaved ? 4 : 3),
                        replaced(x.shape(), 3, rotated));
  return concat({both, slice(x, 3, rotated, x.size(3) - rotated)}, 3);
}

void addRotaryOperators(Registry &registry) {
  registry.add("RotaryEmbedding", expandRotaryEmbedding);
}

} // namespace eddy::importer
