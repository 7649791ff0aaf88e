#include "compiler/frontend/generator/Import.h"

#include "compiler/frontend/generator/Interface.h"
#include "compiler/frontend/onnx/Inputs.h"
#include "compiler/frontend/onnx/LoadedModel.h"
#include "compiler/frontend/onnx/Outputs.h"
#include "compiler/frontend/onnx/emit/Branch.h"
#include "compiler/frontend/onnx/emit/RunningTotals.h"
#include "compiler/frontend/onnx/generation/Generation.h"
#include "compiler/frontend/onnx/operators/Expansion.h"

namespace eddy {
namespace {

using namespace importer;
using namespace importer::generation;
using enum ElementType;

/// It asks only once whether anyone watches. If not, a GPU never waits for the host.
Show tokenShow() {
  Scalar isWatched = routine("is_watched", {}, Scalar(1), Int64)[0].item() != 0;
  return [=](const Scalar &number, const Scalar &token, const Scalar &mayGoOn) {
    auto show = [&] {
      auto arguments = valuesOf({number, token, mayGoOn.to(Int64)});
      return routine("show_token", arguments, Scalar(1), Int64)[0].item() != 0;
    };
    return ifElse(isWatched, show, [&] { return mayGoOn; });
  };
}

/// Shows the tokens after the prompt, and cuts them off where the caller says stop.
Tensor showAll(const Tensor &tokens, const Scalar &promptLength, const Show &showToken) {
  Loop loop{tokens.size(0) - promptLength, {Tensor::fromScalar(promptLength)}};
  Data shown = loop.runInfallible([&](const Scalar &number, const Data &) {
    Scalar at = promptLength + number;
    return Trip{.carried = {Tensor::fromScalar(at + 1)},
                .goOn = showToken(number, tokens(at), true)};
  });
  return slice(tokens, 0, 0, shown[0].versions[0].item());
}

Port tokenPort(const char *name, const char *axis, int64_t position) {
  return {name, Port::Kind::Tensor, onnx::TensorProto::INT64,
          axis ? std::vector<Port::Dimension>{{std::nullopt, axis}}
               : std::vector<Port::Dimension>(),
          position};
}

class GeneratorBuilder {
public:
  GeneratorBuilder(const std::filesystem::path &root, const InputOptions &options,
                   const CustomOperators &customOperators, ImportedModel &imported)
      : root(root), options(options), customOperators(customOperators), imported(imported),
        signature(imported.signature), folder(readFolder(root, options.variant)) {}

  llvm::SmallVector<mlir::Value> build() {
    Decoder decoder = loadDecoder();
    std::optional<Network> encoder;
    if (!folder.encoder.empty())
      encoder = load(folder.encoder);
    GeneratorInputs inputs(encoder ? &sourceOf(*encoder) : nullptr, options, models[0].importer,
                           signature);

    Origin origin(Scope::context(), "the generator");
    Sequence start = encoder ? Sequence{startTokens(inputs), 0, decoder.emptyCaches()}
                             : afterLastSequence(inputs, decoder);
    requireTokens(start.tokens, decoder.vocabulary);
    Scalar promptLength = start.tokens.size(0);
    if (encoder && !folder.settings.languages.empty()) {
      for (const Tokens *tokens : {&folder.settings.languages, &folder.settings.afterLanguage})
        for (int64_t token : *tokens)
          checkedIndex(token < 0 ? decoder.vocabulary : token, decoder.vocabulary, "a start token");
      promptLength = promptLength + select(inputs.isGiven("decoder_input_ids"), 0,
                                           1 + folder.settings.afterLanguage.size());
    }
    Request request = inputs.request(folder, promptLength);
    if (encoder)
      encode(*encoder, inputs.prompt(), decoder);
    Sequence end = complete(decoder, Scoring(folder.settings, request), start);
    listFiles();

    signature.isGenerator = true;
    signature.outputs = {tokenPort("tokens", "generated", 0)};
    llvm::SmallVector<mlir::Value> results{
        resultOf(slice(end.tokens, 0, promptLength, max(end.tokens.size(0) - promptLength, 0)))};
    if (encoder)
      return results;
    results.append({resultOf(end.tokens), end.seen.value()});
    for (const Datum &cache : end.caches)
      results.push_back(resultOf(cache.versions[0]));
    return results;
  }

private:
  Network load(const std::filesystem::path &file) {
    try {
      models.emplace_back(root / file, customOperators, *imported.module);
    } catch (const Error &error) {
      throw Error("{}: {}", file.string(), error.what());
    }
    LoadedModel &model = models.back();
    Network network{&model.graph, [&model, file](const Arguments &arguments) {
                      return model.importer.evaluate(model.graph, arguments, nullptr,
                                                     " in " + file.string());
                    }};
    if (file != folder.encoder)
      network.narrowToLastPosition(folder.names, model.importer);
    return network;
  }

  Decoder loadDecoder() {
    Network later = load(folder.decoder);
    signature.metadata = models[0].metadata;
    return {folder.firstDecoder.empty() ? std::optional<Network>() : load(folder.firstDecoder),
            later, folder.names};
  }

  bool isMask(const onnx::ValueInfoProto &input) const {
    return folder.names.roleOf(input.name()).ends_with("attention_mask");
  }

  const onnx::ValueInfoProto &sourceOf(const Network &encoder) const {
    llvm::SmallVector<const onnx::ValueInfoProto *> sources;
    for (auto [symbol, info] : llvm::zip(encoder.graph->inputs, encoder.graph->proto->input()))
      if (!symbol->initializer && !isMask(info))
        sources.push_back(&info);
    if (sources.size() != 1)
      throw Error("{} must have one input beside its mask, but has {}", folder.encoder.string(),
                  sources.size());
    return *sources[0];
  }

  void encode(const Network &encoder, const Tensor &source, Decoder &decoder) const {
    require(source.count() > 0, "the prompt is empty");
    if (source.type() == Int64) {
      requireTokens(source, folder.names.vocabulary.value_or(decoder.vocabulary));
      if (folder.encoderContext)
        require(source.size(0) <= *folder.encoderContext,
                "the prompt has {} tokens, but the encoder's context is {}",
                {source.size(0), *folder.encoderContext});
    }
    decoder.attendTo(encoder.run([&](const onnx::ValueInfoProto &input) {
      return isMask(input) ? filledWith({1, source.size(0)}, 1) : unsqueeze(source, 0);
    }));
  }

  Tensor startTokens(const GeneratorInputs &inputs) const {
    Tensor given = inputs.tensorOr("decoder_input_ids", Tensor::fromList(scalarsOf(folder.start)));
    require(given.size(0) > 0,
            folder.start.empty()
                ? "give decoder_input_ids: the folder has no decoder_start_token_id"
                : "decoder_input_ids is empty");
    if (!folder.addsStart)
      return given;
    return changedIf(given(Scalar(0)) != folder.start[0], given,
                     [&] { return concat({Tensor::fromList(Scalar(folder.start[0])), given}, 0); });
  }

  /// Adds the states. With `resume`, the prompt goes on from them.
  Sequence afterLastSequence(const GeneratorInputs &inputs, const Decoder &decoder) {
    auto add = [&](const StatePort &state) {
      return addState(signature.states.emplace_back(state));
    };
    Tensor history = add({tokenPort("sequence", "length", -1), 0});
    Scalar cached = add({tokenPort("cached", nullptr, -1)}).item();
    Data caches;
    for (const Cache &cache : decoder.caches)
      caches.push_back(add(cache.state));

    Scalar resumes = inputs.scalarOr("resume", false);
    Scalar kept = select(resumes, history.size(0), 0), seen = select(resumes, cached, 0);
    Scalar isSound = seen >= 0 && seen <= kept;
    for (auto [cache, held] : llvm::zip_equal(decoder.caches, caches))
      if (cache.grows())
        isSound = isSound && (!resumes || held.versions[0].size(0) == seen);
    require(isSound, "the states that were written disagree on how many tokens are cached");
    assumeWithin(seen, 0, kMaxSize);
    for (auto [cache, held, empty] : llvm::zip_equal(decoder.caches, caches, decoder.emptyCaches()))
      held = cache.grows()
                 ? slice(held.versions[0], 0, 0, seen)
                 : changedIf(!resumes, held.versions[0], [&] { return empty.versions[0]; });
    Tensor tokens = concat({slice(history, 0, 0, kept), inputs.prompt()}, 0);
    require(tokens.size(0) > (decoder.caches.empty() ? 0 : seen), "the prompt is empty");
    return {tokens, seen, caches};
  }

  /// After a beam search, the caches hold the prompt alone. A later run reads the rest.
  static Sequence complete(Decoder &decoder, const Scoring &scoring, const Sequence &start) {
    const Request &request = scoring.request;
    Scalar searches = request.beams > 1 && request.most > 0;
    if (!decoder.takesSeveralRows()) {
      require(!searches, "num_beams is {}, but the decoder takes a batch of one", {request.beams});
      searches = false;
    }
    Show showToken = tokenShow();
    Generated made = generate(decoder, scoring, start, searches, showToken);
    made.sequence.tokens = changedIf(searches, made.sequence.tokens, [&] {
      Hypotheses found = searchBeams(decoder, scoring, made);
      Scalar length = clamp(found.lengths(Scalar(0)), 0, found.sequences.size(1));
      require(length > 0, "the settings rule out every sequence");
      return showAll(slice(take(found.sequences, 0, 0), 0, 0, length), request.promptLength,
                     showToken);
    });
    return made.sequence;
  }

  void listFiles() const {
    for (const std::filesystem::path &config : folder.configs)
      imported.externalFiles.insert(root / config);
    for (const LoadedModel &model : models) {
      imported.externalFiles.insert(model.file.path);
      imported.externalFiles.merge(model.tensors.externalFiles());
    }
  }

  const std::filesystem::path &root;
  const InputOptions &options;
  const CustomOperators &customOperators;
  ImportedModel &imported;
  Signature &signature;
  Folder folder;
  std::deque<LoadedModel> models;
};

} // namespace

ImportedModel importGenerator(const std::filesystem::path &folder, const InputOptions &options,
                              const CustomOperators &customOperators, mlir::MLIRContext &context) {
  importer::ParallelScans scans(options.parallelScans);
  return importProgram(folder, context, [&](ImportedModel &imported) {
    if (!options.states.empty())
      throw Error("--state applies to one model; a generator keeps its own caches");
    return GeneratorBuilder(folder, options, customOperators, imported).build();
  });
}

} // namespace eddy
