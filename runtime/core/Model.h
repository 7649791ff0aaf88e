// What an artifact's exported functions know of the runtime. Each forwards to one function here.
#pragma once

#include "runtime/core/Accelerator.h"
#include "runtime/core/Linkage.h"
#include "runtime/core/Maps.h"
#include "runtime/core/States.h"
#include "runtime/core/Strings.h"
#include "runtime/eddy.h"

#include <stdarg.h>

namespace eddy::runtime {

struct ExpectedWeights;

using Main = void(State *state, const Slot *inputs, Slot *outputs);

/// The model's code for one kind of processor.
struct Variant {
  /// LLVM's names for the CPU features that it may use, each between commas.
  const char *features;
  Main *main;
};

/// The constant description of a model. compiler/artifact/EntryPoints.cpp emits it field by field.
struct Model {
  eddy_signature signature;
  /// The best first.
  const Variant *variants;
  int64_t variantCount;
  int64_t arenaBytes;
  /// The most that a run takes of a thread's stack.
  int64_t stackBytes;
  /// Per output: whether it is a tensor that `main` returns as a sequence of one item.
  const bool *boxed;
  const char *weights;
  /// Null unless the weights are in a file instead: its name, and what it must hold.
  const char *weightFile;
  const ExpectedWeights *expectedWeights;
  ConstantStrings strings;
  /// Null unless an input holds strings, so that other models do not link it.
  decltype(&eddy_rt_intern) intern;
  /// Null for a model that runs on the CPU.
  const Accelerator *accelerator;
  const Maps *maps;
  const States *states;
};

inline size_t stateCount(const Model &model) {
  return model.states ? model.states->listed.count : 0;
}

extern "C" {

eddy_status eddy_rt_create(const Model *model, const eddy_options *options, Context **context);
void eddy_rt_destroy(Context *context);
/// Takes one pointer per input and output of the signature.
eddy_status eddy_rt_run(Context *context, const eddy_value *const *inputs,
                        eddy_value *const *outputs);
/// The same for the arguments that follow the context in a call of the model's run function.
eddy_status eddy_rt_run_arguments(Context *context, va_list *arguments);
eddy_status eddy_rt_run_values(Context *context, const eddy_value *inputs, size_t inputCount,
                               eddy_value *outputs, size_t outputCount);
const char *eddy_rt_message(const Context *context);
void eddy_rt_cancel(Context *context);
void eddy_rt_clear_cancel(Context *context);
}

} // namespace eddy::runtime
