// The worker threads of a context.
#include "runtime/core/Context.h"
#include "runtime/os/hosted/Host.h"

namespace eddy::runtime::os {
namespace {

/// On a cache line of its own, which is all that a dispatch moves between cores.
struct alignas(64) Worker : Thread {
  int32_t state;
  Task task;
  void *arguments;
  int64_t part;
  int64_t parts;
};

enum WorkerState : int8_t {
  kIdle,
  kAsleep,  ///< idle, and the worker must be woken
  kPosted,  ///< a part waits for whoever claims it first
  kRunning, ///< the worker has claimed it
  kAwaited, ///< running, and the caller must be woken
  kStopped,
};

/// A waiter spins for some hundred microseconds, which outlasts the serial work between a model's
/// kernels. Between rounds it offers its core, in case there are more threads than cores.
constexpr int kSpinRounds = 32;
constexpr int kSpinsPerRound = 512;

int32_t load(const Worker &worker) { return __atomic_load_n(&worker.state, __ATOMIC_ACQUIRE); }

bool change(Worker &worker, int32_t from, int32_t to) {
  return __atomic_compare_exchange_n(&worker.state, &from, to, false, __ATOMIC_ACQ_REL,
                                     __ATOMIC_ACQUIRE);
}

/// Sets the state, and wakes the other side if it was in the state `sleeping`.
void announce(Worker &worker, int32_t state, int32_t sleeping) {
  if (__atomic_exchange_n(&worker.state, state, __ATOMIC_ACQ_REL) == sleeping)
    wake(worker.state);
}

void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#else
  __asm__ volatile("isb");
#endif
}

/// Returns once the state is no longer `state`: first spinning, then asleep in `sleeping`.
void waitWhile(Worker &worker, int32_t state, int32_t sleeping) {
  for (int round = 0; round < kSpinRounds; ++round) {
    for (int spin = 0; spin < kSpinsPerRound; ++spin) {
      if (load(worker) != state)
        return;
      relax();
    }
    yield();
  }
  if (change(worker, state, sleeping))
    while (load(worker) == sleeping)
      sleepIf(worker.state, sleeping);
}

void serve(Thread &thread) {
  auto &worker = static_cast<Worker &>(thread);
  for (;;) {
    waitWhile(worker, kIdle, kAsleep);
    if (change(worker, kPosted, kRunning)) {
      worker.task(worker.arguments, worker.part, worker.parts);
      announce(worker, kIdle, kAwaited);
    } else if (load(worker) == kStopped) {
      return;
    }
  }
}

} // namespace

/// Threads that live as long as a context. Part `i` of a task goes to the same worker every time,
/// so that it finds its share of the weights in its own cache. But the caller takes back a part
/// that its worker has not started, so a sleeping or preempted worker holds up nobody.
class ThreadPool {
public:
  Worker *workers;
  int64_t workerCount;
  /// Written only while no worker runs.
  bool busy;

  void run(Task task, void *arguments) {
    busy = true;
    for (int64_t index = 0; index < workerCount; ++index) {
      workers[index].task = task;
      workers[index].arguments = arguments;
      announce(workers[index], kPosted, kAsleep);
    }
    task(arguments, 0, workerCount + 1);
    for (int64_t index = 0; index < workerCount; ++index)
      if (load(workers[index]) == kPosted && change(workers[index], kPosted, kIdle))
        task(arguments, index + 1, workerCount + 1);
    for (int64_t index = 0; index < workerCount; ++index)
      waitWhile(workers[index], kRunning, kAwaited);
    busy = false;
  }
};

void startThreads(Context &context) {
  int64_t count = context.threads - 1;
  Worker *workers = allocateArray<Worker>(context, count);
  ThreadPool &pool = *(context.threadPool = allocateArray<ThreadPool>(context, 1)) = {workers};
  for (; pool.workerCount < count; ++pool.workerCount) {
    Worker &worker = workers[pool.workerCount];
    worker = {{serve}, kIdle, nullptr, nullptr, pool.workerCount + 1, count + 1};
    if (ErrorNumber error = start(worker, context.model->stackBytes))
      fail(context, EDDY_SYSTEM_ERROR, "cannot start {} threads: {}", count, ErrorText(error).text);
  }
}

void stopThreads(Context &context) {
  const ThreadPool *pool = context.threadPool;
  for (int64_t index = 0; pool && index < pool->workerCount; ++index)
    announce(pool->workers[index], kStopped, kAsleep);
  for (int64_t index = 0; pool && index < pool->workerCount; ++index)
    join(pool->workers[index]);
}

extern "C" void eddy_rt_parallel(State *state, Task task, void *arguments) {
  ThreadPool *pool = contextOf(state).threadPool;
  if (pool && !pool->busy)
    pool->run(task, arguments);
  else
    task(arguments, 0, 1);
}

} // namespace eddy::runtime::os
