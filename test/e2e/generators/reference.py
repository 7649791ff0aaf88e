"""What `generate` of transformers does, one sequence at a time."""

from dataclasses import dataclass

import numpy as np

from generators.tiny import END, logits_after


def log_softmax(scores):
    return scores - np.logaddexp.reduce(scores)


@dataclass
class Reference:
    start: list
    source: np.ndarray | None = None
    max_new_tokens: int = 20
    min_new_tokens: int = 0
    num_beams: int = 1
    repetition_penalty: float = 1
    length_penalty: float = 1
    early_stopping: bool = False
    no_repeat_ngram_size: int = 0
    suppress_tokens: tuple = ()
    begin_suppress_tokens: tuple = ()
    bad_words_ids: tuple = ()
    forced_eos_token_id: int | None = None

    def scores(self, new, normalise=lambda logits: logits):
        tokens = [*self.start, *new]
        scores = normalise(logits_after(tokens, self.source))
        for token in set(tokens):
            scores[token] *= self.repetition_penalty ** -np.sign(scores[token])
        size = self.no_repeat_ngram_size
        ngrams = [tokens[at : at + size] for at in range(len(tokens) - size + 1)] if size else []
        for *stem, last in [*ngrams, *self.bad_words_ids]:
            if tokens[len(tokens) - len(stem) :] == stem:
                scores[last] = -np.inf
        if len(new) < self.min_new_tokens:
            scores[END] = -np.inf
        if self.forced_eos_token_id is not None and len(new) + 1 == self.max_new_tokens:
            scores = np.where(np.arange(len(scores)) == self.forced_eos_token_id, 0, -np.inf)
        scores[[*self.suppress_tokens, *(() if new else self.begin_suppress_tokens)]] = -np.inf
        return scores

    def tokens(self):
        if self.num_beams > 1:
            return self.search()
        new = []
        while len(new) < self.max_new_tokens and END not in new:
            new.append(int(self.scores(new).argmax()))
        return new

    def search(self):
        width, beams, ended = self.num_beams, [(0, [])], []
        for length in range(1, self.max_new_tokens + 1):
            candidates = [
                (total + score, [*new, token])
                for total, new in beams
                for token, score in enumerate(self.scores(new, log_softmax))
            ]
            candidates.sort(reverse=True)
            divisor = length**self.length_penalty
            for total, new in candidates[:width]:
                if new[-1] == END or length == self.max_new_tokens:
                    ended.append((total / divisor, new))
            ended = sorted(ended, reverse=True)[:width]
            beams = [beam for beam in candidates if beam[1][-1] != END][:width]
            is_hopeless = ended and beams[0][0] / divisor <= ended[-1][0]
            if len(ended) == width and (self.early_stopping or is_hopeless):
                break
        return ended[0][1]
