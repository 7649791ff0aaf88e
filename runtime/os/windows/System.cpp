// Windows 10 and later, with the Universal C Runtime that is part of it.
#include "runtime/os/System.h"

#include "runtime/os/hosted/Host.h"

#include <locale.h>
#include <malloc.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

/// LLVM calls this before it takes a frame of `rax` bytes, since the stack grows only one page at a
/// time. No register may change.
extern "C" [[gnu::naked]] void ___chkstk_ms() {
  __asm__("push %rax\n"
          "push %rcx\n"
          "lea 24(%rsp), %rcx\n"
          "1: sub $4096, %rcx\n"
          "testb $0, (%rcx)\n"
          "sub $4096, %rax\n"
          "jg 1b\n"
          "pop %rcx\n"
          "pop %rax\n"
          "ret");
}

/// Generated code has Microsoft's name for it, and says by this variable that it uses floats.
extern "C" [[gnu::alias("___chkstk_ms")]] void __chkstk();
extern "C" const int _fltused = 0;

namespace eddy::runtime::os {
namespace {

ErrorNumber lastError() { return static_cast<ErrorNumber>(GetLastError()); }

void narrow(const wchar_t *wide, char *text, int room) {
  if (WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, room, nullptr, nullptr) == 0)
    text[0] = '\0';
}

struct PlainLocale {
  ~PlainLocale() { _free_locale(handle); }
  _locale_t handle = _create_locale(LC_ALL, "C");
};

} // namespace

bool attempt(void **landing, void (*body)(void *), void *argument) {
  jmp_buf registers;
  *landing = &registers;
  // Without a frame, `longjmp` restores the registers and does not unwind.
  if (_setjmp(registers, nullptr) != 0)
    return false;
  body(argument);
  return true;
}

void abandon(void *landing) { longjmp(*static_cast<jmp_buf *>(landing), 1); }

const eddy_allocator kHeap = {
    [](void *, size_t bytes, size_t alignment) { return _aligned_malloc(bytes, alignment); },
    [](void *, void *memory, size_t) { _aligned_free(memory); }, nullptr};

int64_t processId() { return 0; }

int printReal(char *text, size_t room, const char *pattern, double number) {
  auto print = [](char *to, size_t size, const char *form, ...) {
    va_list arguments;
    va_start(arguments, form);
    constexpr uint64_t kRoundsToEven = 1 << 5;
    int length =
        __stdio_common_vsprintf(_CRT_INTERNAL_PRINTF_STANDARD_SNPRINTF_BEHAVIOR | kRoundsToEven, to,
                                size, form, PlainLocale().handle, arguments);
    va_end(arguments);
    return length;
  };
  return print(text, room, pattern, number);
}

double scanReal(const char *text, char **end) { return _strtod_l(text, end, PlainLocale().handle); }

ErrorText::ErrorText(ErrorNumber error) {
  wchar_t wide[sizeof text / 3] = {};
  DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, nullptr,
                                error, 0, wide, ARRAYSIZE(wide), nullptr);
  while (length > 0 && wcschr(L". \r\n", wide[length - 1]))
    wide[--length] = 0;
  narrow(wide, text, sizeof text);
}

ErrorNumber start(Thread &thread, size_t stackBytes) {
  constexpr size_t kUsualBytes = 1 << 20;
  auto run = [](void *own) -> DWORD {
    static_cast<Thread *>(own)->body(*static_cast<Thread *>(own));
    return 0;
  };
  thread.handle = CreateThread(nullptr, kUsualBytes + stackBytes, run, &thread,
                               STACK_SIZE_PARAM_IS_A_RESERVATION, nullptr);
  return thread.handle ? 0 : lastError();
}

void join(Thread &thread) {
  WaitForSingleObject(thread.handle, INFINITE);
  CloseHandle(thread.handle);
}

void sleepIf(int32_t &word, int32_t value) { WaitOnAddress(&word, &value, sizeof word, INFINITE); }

void wake(int32_t &word) { WakeByAddressSingle(&word); }

void yield() { SwitchToThread(); }

void findModule(const void *address, char (&path)[kLongestPath]) {
  HMODULE module = nullptr;
  wchar_t wide[kLongestPath] = {};
  if (GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS |
                             GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                         static_cast<const wchar_t *>(address), &module))
    GetModuleFileNameW(module, wide, kLongestPath);
  narrow(wide, path, kLongestPath);
}

char *baseName(char *path) {
  char *slash = strrchr(path, '\\');
  return slash ? slash + 1 : path;
}

Mapping mapFile(const char *path) {
  wchar_t wide[kLongestPath];
  if (MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, wide, kLongestPath) == 0)
    return {.error = lastError()};
  HANDLE file = CreateFileW(wide, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE, nullptr,
                            OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, nullptr);
  if (file == INVALID_HANDLE_VALUE)
    return {.error = lastError()};
  Mapping mapping = {};
  LARGE_INTEGER size;
  if (!GetFileSizeEx(file, &size)) {
    mapping.error = lastError();
  } else if (auto bytes = static_cast<uint64_t>(size.QuadPart)) {
    HANDLE section = CreateFileMappingW(file, nullptr, PAGE_READONLY, 0, 0, nullptr);
    void *data = section ? MapViewOfFile(section, FILE_MAP_READ, 0, 0, 0) : nullptr;
    mapping = {static_cast<const char *>(data), bytes, data ? 0 : lastError(), true};
    if (section)
      CloseHandle(section);
  }
  CloseHandle(file);
  return mapping;
}

void unmap(const char *data, uint64_t) { UnmapViewOfFile(data); }

} // namespace eddy::runtime::os
