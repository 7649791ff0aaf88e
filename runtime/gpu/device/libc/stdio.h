// The part of <stdio.h> that the core needs on a GPU.
#pragma once

#include <stdarg.h>
#include <stddef.h>

/// Knows `%s`, `%c`, `%ld` and `%lu`, of numbers that fit in an `int64_t`.
void vsnprintf(char *buffer, size_t size, const char *format, va_list arguments);
