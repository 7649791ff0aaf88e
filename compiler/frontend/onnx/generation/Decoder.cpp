#include "compiler/frontend/onnx/generation/Decoder.h"

#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/support/Wildcards.h"

namespace eddy::importer::generation {
namespace {

using enum ElementType;

/// A negative size is open.
llvm::SmallVector<int64_t> declaredSizes(const onnx::ValueInfoProto &info) {
  return llvm::map_to_vector(info.type().tensor_type().shape().dim(), [](const auto &dimension) {
    return dimension.has_dim_value() ? dimension.dim_value() : -1;
  });
}

Tensor outputNamed(const llvm::StringMap<Tensor> &outputs, const std::string &name) {
  auto found = outputs.find(name);
  if (found == outputs.end())
    reject("it has no output '{}' that is a tensor of one rank", name);
  return found->second;
}

Tensor asDeclared(const Cache &cache, const Tensor &stored) {
  return cache.grows() ? moveAxis(stored, 0, *cache.state.growingAxis) : stored;
}

Tensor zeros(const Cache &cache, const Scalar &rows) {
  return rounded(filledWith(cache.shape(rows, 0), Scalar(0).to(cache.type)));
}

} // namespace

Shape Cache::shape(const Scalar &rows, const Scalar &length) const {
  Shape sizes;
  for (const Port::Dimension &dimension : *state.port.shape)
    if (dimension.size)
      sizes.emplace_back(Scalar(*dimension.size).to(Int64));
  return replaced(grows() ? inserted(sizes, 0, length) : sizes, batchAxis, rows);
}

Decoder::Decoder(std::optional<Network> firstGraph, Network laterGraph, Names given)
    : first(std::move(firstGraph)), later(std::move(laterGraph)), names(std::move(given)) {
  const onnx::GraphProto &graph = *later.graph->proto;
  for (const onnx::ValueInfoProto &input : graph.input()) {
    std::string role = names.roleOf(input.name());
    if (role == "use_cache_branch" && !first)
      first = later;
    if (auto sizes = declaredSizes(input); role == "input_ids")
      fixesBatch = !sizes.empty() && sizes[0] >= 0;
    llvm::StringRef name = input.name();
    if (std::optional<std::string> output = outputFor(input.name()))
      (name.contains(".encoder.") || name.contains("cross") ? crossCaches : caches)
          .push_back(describeCache(input, *output));
  }
  const auto &output = llvm::find_if(graph.output(), [&](const onnx::ValueInfoProto &one) {
    return names.roleOf(one.name()) == "logits";
  });
  if (output == graph.output().end())
    reject("the decoder has no output 'logits'");
  logits = output->name();
  llvm::SmallVector<int64_t> sizes = declaredSizes(*output);
  vocabulary = !sizes.empty() && sizes.back() > 0 ? sizes.back() : names.vocabulary.value_or(0);
  if (vocabulary <= 0 || vocabulary > INT32_MAX)
    reject("neither the decoder's logits nor a 'vocab_size' tell how many tokens there are");
}

std::optional<std::string> Decoder::outputFor(const std::string &input) const {
  if (names.roleOf(input) == "past_sequence_length")
    return std::nullopt;
  for (const auto &[past, present] : names.caches)
    if (std::optional<std::string> output = counterpart(input, past, present))
      return output;
  return std::nullopt;
}

Cache Decoder::describeCache(const onnx::ValueInfoProto &input, const std::string &output) const {
  Origin origin(Scope::context(), fmt::format("input '{}'", input.name()));
  llvm::SmallVector<int64_t> sizes = declaredSizes(input);
  // Keys and values may share a tensor, whose batch then comes second.
  int64_t batch = sizes.size() == 5 && sizes[0] == 2;
  if (sizes.size() < 2)
    reject("a cache must declare its shape, with an axis for the batch");
  sizes[batch] = 1;
  int32_t type = input.type().tensor_type().elem_type();
  Cache cache{{{input.name(), Port::Kind::Tensor, type, std::vector<Port::Dimension>(), -1}},
              output,
              attributed([&] { return elementTypeFromCode(type); })};
  for (auto [axis, size] : llvm::enumerate(sizes)) {
    Port::Dimension &dimension = cache.state.port.shape->emplace_back(size);
    if (size >= 0)
      continue;
    if (!cache.grows()) {
      cache.state.growingAxis = axis;
      dimension = {std::nullopt, "cached"};
    } else if (axis + 1 == sizes.size() && names.headSize) {
      dimension.size = names.headSize;
    } else {
      reject("the size of its axis {} is not known", axis);
    }
  }
  cache.batchAxis = batch + (cache.grows() && *cache.state.growingAxis > batch);
  return cache;
}

void Decoder::attendTo(const llvm::StringMap<Tensor> &encoded) {
  for (const auto &[name, tensor] : encoded)
    if (std::string role = names.roleOf(name.str());
        tensor.rank() == 3 && (role.ends_with("hidden_states") || role == "last_hidden_state")) {
      fixed.try_emplace("encoder_hidden_states", tensor);
      fixed.try_emplace("encoder_attention_mask", filledWith(tensor.shape().drop_back(), 1));
    }
  for (const Cache &cache : crossCaches)
    if (auto found = encoded.find(cache.output); found != encoded.end())
      fixed.try_emplace(cache.state.port.name, found->second);
}

Data Decoder::emptyCaches() const {
  return llvm::map_to_vector<2>(caches, [](const Cache &cache) { return Datum(zeros(cache, 1)); });
}

Tensor Decoder::feed(const onnx::ValueInfoProto &input, const Reading &reading) const {
  const auto &[sequences, seen, count, held, isFirst] = reading;
  Scalar rows = sequences.size(0), total = seen + count;
  std::string role = names.roleOf(input.name());
  llvm::SmallVector<int64_t> sizes = declaredSizes(input);
  auto single = [&](const Scalar &value) { return filledWith(Shape(sizes.size(), 1), value); };
  auto inPromptOr = [](const Tensor &ofPrompt, const Scalar &at, const Scalar &afterwards) {
    Scalar length = ofPrompt.size(0);
    return select(at < length, ofPrompt(min(at, length - 1)), afterwards);
  };
  auto positions = [&](Scalars shape) {
    return map(shape, Int64, [&](Scalars i) {
      Scalar at = seen + i.back();
      return padding
                 ? inPromptOr(padding->positions, at, padding->next + at - padding->mask.size(0))
                 : at;
    });
  };
  if (role == "input_ids" || role == "decoder_input_ids")
    return takesWholeSequence ? slice(sequences, 1, 0, total) : slice(sequences, 1, seen, count);
  if (role == "attention_mask" || role == "decoder_attention_mask")
    return map({rows, total}, Int64,
               [&](Scalars i) { return padding ? inPromptOr(padding->mask, i[1], 1) : Scalar(1); });
  // Rotation by several axes takes a position for each, and text has the same in all.
  if (role == "position_ids")
    return sizes.size() == 3 && sizes[0] > 0 ? positions({sizes[0], rows, count})
                                             : positions({rows, count});
  if (role == "cache_position")
    return positions(count);
  if (role == "use_cache_branch")
    return single(!isFirst);
  if (role == "num_logits_to_keep" || role == "logits_to_keep")
    return single(1);
  for (auto [cache, stored] : llvm::zip_equal(caches, held))
    if (cache.state.port.name == input.name())
      return asDeclared(cache, reshape(stored.versions[0], cache.shape(rows, seen)));
  for (const std::string &key : {input.name(), role})
    if (auto found = fixed.find(key); found != fixed.end())
      return broadcastTo(found->second, replaced(found->second.shape(), 0, rows));
  for (const Cache &cache : crossCaches)
    if (cache.state.port.name == input.name() && isFirst)
      return asDeclared(cache, zeros(cache, rows));
  reject("a generator has nothing to give it");
}

Decoder::Step Decoder::step(const Tensor &sequences, const Scalar &seen, const Scalar &count,
                            const Data &held, bool isFirst) {
  Reading reading{sequences, seen, count, held, isFirst};
  llvm::StringMap<Tensor> outputs =
      (isFirst ? *first : later).run([&](const auto &input) { return feed(input, reading); });
  if (isFirst)
    attendTo(outputs);

  Origin origin(Scope::context(), "the decoder");
  Scalar rows = sequences.size(0);
  Tensor scores = outputNamed(outputs, logits);
  if (scores.rank() == 3) {
    require(scores.size(1) > 0, "it gives no logits");
    scores = take(scores, 1, scores.size(1) - 1);
  }
  if (scores.rank() == 2 && scores.size(1).constant() > vocabulary)
    scores = slice(scores, 1, 0, vocabulary);
  Step step{cast(requireShape(scores, {rows, vocabulary}, "the last logits"), Float)};
  for (const Cache &cache : caches) {
    Tensor next = outputNamed(outputs, cache.output);
    std::string role = fmt::format("the output '{}'", cache.output);
    requireRank(next, std::ssize(*cache.state.port.shape), role);
    if (cache.grows())
      next = moveAxis(next, *cache.state.growingAxis, 0);
    step.caches.push_back(
        rounded(cast(requireShape(next, cache.shape(rows, seen + count), role), cache.type)));
  }
  return step;
}

} // namespace eddy::importer::generation
