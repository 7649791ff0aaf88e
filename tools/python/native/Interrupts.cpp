#include "tools/python/native/Interrupts.h"

#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <csignal>

namespace eddy::python {
namespace {

pthread_t mainThread;
struct sigaction previous;
std::atomic<const Library::Lease *> running;
/// A handler may run on any thread, and the lease must outlast it.
std::atomic<int> activeHandlers;

bool isFunction(const struct sigaction &action) {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

void onInterrupt(int number, siginfo_t *details, void *machine) {
  ++activeHandlers;
  // Python must know of the signal by the time that the run ends.
  if (isFunction(previous) && (previous.sa_flags & SA_SIGINFO))
    previous.sa_sigaction(number, details, machine);
  else if (isFunction(previous))
    previous.sa_handler(number);
  if (const Library::Lease *lease = running)
    lease->interrupt();
  --activeHandlers;
}

void uninstall() {
  struct sigaction displaced = {};
  sigaction(SIGINT, &previous, &displaced);
  // Native code on another thread has set a handler of its own meanwhile.
  if (displaced.sa_sigaction != onInterrupt)
    sigaction(SIGINT, &displaced, nullptr);
  running = nullptr;
  while (activeHandlers > 0)
    sched_yield();
}

/// The thread that forks is the child's main thread, and no run goes on in the child.
void restartInChild() {
  mainThread = pthread_self();
  activeHandlers = 0;
  if (running)
    uninstall();
}

[[maybe_unused]] const int kFollowsForks = pthread_atfork(nullptr, nullptr, restartInChild);

} // namespace

void InterruptScope::setMainThread(unsigned long thread) { mainThread = thread; }

// The handler is set for each run, because `signal.signal` would replace one that stayed.
InterruptScope::InterruptScope(const Library::Lease &lease) {
  if (!pthread_equal(pthread_self(), mainThread))
    return;
  struct sigaction action = {};
  action.sa_sigaction = onInterrupt;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  running = &lease;
  sigaction(SIGINT, &action, &previous);
  installed = isFunction(previous);
  if (!installed)
    uninstall();
}

InterruptScope::~InterruptScope() {
  if (installed)
    uninstall();
}

} // namespace eddy::python
