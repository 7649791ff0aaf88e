// The worker threads of a context.
#pragma once

#include "runtime/core/Linkage.h"

#include <pthread.h>

namespace eddy::runtime {

/// Threads that live as long as a context. Part `i` of a task goes to the same worker every time,
/// so that it finds its share of the weights in its own cache. But the caller takes back a part
/// that its worker has not started, so a sleeping or preempted worker holds up nobody.
class alignas(64) ThreadPool {
public:
  /// On a cache line of its own, which is all that a dispatch moves between cores.
  struct alignas(64) Worker {
    int32_t state;
    Task task;
    void *arguments;
    int64_t part;
    int64_t parts;
    pthread_t thread;
  };

  /// Starts a thread on each of `count` workers, with room for `stackBytes` of frames. Returns zero
  /// or an error number.
  int start(Worker *memory, int64_t count, size_t stackBytes);
  void stop();
  void run(Task task, void *arguments);

private:
  Worker *workers;
  int64_t workerCount;
  /// Written only while no worker runs.
  bool busy;
};

} // namespace eddy::runtime
