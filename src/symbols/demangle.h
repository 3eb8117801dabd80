/* From a linker's symbol to the name that a programmer knows. Any thread may call these. */
#pragma once

#include "base/text.h"

#define MAX_NAME_LENGTH 4096

/*
 * Replaces `out` with the name: C++ and Rust demangled, without parameters, hash or version, and
 * without the suffixes that compilers give to the pieces and copies of a function. It is shortened.
 */
void demangle(const char *symbol, text_buffer *out);

/* A name longer than MAX_NAME_LENGTH is cut, and ends in "...". */
void shorten_name(text_buffer *name);

bool is_mangled(const char *symbol);
