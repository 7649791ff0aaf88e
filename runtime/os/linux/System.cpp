// Linux. glibc and musl agree on the layouts and the functions that are used here, so one object
// serves both.
#include "runtime/os/System.h"

#include "runtime/os/hosted/Host.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <linux/futex.h>
#include <locale.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace eddy::runtime::os {
namespace {

/// The C library has this one built in, so it is neither allocated nor freed.
locale_t plainLocale() { return newlocale(LC_ALL_MASK, "C", nullptr); }

} // namespace

bool attempt(void **landing, void (*body)(void *), void *argument) {
  jmp_buf registers;
  *landing = &registers;
  if (_setjmp(registers) != 0)
    return false;
  body(argument);
  return true;
}

void abandon(void *landing) { _longjmp(*static_cast<jmp_buf *>(landing), 1); }

const eddy_allocator kHeap = {
    [](void *, size_t bytes, size_t alignment) { return aligned_alloc(alignment, bytes); },
    [](void *, void *memory, size_t) { free(memory); }, nullptr};

int64_t processId() { return getpid(); }

int printReal(char *text, size_t room, const char *pattern, double number) {
  locale_t previous = uselocale(plainLocale());
  int length = snprintf(text, room, pattern, number);
  uselocale(previous);
  return length;
}

double scanReal(const char *text, char **end) { return strtod_l(text, end, plainLocale()); }

ErrorText::ErrorText(ErrorNumber error) { snprintf(text, sizeof text, "%s", strerror(error)); }

ErrorNumber start(Thread &thread, size_t stackBytes) {
  pthread_attr_t attributes;
  if (int error = pthread_getattr_default_np(&attributes))
    return error;
  // The program's thread-local variables come out of the stack, and may fill the default size.
  size_t defaultBytes = 0;
  pthread_attr_getstacksize(&attributes, &defaultBytes);
  pthread_attr_setstacksize(&attributes, defaultBytes + stackBytes);
  // The thread inherits this mask, so the program's signal handlers run only on its own threads.
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  auto run = [](void *own) -> void * {
    static_cast<Thread *>(own)->body(*static_cast<Thread *>(own));
    return nullptr;
  };
  pthread_t handle{};
  int error = pthread_create(&handle, &attributes, run, &thread);
  thread.handle = reinterpret_cast<void *>(handle);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  pthread_attr_destroy(&attributes);
  return error;
}

void join(Thread &thread) { pthread_join(reinterpret_cast<pthread_t>(thread.handle), nullptr); }

void sleepIf(int32_t &word, int32_t value) {
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, nullptr, nullptr, 0);
}

void wake(int32_t &word) { syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1, nullptr, nullptr, 0); }

void yield() { sched_yield(); }

void findModule(const void *address, char (&path)[kLongestPath]) {
  struct Search {
    uintptr_t address;
    int64_t passed;
    const char *name;
  };
  auto holds = [](dl_phdr_info *module, size_t, void *own) -> int {
    auto &search = *static_cast<Search *>(own);
    search.name = module->dlpi_name;
    for (const auto *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum;
         ++segment)
      if (segment->p_type == PT_LOAD &&
          search.address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz)
        return 1;
    ++search.passed;
    return 0;
  };
  Search search = {reinterpret_cast<uintptr_t>(address)};
  static_assert(kLongestPath >= PATH_MAX);
  // The first module is the program, which is where a static library ends up. It has no name.
  if (dl_iterate_phdr(holds, &search) != 0 && search.passed > 0)
    snprintf(path, sizeof path, "%s", search.name);
  else if (!realpath("/proc/self/exe", path))
    path[0] = '\0';
}

char *baseName(char *path) {
  char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

Mapping mapFile(const char *path) {
  // Opening a pipe would wait for a writer.
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0)
    return {.error = errno};
  Mapping mapping = {};
  struct stat status = {};
  if (fstat(file, &status) != 0) {
    mapping.error = errno;
  } else if (S_ISDIR(status.st_mode)) {
    mapping.error = EISDIR;
  } else if (auto bytes = static_cast<uint64_t>(status.st_size)) {
    void *data = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, file, 0);
    mapping = {static_cast<const char *>(data), bytes, data == MAP_FAILED ? errno : 0, true};
  }
  close(file);
  return mapping;
}

void unmap(const char *data, uint64_t bytes) { munmap(const_cast<char *>(data), bytes); }

} // namespace eddy::runtime::os
