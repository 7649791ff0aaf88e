#include "compiler/frontend/onnx/generation/Generation.h"

#include "compiler/frontend/onnx/emit/Branch.h"
#include "compiler/frontend/onnx/emit/Tables.h"
#include "compiler/frontend/onnx/operators/Expansion.h"

namespace eddy::importer::generation {
namespace {

using enum ElementType;

/// The positions of a prompt that one step reads. It bounds the memory of a long one.
constexpr int64_t kChunk = 256;

/// What the loop carries.
struct Progress {
  enum Place : uint8_t { Tokens, Seen, GoesOn, Logits, Caches };

  static Progress from(const Data &data) {
    return {{{data[Tokens].versions[0], data[Seen].versions[0].item(),
              Data(data.begin() + Caches, data.end())},
             data[Logits].versions[0]},
            data[GoesOn].versions[0].item()};
  }

  Data data() const {
    const Sequence &sequence = made.sequence;
    Data all{sequence.tokens, Tensor::fromScalar(sequence.seen), Tensor::fromScalar(goesOn),
             made.logits};
    all.append(sequence.caches);
    return all;
  }

  Generated made;
  Scalar goesOn;
};

class OneByOne {
public:
  OneByOne(Decoder &decoder, const Scoring &scoring, const Scalar &searches, const Show &show)
      : decoder(decoder), scoring(scoring), request(scoring.request),
        chooses(!searches && request.most > 0), show(show) {}

  Generated run(const Sequence &start) {
    Progress now{{start, uninitialised({1, decoder.vocabulary}, Float)}, true};
    if (decoder.hasFirstGraph())
      now = Progress::from(branchAll(
          start.seen == 0, [&] { return advance(start, /*isFirst=*/true).data(); },
          [&] { return now.data(); }));
    Loop loop{INT64_MAX, now.data(), now.goesOn};
    loop.varying = {{Progress::Tokens, 0}};
    for (auto [index, cache] : llvm::enumerate(decoder.caches))
      if (cache.grows())
        loop.varying.emplace_back(Progress::Caches + index, 0);
    Data last = loop.runOrReject([&](const Scalar &, const Data &carried) {
      Progress next = advance(Progress::from(carried).made.sequence, /*isFirst=*/false);
      return Trip{.carried = next.data(), .goOn = next.goesOn};
    });
    return Progress::from(last).made;
  }

private:
  /// Reads some of the unseen tokens and, if they were the last, chooses the next.
  Progress advance(const Sequence &sequence, bool isFirst) {
    Scalar length = sequence.tokens.size(0), seen = decoder.caches.empty() ? 0 : sequence.seen;
    assumeWithin(length, 1, kMaxSize);
    assumeWithin(seen, 0, kMaxSize);
    // Beside a graph for prompts, the other may have been traced for one token, without a mask.
    Scalar count = isFirst || decoder.caches.empty() ? length - seen
                   : decoder.hasFirstGraph()         ? 1
                                                     : min(length - seen, kChunk);
    assumeWithin(count, 1, isFirst || decoder.caches.empty() ? kMaxSize : kChunk);
    auto [logits, caches] =
        decoder.step(unsqueeze(sequence.tokens, 0), seen, count, sequence.caches, isFirst);
    seen = seen + count;

    Origin origin(Scope::context(), "the choice of a token");
    Tensor tokens =
        changedIf(!scoring.settings.languages.empty() && length < request.promptLength,
                  sequence.tokens, [&] { return withLanguage(sequence.tokens, logits); });
    Scalar isDue = seen == tokens.size(0);
    Data next = branchAll(
        isDue && chooses, [&] { return choose(tokens, logits); },
        [&] { return Data{tokens, Tensor::fromScalar(!isDue)}; });
    return {{{next[0].versions[0], seen, caches}, logits}, next[1].versions[0].item()};
  }

  Tensor withLanguage(const Tensor &tokens, const Tensor &logits) const {
    Tensor languages = tableOf(scoring.settings.languages, Int64);
    Tensor scores =
        map(languages.shape(), Float, [&](Scalars i) { return logits({0, languages(i)}); });
    Scalar language = languages(locateExtreme(scores, 0, Combine::Max).item());
    return concat(
        {tokens, Tensor::fromList(joined(language, scalarsOf(scoring.settings.afterLanguage)))}, 0);
  }

  /// Gives the longer sequence, and whether to go on.
  Data choose(const Tensor &tokens, const Tensor &logits) const {
    Tensor scores = scoring.constrained(logits, unsqueeze(tokens, 0));
    scores = changedIf(scoring.samples(), scores, [&] {
      return scoring.perturbed(scoring.sharpened(scores, scoring.settings.fewestKept),
                               tokens.size(0));
    });
    Scalar token = locateExtreme(scores, 1, Combine::Max).item();
    Scalar number = tokens.size(0) - request.promptLength;
    Scalar goesOn = show(number, token, !scoring.isEnd(token) && number + 1 < request.most);
    return {concat({tokens, Tensor::fromList(token)}, 0), Tensor::fromScalar(goesOn)};
  }

  Decoder &decoder;
  const Scoring &scoring;
  const Request &request;
  Scalar chooses;
  const Show &show;
};

} // namespace

void requireTokens(const Tensor &tokens, int64_t vocabulary) {
  requireNone(tokens, [&](const Scalar &token) { return token < 0 || token >= vocabulary; },
              "the token {} is not among the model's {}", {vocabulary});
}

Generated generate(Decoder &decoder, const Scoring &scoring, const Sequence &start,
                   const Scalar &searches, const Show &show) {
  Origin origin(Scope::context(), "the generation loop");
  return OneByOne(decoder, scoring, searches, show).run(start);
}

} // namespace eddy::importer::generation
