// Nothing else in the runtime refers to this file, so only a profiled library keeps it.
#include "runtime/os/linux/Profile.h"

#include "runtime/core/Context.h"

#include <string.h>
#include <time.h>

namespace eddy::runtime {
namespace {

uint64_t now() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (time.tv_sec * uint64_t{1'000'000'000}) + time.tv_nsec;
}

void profiledMain(State *state, const Slot *inputs, Slot *outputs) {
  ++eddy_rt_profile(state)->run;
  eddy_rt_profile_begin(state, Profile::kRunSite);
  contextOf(state).variant->main(state, inputs, outputs);
  eddy_rt_profile_end(state, Profile::kRunSite);
}

eddy_status withEmptyProfile(eddy_status status, Context **made) {
  if (status == EDDY_OK) {
    memset((*made)->arena, 0, (*made)->model->arenaBytes);
    (*made)->main = profiledMain;
  }
  return status;
}

} // namespace

eddy_status eddy_rt_profiled_create(const Model *model, const eddy_options *options,
                                    Context **context) {
  return withEmptyProfile(eddy_rt_create(model, options, context), context);
}

eddy_status eddy_rt_profiled_fork(const Context *source, const eddy_options *options,
                                  Context **copy) {
  return withEmptyProfile(eddy_rt_fork(source, options, copy), copy);
}

Profile *eddy_rt_profile(State *state) {
  return state ? reinterpret_cast<Profile *>(state->arena) : nullptr;
}

void eddy_rt_profile_begin(State *state, int64_t site) {
  Profile &profile = *eddy_rt_profile(state);
  Profile::Counter &counter = profile.counters()[site];
  if (counter.openIn == profile.run) {
    ++counter.trips;
    return;
  }
  counter.openIn = profile.run;
  counter.event = profile.eventCount++;
  counter.atBegin = {now(), profile.operations, profile.bytes};
}

void eddy_rt_profile_end(State *state, int64_t site) {
  uint64_t end = now();
  Profile &profile = *eddy_rt_profile(state);
  Profile::Counter &counter = profile.counters()[site];
  if (counter.openIn != profile.run)
    return;
  counter.openIn = 0;
  ++counter.calls;
  counter.total.time += end - counter.atBegin.time;
  counter.total.operations += profile.operations - counter.atBegin.operations;
  counter.total.bytes += profile.bytes - counter.atBegin.bytes;
  if (counter.event < Profile::kMaxEvents)
    profile.events[counter.event] = {site, counter.atBegin.time, end};
}

void eddy_rt_profile_count(State *state, uint64_t operations, uint64_t bytes) {
  Profile &profile = *eddy_rt_profile(state);
  profile.operations += operations;
  profile.bytes += bytes;
}

} // namespace eddy::runtime
