/* Reads a perf map, which may be hostile: lines of "START SIZE NAME", with the numbers in hex. */
#pragma once

#include "base/cursor.h"
#include "profile/profile.h"
#include "runtimes/perf_map_index.h"

#define LONGEST_JIT_NAME 4096

/* Adds the whole lines, as made at some time in `made`. Returns how many bytes those take. */
size_t perf_map_parse(struct jit_index *index, struct cursor bytes, struct time_span made);

/* V8 names a function "JS:*name source:line:column", where the * tells its compiler. */
bool is_v8_function(const char *name);

/* Takes such a name apart. Any other is the function's as it stands. */
struct source_place perf_map_place(struct profile *profile, const char *name);
