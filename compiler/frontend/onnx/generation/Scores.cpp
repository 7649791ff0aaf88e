#include "compiler/frontend/onnx/generation/Scores.h"

#include "compiler/frontend/onnx/emit/Branch.h"
#include "compiler/frontend/onnx/emit/Random.h"
#include "compiler/frontend/onnx/emit/RunningTotals.h"
#include "compiler/frontend/onnx/emit/Tables.h"
#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/Search.h"

namespace eddy::importer::generation {
namespace {

using enum ElementType;

Scalar ruledOut() { return Scalar::lowest(Float); }

/// As in transformers, a setting may name tokens that the model does not have.
Tensor setAt(const Tensor &scores, Tokens tokens, const Scalar &value, const Scalar &condition) {
  int64_t vocabulary = scores.size(1).constant().value();
  llvm::erase_if(tokens, [&](int64_t token) { return token < 0 || token >= vocabulary; });
  if (tokens.empty() || condition.is(0))
    return scores;
  Tensor table = tableOf(tokens, Int64);
  return scatter(scores, {scores.size(0), select(condition, table.size(0), 0)}, 0,
                 [&](Scalars i, const Destination &to) { to.store({i[0], table(i[1])}, value); });
}

Tensor forced(const Tensor &scores, const Tokens &tokens, const Scalar &condition) {
  return changedIf(condition && !tokens.empty(), scores, [&] {
    return setAt(filledWith(scores.shape(), ruledOut()), tokens, Scalar(0).to(Float), true);
  });
}

Tensor biased(const Tensor &scores, const std::optional<Tensor> &bias, const Scalar &condition) {
  if (!bias)
    return scores;
  return map(scores.shape(), Float,
             [&](Scalars i) { return scores(i) + select(condition, (*bias)(i[1]), 0); });
}

} // namespace

Tensor changedIf(const Scalar &condition, const Tensor &tensor,
                 llvm::function_ref<Tensor()> change) {
  return branch(condition, change, [&] { return tensor; }).versions[0];
}

Tensor Scoring::constrained(Tensor scores, const Tensor &sequences) const {
  Scalar generated = sequences.size(1) - request.promptLength;
  scores = changedIf(request.repetitionPenalty != 1, scores,
                     [&] { return penalised(scores, sequences); });
  scores = withoutBadWords(withoutRepeats(scores, sequences), sequences);
  scores = biased(biased(scores, request.bias, true), request.firstBias, generated == 0);
  if (request.divisor.exists())
    scores = map(scores.shape(), Float, [&](Scalars i) { return scores(i) / request.divisor; });
  scores = setAt(scores, settings.endTokens, ruledOut(), generated < request.least);
  scores = forced(scores, settings.forcedFirst, sequences.size(1) == 1);
  scores = forced(scores, settings.forcedLast, generated + 1 == request.most);
  scores = setAt(scores, settings.suppressed, ruledOut(), true);
  Scalar isForced = request.promptLength == 1 && !settings.forcedFirst.empty();
  return setAt(scores, settings.suppressedAtFirst, ruledOut(), generated == isForced.to(Int64));
}

Tensor Scoring::penalised(const Tensor &scores, const Tensor &sequences) const {
  // A token that occurs twice is penalised once.
  Tensor lowered = map(sequences.shape(), Float, [&](Scalars i) {
    Scalar score = scores({i[0], sequences(i)});
    return select(score < 0, score * request.repetitionPenalty, score / request.repetitionPenalty);
  });
  return scatter(scores, sequences.shape(), 0, [&](Scalars i, const Destination &to) {
    to.store({i[0], sequences(i)}, lowered(i));
  });
}

Tensor Scoring::withoutRepeats(const Tensor &scores, const Tensor &sequences) const {
  if (settings.noRepeatNgramSize <= 0)
    return scores;
  Scalar stem = settings.noRepeatNgramSize - 1, last = sequences.size(1) - stem;
  Shape starts{sequences.size(0), max(last, 0)};
  Tensor repeats = reduce(Combine::Min, starts, stem, Bool, [&](Scalars i, Scalars k) {
    return sequences({i[0], i[1] + k[0]}) == sequences({i[0], last + k[0]});
  });
  return scatter(scores, starts, 0, [&](Scalars i, const Destination &to) {
    onlyIf(repeats(i), [&] { to.store({i[0], sequences({i[0], i[1] + stem})}, ruledOut()); });
  });
}

Tensor Scoring::withoutBadWords(Tensor scores, const Tensor &sequences) const {
  std::map<int64_t, Tokens> byLength;
  for (const Tokens &word : settings.badWords)
    if (!word.empty() && word.back() >= 0 && (word.back() < scores.size(1)).isTrue() &&
        !(word.size() == 1 && llvm::is_contained(settings.endTokens, word[0])))
      llvm::append_range(byLength[std::ssize(word)], word);
  for (const auto &[length, tokens] : byLength) {
    Tensor words = reshape(tableOf(tokens, Int64), {std::ssize(tokens) / length, length});
    Scalar start = sequences.size(1) - (length - 1);
    Shape pairs{sequences.size(0), select(sequences.size(1) >= length, words.size(0), 0)};
    Tensor isBegun =
        reduce(Combine::Min, pairs, Scalar(length - 1), Bool, [&](Scalars i, Scalars k) {
          return sequences({i[0], start + k[0]}) == words({i[1], k[0]});
        });
    scores = scatter(scores, pairs, 0, [&](Scalars i, const Destination &to) {
      onlyIf(isBegun(i), [&] { to.store({i[0], words({i[1], length - 1})}, ruledOut()); });
    });
  }
  return scores;
}

Tensor Scoring::sharpened(const Tensor &scores, int64_t fewest) const {
  Tensor scaled =
      map(scores.shape(), Float, [&](Scalars i) { return scores(i) / request.temperature; });
  Scalar all = scores.size(1);
  Scalar count = select(request.topK > 0, min(max(request.topK, fewest), all), all);
  assumeWithin(count, 1, all.constant().value());
  return changedIf(count < all || request.topP < 1 || settings.minP > 0, scaled, [&] {
    Tensor lowest = cutOff(scaled, count, fewest);
    return map(scaled.shape(), Float,
               [&](Scalars i) { return select(scaled(i) < lowest(i[0]), ruledOut(), scaled(i)); });
  });
}

Tensor Scoring::cutOff(const Tensor &scores, const Scalar &count, int64_t fewest) const {
  Tensor best = topK(scores, 1, count, /*wantsLargest=*/true)[0];
  Tensor sums = runningSums(
      map(best.shape(), Double, [&](Scalars i) { return exp(best(i) - best({i[0], 0})); }));
  return reduceAxes(Combine::Min, best.shape(), 1, Float, [&](Scalars i) {
    Scalar before = sums({i[0], max(i[1] - 1, 0)}), total = sums({i[0], count - 1});
    Scalar isLikely = (request.topP >= 1 || before < total * request.topP.to(Double)) &&
                      best(i) - best({i[0], 0}) >= std::log(settings.minP);
    return select(isLikely || i[1] < fewest, best(i), Scalar::highest(Float));
  });
}

Scalar Scoring::isEnd(const Scalar &token) const {
  return llvm::accumulate(settings.endTokens, Scalar(false),
                          [&](const Scalar &any, int64_t end) { return any || token == end; });
}

Tensor Scoring::perturbed(const Tensor &scores, const Scalar &length) const {
  RandomKey key = request.seed.exists() ? RandomKey(request.seed, length) : RandomKey();
  return map(scores.shape(), Float, [&](Scalars i) {
    // Zero would rule the token out.
    Scalar uniform = max(key.uniform(linearise(i, scores.shape()), Float), 0x1p-25);
    return scores(i) - log(-log(uniform));
  });
}

} // namespace eddy::importer::generation
