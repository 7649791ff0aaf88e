// Maps at the C interface. The rest of the runtime, like generated code, knows only tensors.
//
// A map is two vectors: its keys and its values. A sequence of maps is three: keys, where each map
// ends among the values, and the values of all. The keys either lie beside the values or, if all
// maps have the same, are there once. So value `i` has key `i % keyCount`.
#pragma once

#include "runtime/core/Linkage.h"
#include "runtime/eddy.h"

namespace eddy::runtime {

struct Context;

extern "C" {

/// Stand in for `takeInputs` and `publishOutputs`, and call them.
void eddy_rt_take_maps(Context &context, const eddy_value *const *inputs);
Block *eddy_rt_publish_maps(Context &context, eddy_value *const *outputs);
}

/// Only a model with maps among its inputs or outputs has this, and links their code.
struct Maps {
  /// What callers see. The model's own signature has a port for each vector.
  eddy_signature signature;
  decltype(&eddy_rt_take_maps) takeInputs;
  decltype(&eddy_rt_publish_maps) publishOutputs;
};

} // namespace eddy::runtime
