// Built for each target, as bitcode.
#include "runtime/core/Layout.h"

#include "runtime/core/Context.h"

namespace eddy::runtime {

extern "C" const Layout eddy_layout = {.pointer = sizeof(void *),
                                       .stateIterationsLeft = offsetof(State, iterationsLeft),
                                       .stateCancelled = offsetof(State, cancelled),
                                       .stateArena = offsetof(State, arena),
                                       .stateThreads = offsetof(State, threads),
                                       .stateWeights = offsetof(State, weights),
                                       .slot = sizeof(Slot),
                                       .slotOwner = offsetof(Slot, owner),
                                       .slotData = offsetof(Slot, data),
                                       .slotRank = offsetof(Slot, rank),
                                       .slotDims = offsetof(Slot, dims),
                                       .context = sizeof(Context),
                                       .model = sizeof(Model)};

} // namespace eddy::runtime
