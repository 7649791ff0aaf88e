#include "runtime/os/ThreadPool.h"

#include "runtime/core/Context.h"

#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace eddy::runtime {
namespace {

using Worker = ThreadPool::Worker;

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
    syscall(SYS_futex, &worker.state, FUTEX_WAKE_PRIVATE, 1, nullptr, nullptr, 0);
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
    sched_yield();
  }
  if (change(worker, state, sleeping))
    while (load(worker) == sleeping)
      syscall(SYS_futex, &worker.state, FUTEX_WAIT_PRIVATE, sleeping, nullptr, nullptr, 0);
}

void *serve(void *argument) {
  Worker &worker = *static_cast<Worker *>(argument);
  for (;;) {
    waitWhile(worker, kIdle, kAsleep);
    if (change(worker, kPosted, kRunning)) {
      worker.task(worker.arguments, worker.part, worker.parts);
      announce(worker, kIdle, kAwaited);
    } else if (load(worker) == kStopped) {
      return nullptr;
    }
  }
}

} // namespace

int ThreadPool::start(Worker *memory, int64_t count, size_t stackBytes) {
  workers = memory;
  if (count == 0)
    return 0;
  pthread_attr_t attributes;
  if (int error = pthread_getattr_default_np(&attributes))
    return error;
  // The program's thread-local variables come out of the stack, and may fill the default size.
  size_t defaultBytes = 0;
  pthread_attr_getstacksize(&attributes, &defaultBytes);
  pthread_attr_setstacksize(&attributes, defaultBytes + stackBytes);
  // Workers inherit this mask, so the program's signal handlers run only on its own threads.
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  int error = 0;
  while (error == 0 && workerCount < count) {
    Worker &worker = workers[workerCount];
    worker = {.state = kIdle, .part = workerCount + 1, .parts = count + 1};
    error = pthread_create(&worker.thread, &attributes, serve, &worker);
    workerCount += error == 0;
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  pthread_attr_destroy(&attributes);
  return error;
}

void ThreadPool::stop() {
  for (int64_t index = 0; index < workerCount; ++index)
    announce(workers[index], kStopped, kAsleep);
  for (int64_t index = 0; index < workerCount; ++index)
    pthread_join(workers[index].thread, nullptr);
}

void ThreadPool::run(Task task, void *arguments) {
  if (workerCount == 0 || busy) {
    task(arguments, 0, 1);
    return;
  }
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

void eddy_rt_parallel(State *state, Task task, void *arguments) {
  contextOf(state).threadPool.run(task, arguments);
}

} // namespace eddy::runtime
