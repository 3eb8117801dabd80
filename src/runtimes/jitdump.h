/* Reads a jitdump file, which may be hostile, as tools/perf/Documentation in Linux describes it. */
#pragma once

#include "base/cursor.h"
#include "runtimes/perf_map_index.h"

/* A zeroed one is at the start of a file. */
struct jitdump {
	bool has_begun, has_times;
	/* Lines come before the code that they belong to. */
	u64 lines_address;
	u32 first_line, line_count;
};

/*
 * Adds the records that it has enough of. Returns how many bytes those take, which may be more than
 * it was given, or -EBADMSG. A record with no time up to the end of `made` is taken as made then.
 */
s64 jitdump_parse(struct jitdump *dump, struct jit_index *index, struct cursor bytes,
		  struct time_span made);
