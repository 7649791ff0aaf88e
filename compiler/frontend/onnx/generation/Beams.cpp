// Beam search. It starts from one open beam, the prompt.

#include "compiler/frontend/onnx/generation/Generation.h"
#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/Search.h"

#include <mlir/Dialect/Math/IR/Math.h>

namespace eddy::importer::generation {
namespace {

using enum ElementType;

/// What the loop carries, apart from the caches.
struct Beams {
  enum Place : uint8_t { Sequences, Scores, Origins, Ended, Lengths, EndScores, Caches };

  static Beams from(const Data &data) {
    auto at = [&](Place place) { return data[place].versions[0]; };
    Tensor sequences = at(Sequences);
    Scalar rows = sequences.size(0);
    assumeWithin(rows, 1, kMaxSize);
    return {sequences,
            reshape(at(Scores), rows),
            reshape(at(Origins), rows),
            {at(Ended), at(Lengths), at(EndScores)}};
  }

  Data with(const Data &caches) const {
    Data all{sequences, scores, origins, ended.sequences, ended.lengths, ended.scores};
    all.append(caches);
    return all;
  }

  /// Of the open beams: their tokens, their sums of log probabilities, and the beams before them.
  Tensor sequences, scores, origins;
  /// A place that is still empty has a length of zero.
  Hypotheses ended;
};

/// The best continuations of all open beams, best first.
struct Candidates {
  Tensor scores, beams, tokens;
};

class Search {
public:
  Search(Decoder &decoder, const Scoring &scoring)
      : decoder(decoder), scoring(scoring), settings(scoring.settings), request(scoring.request),
        width(request.beams) {}

  Hypotheses run(const Generated &prompt) const {
    Tensor first = unsqueeze(prompt.sequence.tokens, 0);
    Beams start{first,
                filledWith(Scalar(1), Scalar(0).to(Float)),
                filledWith(Scalar(1), 0),
                {stretch(first, {width, first.size(1)}), filledWith(width, 0),
                 filledWith(width, Scalar::lowest(Float))}};
    auto [beams, goesOn] = extend(start, prompt.logits);

    Loop loop{INT64_MAX, beams.with(prompt.sequence.caches), goesOn};
    loop.varying = {{Beams::Sequences, 0},
                    {Beams::Sequences, 1},
                    {Beams::Scores, 0},
                    {Beams::Origins, 0},
                    {Beams::Ended, 1}};
    for (auto [index, cache] : llvm::enumerate(decoder.caches))
      loop.varying.append({{Beams::Caches + index, 0}, {Beams::Caches + index, cache.batchAxis}});
    std::optional<Data> last =
        loop.run([&](const Scalar &, const Data &carried) { return step(carried); });
    if (!last)
      fault("the decoder cannot take several beams");
    return Beams::from(*last).ended;
  }

private:
  Trip step(const Data &carried) const {
    Beams now = Beams::from(carried);
    Scalar length = now.sequences.size(1), seen = decoder.caches.empty() ? 0 : length - 1;
    assumeWithin(length, 1, kMaxSize);
    assumeWithin(seen, 0, kMaxSize);
    Data caches;
    for (auto [index, cache] : llvm::enumerate(decoder.caches)) {
      const Tensor &old = carried[Beams::Caches + index].versions[0];
      int64_t axis = cache.batchAxis;
      caches.push_back(map(cache.shape(now.origins.size(0), seen), cache.type, [&](Scalars i) {
        return old.stored(replaced(i, axis, now.origins(i[axis])));
      }));
    }
    Decoder::Step made = decoder.step(now.sequences, seen, decoder.caches.empty() ? length : 1,
                                      caches, /*isFirst=*/false);
    auto [next, goesOn] = extend(now, made.logits);
    return {.carried = next.with(made.caches), .goOn = goesOn};
  }

  /// So many are taken that enough stay open however many end.
  Candidates candidatesOf(const Beams &now, const Tensor &logits) const {
    int64_t perBeam = std::max<int64_t>(std::ssize(settings.endTokens) + 1, 2);
    Tensor own = scoring.constrained(logSoftmaxOfRows(logits), now.sequences);
    own = changedIf(scoring.samples(), own, [&] { return scoring.sharpened(own, perBeam); });
    if (settings.renormalises)
      own = logSoftmaxOfRows(own);
    Tensor sums = reshape(
        map(own.shape(), Float, [&](Scalars i) { return own(i) + now.scores(i[0]); }), own.count());
    Tensor keys = changedIf(scoring.samples(), sums, [&] { return perturbed(sums); });
    Scalar count = min(width * perBeam, sums.size(0));
    assumeWithin(count, 1, kMaxSize);
    Tensor picks = topK(keys, 0, count, /*wantsLargest=*/true)[1];
    return {map(count, Float, [&](Scalars i) { return sums(picks(i)); }),
            map(count, Int64, [&](Scalars i) { return picks(i) / decoder.vocabulary; }),
            map(count, Int64, [&](Scalars i) { return picks(i) % decoder.vocabulary; })};
  }

  /// What a sum of log probabilities is divided by, for a sequence of this whole length.
  Scalar divisorAt(const Scalar &length) const {
    Scalar counted = settings.scoresAsOnnxruntime ? length : length - request.promptLength;
    return apply<mlir::math::PowFOp>(counted.to(Float), request.lengthPenalty);
  }

  /// Gives the beams after one more token, and whether to go on.
  std::pair<Beams, Scalar> extend(const Beams &now, const Tensor &logits) const {
    Origin origin(Scope::context(), "the beam search");
    Candidates next = candidatesOf(now, logits);
    Scalar before = now.sequences.size(1), length = before + 1, count = next.scores.size(0);
    Scalar isFull = length - request.promptLength >= request.most;
    auto tokenOf = [&](const Scalar &candidate, const Scalar &at) {
      Scalar earlier = now.sequences({next.beams(candidate), min(at, before - 1)});
      return select(at < before, earlier, next.tokens(candidate));
    };

    Tensor unended = map(count, Float, [&](Scalars i) {
      return select(scoring.isEnd(next.tokens(i)), Scalar::lowest(Float), next.scores(i));
    });
    auto open = topK(unended, 0, min(width, count), /*wantsLargest=*/true);
    Scalar rows = open[0].size(0);
    assumeWithin(rows, 1, kMaxSize);

    // onnxruntime ends all the open beams of a full sequence, and not only the best candidates.
    Scalar whole = divisorAt(length),
           cut = divisorAt(settings.scoresAsOnnxruntime ? before : length);
    Tensor ending = map(count, Float, [&](Scalars i) {
      Scalar isEnd = scoring.isEnd(next.tokens(i)), isAmongBest = i[0] < width;
      Scalar fills =
          isFull && (settings.scoresAsOnnxruntime ? i[0] <= open[1](rows - 1) : isAmongBest);
      return select(select(isEnd, isAmongBest, fills), next.scores(i) / select(isEnd, cut, whole),
                    Scalar::lowest(Float));
    });
    auto best = topK(concat({reshape(now.ended.scores, width), ending}, 0), 0, width,
                     /*wantsLargest=*/true);
    auto either = [&](const Scalar &place, auto &&earlier, auto &&added) {
      Scalar from = best[1](place);
      return select(from < width, earlier(min(from, width - 1)), added(max(from - width, 0)));
    };
    Hypotheses ended{map({width, length}, Int64,
                         [&](Scalars i) {
                           return either(
                               i[0],
                               [&](const Scalar &row) {
                                 return now.ended.sequences({row, min(i[1], before - 1)});
                               },
                               [&](const Scalar &candidate) { return tokenOf(candidate, i[1]); });
                         }),
                     map(width, Int64,
                         [&](Scalars i) {
                           return either(i[0], now.ended.lengths,
                                         [&](const Scalar &) { return length; });
                         }),
                     best[0]};

    Beams beams{map({rows, length}, Int64, [&](Scalars i) { return tokenOf(open[1](i[0]), i[1]); }),
                open[0], map(rows, Int64, [&](Scalars i) { return next.beams(open[1](i)); }),
                ended};
    Scalar hope = settings.scoresAsOnnxruntime ? next.scores(Scalar(0)) / cut
                                               : open[0](Scalar(0)) / hopedDivisor(whole);
    Scalar hasEnough = ended.lengths(width - 1) > 0;
    Scalar isOver =
        settings.earlyStopping == EarlyStopping::WhenEnough || !(hope > ended.scores(width - 1));
    return {beams, !isFull && !(hasEnough && isOver)};
  }

  Scalar hopedDivisor(const Scalar &current) const {
    if (settings.earlyStopping != EarlyStopping::Never)
      return current;
    return select(request.lengthPenalty > 0, divisorAt(request.promptLength + request.most),
                  current);
  }

  Decoder &decoder;
  const Scoring &scoring;
  const Settings &settings;
  const Request &request;
  Scalar width;
};

} // namespace

Hypotheses searchBeams(Decoder &decoder, const Scoring &scoring, const Generated &prompt) {
  Origin origin(Scope::context(), "the beam search");
  assumeWithin(scoring.request.beams, 1, kMaxBeams);
  return Search(decoder, scoring).run(prompt);
}

} // namespace eddy::importer::generation
