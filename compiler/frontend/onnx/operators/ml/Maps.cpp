// The operators of ai.onnx.ml that make maps or read them.

#include "compiler/frontend/onnx/emit/Tables.h"
#include "compiler/frontend/onnx/model/ConstantStrings.h"
#include "compiler/frontend/onnx/operators/Cast.h"
#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/Lists.h"
#include "compiler/frontend/onnx/operators/Search.h"
#include "compiler/frontend/onnx/operators/ml/Models.h"

namespace eddy::importer {
namespace {

using enum ElementType;

/// The last position of each label, in the order of the labels.
std::vector<int64_t> sortedPositions(const auto &labels) {
  std::map<std::remove_cvref_t<decltype(labels[0])>, int64_t> positions;
  for (int position = 0; position < labels.size(); ++position)
    positions[labels[position]] = position;
  auto sorted = llvm::make_second_range(positions);
  return {sorted.begin(), sorted.end()};
}

/// Each map has its keys in order, as onnxruntime's have.
Datum expandZipMap(Node &node) {
  Tensor labels = requiredList(node, {"classlabels_strings", "classlabels_int64s"});
  Tensor x = samplesOf(node, Float);
  require(x.size(1) == labels.size(0), "X has {} columns, but there are {} labels",
          {x.size(1), labels.size(0)});
  std::vector<int64_t> order =
      labels.type() == String ? sortedPositions(node.attribute("classlabels_strings").strings())
                              : sortedPositions(node.attribute("classlabels_int64s").ints());
  std::vector<int64_t> keys = integersIn(labels);
  Tensor values = x;
  if (order.size() != keys.size() || !llvm::is_sorted(order)) {
    Tensor columns = tableOf(order, Int64);
    values = map({x.size(0), columns.size(0)}, Float,
                 [&](Scalars i) { return x({i[0], columns(i[1])}); });
  }
  Datum maps = reshape(values, values.count());
  maps.mapIndex = {
      tableOf(llvm::map_to_vector(order, [&](int64_t at) { return keys[at]; }), labels.type()),
      map(x.size(0), Int64, [&](Scalars i) { return (i[0] + 1) * values.size(1); })};
  return maps;
}

/// The entries of a map. The runtime has checked that there is a value for each key.
struct Entries {
  Tensor keys, values;
};

Entries entriesOf(const Node &node) {
  const Datum &x = node.datum(0);
  return {x.mapIndex[0], requireShape(x.versions[0], x.mapIndex[0].shape(), "the values")};
}

/// `initial` with each value at the position that `positionOf` gives its key, if there is such.
Tensor spread(const Entries &entries, const Tensor &initial,
              llvm::function_ref<Scalar(const Scalar &)> positionOf) {
  if (initial.size(0).is(0))
    return initial;
  return scatter(initial, entries.keys.shape(), 0, [&](Scalars i, const Destination &to) {
    Scalar position = positionOf(entries.keys(i));
    onlyIf(position >= 0 && position < initial.size(0),
           [&] { to.store(position, entries.values(i)); });
  });
}

Tensor expandDictVectorizer(Node &node) {
  Entries entries = entriesOf(node);
  ElementType type = entries.values.type();
  llvm::StringRef name = entries.keys.type() == String ? "string_vocabulary" : "int64_vocabulary";
  std::vector<int64_t> words = integersIn(requiredList(node, name));
  // A word may be in the vocabulary more than once.
  std::map<int64_t, int64_t> firstPositions;
  std::vector<int64_t> sources;
  for (auto [position, word] : llvm::enumerate(words))
    sources.push_back(firstPositions.try_emplace(word, position).first->second);
  Dictionary positions(firstPositions);
  Tensor found = spread(entries, filledWith(Scalar(words.size()), Scalar(0).to(type)),
                        [&](const Scalar &key) { return positions.lookUp(key, -1); });
  if (firstPositions.size() == words.size())
    return unsqueeze(found, 0);
  Tensor source = tableOf(sources, Int64);
  return unsqueeze(map(found.shape(), type, [&](Scalars i) { return found(source(i)); }), 0);
}

/// Floats become strings with six decimals, as in onnxruntime.
Tensor converted(const Tensor &values, ElementType type) {
  if (values.type() == type)
    return values;
  if (type == String)
    return routine("format_decimals", {values.value(), values.count().value()}, values.shape(),
                   String)[0];
  return cast(values.type() == String ? parseNumbers(values, type) : values, type);
}

Tensor valuesByKey(const Entries &entries) {
  Scalar count = entries.keys.size(0);
  Tensor order = topK(entries.keys, 0, count, /*wantsLargest=*/false)[1];
  return map(count, entries.values.type(), [&](Scalars i) { return entries.values(order(i)); });
}

Tensor expandCastMap(Node &node) {
  llvm::StringRef target = node.choice("cast_to", {"TO_FLOAT", "TO_STRING", "TO_INT64"});
  ElementType type = target == "TO_FLOAT" ? Float : target == "TO_STRING" ? String : Int64;
  Entries entries = entriesOf(node);
  if (node.choice("map_form", {"DENSE", "SPARSE"}) == "DENSE")
    return unsqueeze(converted(valuesByKey(entries), type), 0);

  Scalar width = node.integer("max_map");
  requireValidShape(width);
  requireNone(entries.keys, [](const Scalar &key) { return key < 0; }, "the key {} is negative");
  auto stringOf = [](const char *text) {
    return Scalar(Scalar(ConstantStrings::handleOf(text)).value(), String);
  };
  auto itself = [](const Scalar &key) { return key; };
  if (type == String)
    return unsqueeze(spread({entries.keys, converted(entries.values, type)},
                            filledWith(width, stringOf("0.f")), itself),
                     0);
  // The conversion comes last, since a string that is left out need not be a number.
  Scalar zero = entries.values.type() == String ? stringOf("0") : Scalar(0).to(Float);
  return unsqueeze(converted(spread(entries, filledWith(width, zero), itself), type), 0);
}

} // namespace

void addMapOperators(Registry &registry) {
  registry.add("ai.onnx.ml.CastMap", expandCastMap);
  registry.add("ai.onnx.ml.DictVectorizer", expandDictVectorizer);
  registry.add("ai.onnx.ml.ZipMap", expandZipMap);
}

} // namespace eddy::importer
