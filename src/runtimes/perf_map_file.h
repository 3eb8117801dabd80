/*
 * Finds a process's perf map or jitdump file, and reads it as it grows. Whoever can write to its
 * folder may have put anything there. Used by one thread; nothing blocks past a deadline.
 */
#pragma once

#include "process/tracker.h"
#include "runtimes/jitdump.h"

enum jit_log_state {
	LOG_UNKNOWN, /* the process had gone before it could be looked for */
	LOG_ABSENT,
	LOG_FOREIGN, /* it is not a regular file of the process's owner */
	LOG_STALE,   /* it has not been written since the process began */
	LOG_OPEN,
	LOG_FAILED, /* it is damaged, too large, or hung */
};

struct jit_log {
	enum jit_log_state state;
	struct jit_index index;
	u64 complete_until; /* the index has all the code that was made before this */
	bool is_behind;	    /* more can be read at once */

	bool is_jitdump;
	struct jitdump dump;
	struct log_reader *reader;
};

/* Looks for the file, or reads a few megabytes more of it. A zeroed log has not been looked for. */
void jit_log_poll(struct jit_log *log, struct errands *errands, const struct process *process);

/* Frees all that it holds, and leaves it as LOG_FAILED. */
void jit_log_close(struct jit_log *log);
