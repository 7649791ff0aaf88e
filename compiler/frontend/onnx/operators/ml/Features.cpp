// The operators of ai.onnx.ml that prepare features.

#include "compiler/frontend/onnx/emit/Bits.h"
#include "compiler/frontend/onnx/emit/Tables.h"
#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/Lists.h"
#include "compiler/frontend/onnx/operators/Pad.h"
#include "compiler/frontend/onnx/operators/ml/Models.h"

#include <bit>
#include <cmath>

namespace eddy::importer {
namespace {

using enum ElementType;

constexpr int64_t kNotFound = -1;

/// Finds the last position of a value in a constant list. NaN is equal to NaN.
class Categories {
public:
  explicit Categories(const Tensor &list) : type(list.type()), positions(positionsIn(list)) {}

  Scalar positionOf(const Scalar &value) const {
    if (value.type() != type)
      reject("its keys are {}, but X is {}", type, value.type());
    if (!isFloat(type))
      return positions.lookUp(value, kNotFound);
    Scalar bits = select(value == 0, 0, bitCast(value.to(Double), Int64));
    return positions.lookUp(select(isNaN(value), kKeyOfNaN, bits), kNotFound);
  }

private:
  static constexpr int64_t kKeyOfNaN = INT64_MAX;

  static std::map<int64_t, int64_t> positionsIn(const Tensor &list) {
    std::vector<int64_t> keys;
    if (isFloat(list.type()))
      for (double real : realsIn(list))
        keys.push_back(std::isnan(real) ? kKeyOfNaN : real == 0 ? 0 : std::bit_cast<int64_t>(real));
    else
      keys = integersIn(list);
    std::map<int64_t, int64_t> positions;
    for (auto [position, key] : llvm::enumerate(keys))
      positions[key] = static_cast<int64_t>(position);
    return positions;
  }

  ElementType type;
  Dictionary positions;
};

Scalar defaultValue(const Node &node, ElementType type) {
  std::optional<Tensor> given = optionalList(node, {"default_tensor"});
  if (given && given->type() != type)
    reject("its default is {}, but its values are {}", given->type(), type);
  llvm::StringRef name = type == String  ? "default_string"
                         : isFloat(type) ? "default_float"
                                         : "default_int64";
  return (given ? *given : requiredList(node, name)).item().to(type);
}

Tensor encode(const Node &node, const Tensor &keys, const Tensor &values) {
  if (lengthOfList(keys) != lengthOfList(values))
    reject("it has {} keys, but {} values", lengthOfList(keys), lengthOfList(values));
  Tensor x = node.input(0);
  Scalar fallback = defaultValue(node, values.type());
  if (lengthOfList(keys) == 0)
    return filledWith(x.shape(), fallback);
  Categories categories(keys);
  return map(x.shape(), values.type(), [&](Scalars i) {
    Scalar position = categories.positionOf(x(i));
    return select(position == kNotFound, fallback, values.stored(max(position, 0)));
  });
}

/// In the direction that the input's type calls for.
Tensor translate(const Node &node, const Tensor &strings, const Tensor &integers) {
  return node.datum(0).element == String ? encode(node, strings, integers)
                                         : encode(node, integers, strings);
}

Tensor expandCategoryMapper(Node &node) {
  return translate(node, requiredList(node, {"cats_strings"}), requiredList(node, {"cats_int64s"}));
}

Tensor expandLabelEncoder(Node &node) {
  if (node.has("classes_strings")) {
    Tensor classes = requiredList(node, {"classes_strings"});
    return translate(node, classes,
                     tableOf(llvm::to_vector(llvm::seq(lengthOfList(classes))), Int64));
  }
  return encode(
      node, requiredList(node, {"keys_strings", "keys_int64s", "keys_floats", "keys_tensor"}),
      requiredList(node, {"values_strings", "values_int64s", "values_floats", "values_tensor"}));
}

Tensor expandOneHotEncoder(Node &node) {
  Tensor x = node.input(0);
  Tensor list = requiredList(node, {"cats_strings", "cats_int64s"});
  Categories categories(list);
  Tensor positions = map(x.shape(), Int64, [&](Scalars i) {
    return categories.positionOf(x.type() == String ? x(i) : x(i).to(Int64));
  });
  if (!node.flag("zeros"))
    requireNone(
        positions, [](const Scalar &position) { return position == kNotFound; },
        "an element is in none of the categories");
  return map(joined(x.shape(), list.shape()), Float,
             [&](Scalars i) { return positions(i.drop_back()) == i.back(); });
}

Tensor expandArrayFeatureExtractor(Node &node) {
  Tensor x = node.input(0);
  Tensor indices = reshape(node.input(1), node.input(1).count());
  if (x.rank() == 0)
    fault("X cannot be a scalar");
  if (x.rank() == 1)
    x = unsqueeze(x, 0);
  requireNone(indices, [&](const Scalar &index) { return index < 0 || index >= x.size(-1); },
              "index {} is out of range for size {}", {x.size(-1)});
  return map(joined(x.shape().drop_back(), indices.shape()), x.type(),
             [&](Scalars i) { return x(joined(i.drop_back(), indices(i.back()))); });
}

Tensor expandFeatureVectorizer(Node &node) {
  llvm::SmallVector<int64_t> widths = node.integers("inputdimensions");
  checkLength("inputdimensions", widths.size(), node.inputCount());
  llvm::SmallVector<Tensor, 2> pieces;
  for (auto [input, width] : llvm::enumerate(widths)) {
    Tensor x = samplesOf(node, Float, input);
    requireValidShape(Scalar(width));
    Scalar kept = min(x.size(1), width);
    x = padWithConstant(slice(x, 1, 0, kept), {0, 0}, {0, width - kept}, 0);
    pieces.push_back(requireShape(x, {pieces.empty() ? x.size(0) : pieces[0].size(0), width}, "X"));
  }
  return concat(pieces, 1);
}

/// A list with one value, or one for each feature, in the shape of `x`.
Tensor perFeature(const Tensor &list, const Tensor &x) {
  return broadcastTo(lengthOfList(list) == 1 ? take(list, 0, 0) : list, x.shape());
}

Tensor expandBinarizer(Node &node) {
  Tensor x = node.input(0);
  return map(x.shape(), x.type(), [&](Scalars i) {
    return (isFloat(x.type()) ? x(i) : x(i).to(Double)) > node.real("threshold");
  });
}

Tensor expandImputer(Node &node) {
  Tensor x = node.input(0);
  bool isReal = isFloat(x.type());
  Tensor imputed =
      perFeature(requiredList(node, {isReal ? "imputed_value_floats" : "imputed_value_int64s"}), x);
  Scalar replaced =
      isReal ? Scalar(node.real("replaced_value_float")) : node.integer("replaced_value_int64");
  return map(x.shape(), x.type(), [&](Scalars i) {
    Scalar value = x(i).to(isReal ? x.type() : Int64);
    return select(value == replaced || (isNaN(value) && isNaN(replaced)), imputed(i).to(x.type()),
                  x(i));
  });
}

Tensor expandScaler(Node &node) {
  Tensor x = node.input(0);
  ElementType type = x.type() == Double ? Double : Float;
  auto setting = [&](llvm::StringRef name, float fallback) {
    return perFeature(optionalList(node, name).value_or(tableOf(std::array{fallback}, Float)), x);
  };
  Tensor offset = setting("offset", 0);
  Tensor scale = setting("scale", 1);
  return map(x.shape(), Float,
             [&](Scalars i) { return (x(i).to(type) - offset(i).to(type)) * scale(i).to(type); });
}

Tensor expandNormalizer(Node &node) {
  Tensor x = samplesOf(node, Float);
  llvm::StringRef norm = node.choice("norm", {"MAX", "L1", "L2"});
  Tensor totals =
      reduceAxes(norm == "MAX" ? Combine::Max : Combine::Add, x.shape(), 1, Float, [&](Scalars i) {
        return norm == "MAX" ? x(i) : norm == "L1" ? abs(x(i)) : x(i) * x(i);
      });
  Tensor normalised = map(x.shape(), Float, [&](Scalars i) {
    Scalar divisor = norm == "L2" ? sqrt(totals(i[0])) : totals(i[0]);
    return select(divisor == 0, x(i), x(i) / divisor);
  });
  return reshape(normalised, node.input(0).shape());
}

} // namespace

void addFeatureOperators(Registry &registry) {
  registry.add("ai.onnx.ml.ArrayFeatureExtractor", expandArrayFeatureExtractor);
  registry.add("ai.onnx.ml.Binarizer", expandBinarizer);
  registry.add("ai.onnx.ml.CategoryMapper", expandCategoryMapper);
  registry.add("ai.onnx.ml.FeatureVectorizer", expandFeatureVectorizer, "inputs of rank 1 or 2");
  registry.add("ai.onnx.ml.Imputer", expandImputer);
  registry.add("ai.onnx.ml.LabelEncoder", expandLabelEncoder);
  registry.add("ai.onnx.ml.Normalizer", expandNormalizer);
  registry.add("ai.onnx.ml.OneHotEncoder", expandOneHotEncoder);
  registry.add("ai.onnx.ml.Scaler", expandScaler);
}

} // namespace eddy::importer
