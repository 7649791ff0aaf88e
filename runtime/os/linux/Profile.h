// What a library compiled with --profile measures. The compiler, the runtime and eddyc share it.
#pragma once

#include "runtime/core/Model.h"

namespace eddy::runtime {

/// It lies at the start of the arena, and starts as zeros. Times are in nanoseconds.
struct Profile {
  static constexpr int64_t kMaxEvents = 1 << 16;
  /// The site that stands for a whole run.
  static constexpr int64_t kRunSite = 0;

  struct Amount {
    uint64_t time;
    uint64_t operations;
    uint64_t bytes;
  };

  /// One call of a site.
  struct Event {
    int64_t site;
    uint64_t start;
    /// Zero if the run failed first.
    uint64_t end;
  };

  /// The totals of a site: a stretch of code between a begin and an end.
  struct Counter {
    Amount total;
    int64_t calls;
    /// Begins that found the site open. A loop has one per trip.
    int64_t trips;
    /// The run in which the site was opened, so that a failed run leaves nothing open.
    int64_t openIn;
    Amount atBegin;
    int64_t event;
  };

  int64_t run;
  /// Running sums. A site is charged with how much they grow while it is open.
  uint64_t operations;
  uint64_t bytes;
  /// Of all calls. Only the first `kMaxEvents` are kept.
  int64_t eventCount;
  Event events[kMaxEvents];

  /// One per site follows the profile.
  Counter *counters() { return reinterpret_cast<Counter *>(this + 1); }
  static int64_t bytesFor(int64_t sites) { return sizeof(Profile) + (sites * sizeof(Counter)); }
};

extern "C" {

/// These stand in for `eddy_rt_create` and `eddy_rt_fork`.
eddy_status eddy_rt_profiled_create(const Model *model, const eddy_options *options,
                                    Context **context);
eddy_status eddy_rt_profiled_fork(const Context *source, const eddy_options *options,
                                  Context **copy);

/// Exported as `PREFIX_profile`.
Profile *eddy_rt_profile(State *state);

void eddy_rt_profile_begin(State *state, int64_t site);
void eddy_rt_profile_end(State *state, int64_t site);
void eddy_rt_profile_count(State *state, uint64_t operations, uint64_t bytes);
}

} // namespace eddy::runtime
