// BeamSearch, WhisperBeamSearch, GreedySearch and Sampling: a generator's loop for each row of the
// batch, around the node's own graphs.

#include "compiler/frontend/onnx/emit/RunningTotals.h"
#include "compiler/frontend/onnx/generation/Generation.h"
#include "compiler/frontend/onnx/operators/microsoft/Schemas.h"

namespace eddy::importer::microsoft {
namespace {

using namespace generation;
using enum ElementType;

enum class Method : uint8_t { Beams, Greedy, Sampling };

const std::vector<llvm::StringRef> kBeamInputs{"input_ids:X",
                                               "max_length:I",
                                               "min_length:I?",
                                               "num_beams:I",
                                               "num_return_sequences:I",
                                               "length_penalty?",
                                               "repetition_penalty?",
                                               "vocab_mask:I?",
                                               "prefix_vocab_mask:I?",
                                               "attention_mask:I?",
                                               "decoder_input_ids:I?",
                                               "logits_processor:I?",
                                               "cross_qk_layer_head:I?",
                                               "extra_decoding_ids:I?",
                                               "temperature?"};
const std::vector<llvm::StringRef> kSamplingInputs{
    "input_ids:I",         "max_length:I",     "min_length:I?",
    "repetition_penalty?", "vocab_mask:I?",    "prefix_vocab_mask:I?",
    "attention_mask:I?",   "presence_mask:I?", "seed:I?"};

class Search {
public:
  Search(const Node &node, Method method)
      : node(node), method(method), source(node.input(0)), pad(node.integer("pad_token_id")),
        maxLength(node.scalar(1).to(Int64)) {
    if (source.rank() < 2)
      fault("input_ids must have a batch and a length");
    if (node.has("encoder") != (node.integer("model_type", node.has("encoder")) != 0))
      reject("'model_type' must be 0 without an encoder, and not 0 with one");
    if (int64_t end = node.integer("eos_token_id"); end >= 0)
      settings.endTokens = {end};
    settings.noRepeatNgramSize = node.integer("no_repeat_ngram_size", 0);
    settings.fewestKept = std::clamp<int64_t>(node.integer("min_tokens_to_keep", 1), 1, INT32_MAX);
    settings.earlyStopping =
        node.flag("early_stopping") ? EarlyStopping::WhenEnough : EarlyStopping::WhenUnlikely;
    settings.scoresAsOnnxruntime = true;
  }

  Data expand() const {
    require(source.count() > 0, "input_ids is empty");
    require(scalarOr("logits_processor", 0) == 0, "timestamps are not supported");
    require(maxLength > 0, "max_length cannot be {}", {maxLength});
    Scalar beams = scalarOr("num_beams", 1), kept = scalarOr("num_return_sequences", 1);
    require(kept >= 1 && kept <= beams && beams <= kMaxBeams,
            "it cannot give {} sequences from {} beams, of which there may be {}",
            {kept, beams, kMaxBeams});
    return Loop{source.size(0)}.runOrReject([&](const Scalar &row, const Data &) {
      return Trip{.scanned = searchRow(row, beams, kept)};
    });
  }

private:
  std::optional<Tensor> input(llvm::StringRef name) const {
    const auto &all = method == Method::Beams ? kBeamInputs : kSamplingInputs;
    auto isNamed = [&](llvm::StringRef port) { return port.rtrim('?').split(':').first == name; };
    return node.optionalInput(llvm::find_if(all, isNamed) - all.begin());
  }

  /// Of the type of `fallback`.
  Scalar scalarOr(llvm::StringRef name, const Scalar &fallback) const {
    std::optional<Tensor> given = input(name);
    return (given ? given->item() : fallback).to(isFloat(fallback.type()) ? Float : Int64);
  }

  std::optional<Tensor> rowOf(llvm::StringRef name, const Scalar &row, const Scalar &length) const {
    std::optional<Tensor> all = input(name);
    if (!all)
      return std::nullopt;
    requireRank(*all, 2, name);
    Shape shape{source.size(0), length.exists() ? length : all->size(1)};
    return cast(take(requireShape(*all, shape, name), 0, row), Int64);
  }

  Network network(llvm::StringRef name) const {
    Network graph{&node.subgraph(name), [this, name](const Arguments &arguments) {
                    return node.evaluateWithGaps(name, arguments);
                  }};
    graph.narrowToLastPosition({}, node.graphImporter());
    return graph;
  }

  /// An encoder that gives logits also takes the decoder's first step.
  bool encoderDecodes() const {
    return node.has("encoder") &&
           llvm::any_of(node.subgraph("encoder").proto->output(),
                        [](const auto &output) { return output.name() == "logits"; });
  }

  Decoder makeDecoder() const {
    std::optional<Network> first;
    if (encoderDecodes() || node.has("init_decoder"))
      first = network(encoderDecodes() ? "encoder" : "init_decoder");
    generation::Names names;
    if (int64_t size = node.integer("vocab_size", -1); size > 0)
      names.vocabulary = size;
    Decoder decoder(first, network("decoder"), names);
    decoder.vocabulary = std::min(decoder.vocabulary, names.vocabulary.value_or(INT64_MAX));
    return decoder;
  }

  /// Returns the decoder's first tokens.
  Tensor startAfterEncoder(const Scalar &row, Decoder &decoder) const {
    Tensor own = slice(source, 0, row, 1);
    decoder.give("encoder_input_ids", own);
    std::optional<Tensor> mask;
    if (own.rank() == 2) {
      // Only padding on the left is masked, since the end token may be the same.
      Scalar padded = reduceAll(Combine::Min, own.size(1), Int64, [&](Scalars i) {
        return select(own({0, i[0]}) == pad, own.size(1), i[0]);
      });
      Tensor derived = map(own.size(1), Int64, [&](Scalars i) { return i[0] >= padded; });
      mask = unsqueeze(rowOf("attention_mask", row, own.size(1)).value_or(derived), 0);
      decoder.give("encoder_attention_mask", *mask);
    }
    if (!encoderDecodes())
      decoder.attendTo(network("encoder").run([&](const onnx::ValueInfoProto &info) {
        return mask && llvm::StringRef(info.name()).ends_with("mask") ? *mask : own;
      }));
    const auto &inputs = node.subgraph("decoder").proto->input();
    const auto &shape =
        inputs.empty() ? onnx::TensorShapeProto() : inputs[0].type().tensor_type().shape();
    decoder.takesWholeSequence = shape.dim_size() != 2 || shape.dim(1).dim_value() != 1;
    std::optional<Tensor> given = rowOf("decoder_input_ids", row, Scalar());
    return given.value_or(Tensor::fromList(Scalar(node.integer("decoder_start_token_id", -1))));
  }

  Tensor startAfterPadding(const Scalar &row, Decoder &decoder) const {
    requireRank(source, 2, "input_ids");
    Tensor tokens = cast(take(source, 0, row), Int64);
    Scalar length = tokens.size(0);
    Tensor isReal = map(length, Int64, [&](Scalars i) { return tokens(i) != pad; });
    Tensor counts = runningSums(isReal);
    decoder.padding = {rowOf("attention_mask", row, length).value_or(isReal),
                       map(length, Int64, [&](Scalars i) { return isReal(i) * (counts(i) - 1); }),
                       counts(length - 1)};
    return tokens;
  }

  Request requestFor(const Scalar &row, const Scalar &length, int64_t vocabulary) const {
    require(maxLength > length && length > 0, "max_length is {}, but the prompt has {} tokens",
            {maxLength, length});
    bool samples = method == Method::Sampling;
    auto real = [&](llvm::StringRef name, double fallback) {
      return Scalar(samples && node.has(name) ? node.real(name) : fallback).to(Float);
    };
    Request request{.promptLength = length,
                    .most = maxLength - length,
                    .least = scalarOr("min_length", 0) - length,
                    .temperature = real("temperature", samples),
                    .topP = real("top_p", 0),
                    .repetitionPenalty = scalarOr("repetition_penalty", 1.0),
                    .lengthPenalty = scalarOr("length_penalty", 1.0)};
    require(request.repetitionPenalty > 0, "repetition_penalty must be positive");
    if (input("temperature")) {
      Scalar given = scalarOr("temperature", 1.0);
      request.divisor = select(given > 0, given, 1);
    }
    if (input("seed"))
      request.seed = scalarOr("seed", 0) * source.size(0) + row;

    auto biasFrom = [&](const std::optional<Tensor> &mask, const std::optional<Tensor> &present) {
      return map(Scalar(vocabulary), Float, [&](Scalars i) {
        Scalar lowered =
            present ? -(*present)(i).to(Float) * real("presence_penalty", 0) * request.temperature
                    : Scalar(0).to(Float);
        return mask ? select((*mask)(i) == 0, Scalar::lowest(Float), lowered) : lowered;
      });
    };
    std::optional<Tensor> mask = input("vocab_mask"),
                          present = rowOf("presence_mask", row, vocabulary);
    if (mask)
      mask = requireShape(*mask, Scalar(vocabulary), "vocab_mask");
    if (mask || present)
      request.bias = biasFrom(mask, present);
    if (std::optional<Tensor> first = rowOf("prefix_vocab_mask", row, vocabulary))
      request.firstBias = biasFrom(first, std::nullopt);
    return request;
  }

  Data searchRow(const Scalar &row, const Scalar &beams, const Scalar &kept) const {
    Decoder decoder = makeDecoder();
    Tensor prompt =
        node.has("encoder") ? startAfterEncoder(row, decoder) : startAfterPadding(row, decoder);
    requireTokens(prompt, decoder.vocabulary);
    Request request = requestFor(row, prompt.size(0), decoder.vocabulary);
    request.beams = beams;
    Scoring scoring(settings, request);
    Generated made =
        generate(decoder, scoring, {prompt, 0, decoder.emptyCaches()}, method == Method::Beams,
                 [](const Scalar &, const Scalar &, const Scalar &on) { return on; });
    // The end token is not part of a result.
    auto padded = [&](const Scalar &at, const Scalar &length, auto &&tokenAt) {
      Scalar token = tokenAt(clamp(at, 0, max(length - 1, 0)));
      return select(at >= length || (at >= prompt.size(0) && scoring.isEnd(token)), pad, token);
    };
    if (method != Method::Beams) {
      const Tensor &tokens = made.sequence.tokens;
      return {
          map(maxLength, Int32, [&](Scalars i) { return padded(i[0], tokens.size(0), tokens); })};
    }
    Hypotheses found = searchBeams(decoder, scoring, made);
    Tensor sequences = map({kept, maxLength}, Int32, [&](Scalars i) {
      return padded(i[1], found.lengths(i[0]),
                    [&](const Scalar &at) { return found.sequences({i[0], at}); });
    });
    std::optional<Tensor> penalty = input("length_penalty");
    return {sequences, cast(slice(found.scores, 0, 0, kept), penalty ? penalty->type() : Float)};
  }

  const Node &node;
  Method method;
  Tensor source;
  int64_t pad;
  Scalar maxLength;
  Settings settings;
};

void addSearch(Registry &registry, Method method, const OpSchema &declared, Names integers,
               const std::string &limits) {
  OpSchema schema =
      withAttributes(withAttributes(declared, AttributeProto::INT, integers), AttributeProto::INT,
                     {"eos_token_id!", "pad_token_id!", "decoder_start_token_id",
                      "no_repeat_ngram_size", "model_type", "vocab_size"});
  add(
      registry,
      withAttributes(schema, AttributeProto::GRAPH, {"decoder!", "init_decoder", "encoder"}),
      [method](Node &node) { return Search(node, method).expand(); },
      "no shared buffer for past and present" + limits);
}

} // namespace

void addSearches(Registry &registry) {
  Names beams = kBeamInputs, sampling = kSamplingInputs;
  addSearch(
      registry, Method::Beams,
      declare("BeamSearch", beams.drop_back(3), {"sequences:I", "sequences_scores?", "scores?"}),
      {"early_stopping"}, ", or scores of each step");
  addSearch(
      registry, Method::Beams,
      declare("WhisperBeamSearch", beams,
              {"sequences:I", "sequences_scores?", "scores?", "cross_qk:V?", "non_speech_probs?"}),
      {"early_stopping", "decoder_output_cross_qk", "translate_token_id", "transcribe_token_id",
       "start_of_lm_token_id", "no_speech_token_id", "no_timestamps_token_id",
       "beginning_timestamp_token_id"},
      ", timestamps, or outputs past the second");
  addSearch(registry, Method::Greedy,
            declare("GreedySearch", sampling.drop_back(2), {"sequences:I"}), {}, "");
  addSearch(registry, Method::Sampling,
            withAttributes(declare("Sampling", sampling, {"sequences:I", "filtered_logits?"}),
                           AttributeProto::FLOAT,
                           {"temperature", "top_p", "filter_value", "presence_penalty"}),
            {"min_tokens_to_keep", "custom"}, ", or filtered logits; its own random numbers");
}

} // namespace eddy::importer::microsoft
