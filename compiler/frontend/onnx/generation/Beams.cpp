// Beam search. It starts from one open beam, the prompt.

#include "compiler/frontend/onnx/generation/Generation.h"
#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/Normalization.h"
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
  /// In the sequence of one of them, which goes on from one of `open`.
  Scalar tokenAt(const Beams &open, const Scalar &candidate, const Scalar &at) const {
    Scalar before = open.sequences.size(1);
    return select(at < before, open.sequences({beams(candidate), min(at, before - 1)}),
                  tokens(candidate));
  }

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
    Tensor own = scoring.constrained(logSoftmax(logits, {1}), now.sequences);
    own = changedIf(scoring.samples(), own, [&] { return scoring.sharpened(own, perBeam); });
    if (settings.renormalises)
      own = logSoftmax(own, {1});
    Tensor sums = reshape(
        map(own.shape(), Float, [&](Scalars i) { return own(i) + now.scores(i[0]); }), own.count());
    Tensor keys = changedIf(scoring.samples(), sums,
                            [&] { return scoring.perturbed(sums, now.sequences.size(1)); });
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
    Candidates next = candidatesOf(now, logits);
    Scalar before = now.sequences.size(1), length = before + 1, count = next.scores.size(0);
    Scalar never = Scalar::lowest(Float);
    Tensor unended = map(count, Float, [&](Scalars i) {
      return select(scoring.isEnd(next.tokens(i)), never, next.scores(i));
    });
    auto open = topK(unended, 0, min(width, count), /*wantsLargest=*/true);
    Scalar rows = open[0].size(0);
    assumeWithin(rows, 1, kMaxSize);

    bool asOnnxruntime = settings.scoresAsOnnxruntime;
    Scalar whole = divisorAt(length), atEnd = asOnnxruntime ? divisorAt(before) : whole;
    Tensor ending = map(count, Float, [&](Scalars i) {
      return select(scoring.isEnd(next.tokens(i)) && i[0] < width, next.scores(i) / atEnd, never);
    });
    Scalar worst = bestWith(now.ended, ending)[0](width - 1);
    Scalar hope =
        asOnnxruntime ? next.scores(Scalar(0)) / atEnd : open[0](Scalar(0)) / hopedDivisor(whole);
    Scalar isSettled =
        worst > never && (settings.earlyStopping == EarlyStopping::WhenEnough || !(hope > worst));

    // At the full length, the best candidates end too. onnxruntime ends the open beams instead.
    Scalar isFull = length - request.promptLength >= request.most;
    Tensor allEnding = map(count, Float, [&](Scalars i) {
      Scalar ends = asOnnxruntime ? !isSettled && i[0] <= open[1](rows - 1) : i[0] < width;
      return select(isFull && ends && !scoring.isEnd(next.tokens(i)), next.scores(i) / whole,
                    ending(i));
    });
    return {{map({rows, length}, Int64,
                 [&](Scalars i) { return next.tokenAt(now, open[1](i[0]), i[1]); }),
             open[0], map(rows, Int64, [&](Scalars i) { return next.beams(open[1](i)); }),
             withEnded(now, next, allEnding)},
            !isFull && !isSettled};
  }

  /// The best scores, and their places among those of `ended` and then `added`.
  llvm::SmallVector<Tensor, 2> bestWith(const Hypotheses &ended, const Tensor &added) const {
    return topK(concat({reshape(ended.scores, width), added}, 0), 0, width, /*wantsLargest=*/true);
  }

  Hypotheses withEnded(const Beams &now, const Candidates &next, const Tensor &scores) const {
    auto best = bestWith(now.ended, scores);
    Scalar before = now.sequences.size(1);
    auto isOld = [&](const Scalar &place) { return best[1](place) < width; };
    auto oldRow = [&](const Scalar &place) { return min(best[1](place), width - 1); };
    Tensor sequences = map({width, before + 1}, Int64, [&](Scalars i) {
      return select(isOld(i[0]), now.ended.sequences({oldRow(i[0]), min(i[1], before - 1)}),
                    next.tokenAt(now, max(best[1](i[0]) - width, 0), i[1]));
    });
    Tensor lengths = map(width, Int64, [&](Scalars i) {
      return select(isOld(i[0]), now.ended.lengths(oldRow(i[0])), before + 1);
    });
    return {sequences, lengths, best[0]};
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
