// Routines that run automata over `count` strings, which they take and give as handles.
#pragma once

#include "runtime/core/Linkage.h"
#include "runtime/routines/Automaton.h"

namespace eddy::runtime {

extern "C" {

void eddy_rt_string_match(State *state, const int64_t *strings, int64_t count,
                          const Automaton *automaton, bool *matches);

/// Tokens are what is left between the longest matches of each of `separators` automata in turn, or
/// without separators the longest matches of one. Each has at least `shortest` characters.
void eddy_rt_string_count_tokens(State *state, const int64_t *strings, int64_t count,
                                 const Automaton *automata, int64_t separators, int64_t shortest,
                                 int64_t *counts);
/// Gives `width` tokens for each string, no fewer than it has, of which the last may be empty.
void eddy_rt_string_tokens(State *state, const int64_t *strings, int64_t count,
                           const Automaton *automata, int64_t separators, int64_t shortest,
                           int64_t width, int64_t *tokens);
}

} // namespace eddy::runtime
