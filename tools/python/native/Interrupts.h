// Lets Ctrl-C stop a run.
#pragma once

#include "tools/python/native/Library.h"

namespace eddy::python {

/// While one exists on Python's main thread, SIGINT interrupts the lease's run and then goes on to
/// Python's own handler. Python handles signals on no other thread, so there it does nothing.
class InterruptScope {
public:
  explicit InterruptScope(const Library::Lease &lease);
  InterruptScope(const InterruptScope &) = delete;
  InterruptScope &operator=(const InterruptScope &) = delete;
  ~InterruptScope();

  /// `thread` is as `threading` identifies it.
  static void setMainThread(unsigned long thread);

private:
  bool installed = false;
};

} // namespace eddy::python
