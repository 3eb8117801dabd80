/* Reads simpleperf's filter files: time ranges for everything, for a process or for a thread. */
#pragma once

#include "base/array.h"
#include "base/error.h"

enum time_scope {
	SCOPE_GLOBAL,
	SCOPE_PROCESS,
	SCOPE_THREAD,
	SCOPE_COUNT,
};

enum time_origin {
	ORIGIN_MONOTONIC,
	ORIGIN_REALTIME,
	ORIGIN_PROFILE_START,
};

struct time_rule {
	u64 from, to; /* `to` is NEVER if the range is open */
	u32 id;	      /* the pid or tid */
	u8 scope;     /* enum time_scope */
	u8 origin;    /* enum time_origin */
};

typedef ARRAY(struct time_rule) time_rules;

static inline u64 time_scope_key(enum time_scope scope, u32 id)
{
	return (u64)scope << 32 | id;
}

/* Each appends to `rules`, or fails and leaves them alone. The parser writes over its text. */
int filter_file_read(const char *path, time_rules *rules, struct error *error);
int filter_file_parse(char *text, size_t size, time_rules *rules, struct error *error);
