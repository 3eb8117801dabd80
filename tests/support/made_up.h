/* A profile made up by a test, and what the outputs make of it. It lasts until the test exits. */
#pragma once

#include "base/clock.h"
#include "profile/stream.h"

#define MADE_UP_START (1000 * SECOND)

struct made_up {
	struct profile *profile;
	ARRAY(struct sample) samples;
	ARRAY(struct interval) intervals;
	ARRAY(u64) now; /* by thread serial */
};

/* A profile of one second. */
struct made_up *made_up_profile(bool on_cpu, bool off_cpu);

/* The tid is also its serial, so the same tid under another name is a renaming. */
thread_id made_up_thread(struct made_up *made, const char *process, u32 pid, const char *name,
			 u32 tid);

frame_id made_up_frame(struct made_up *made, enum frame_kind kind, const char *path,
		       const char *name);

/*
 * Spends the thread's next stretch of time, with its sample and interval, and returns the sample.
 * The stack is words from the root: "main libc:read k:vfs_read", and "cut" for a truncation.
 */
struct sample *made_up_run(struct made_up *made, thread_id thread, const char *stack, u64 time);
struct sample *made_up_wait(struct made_up *made, thread_id thread, const char *stack, u64 time,
			    enum wait_reason reason);

/* Takes the stream through the outputs, in the scratch folder. Returns 0, or the failure. */
int made_up_try(struct made_up *made, const char *arguments, struct error *error);

/* The same, with standard output returned. Standard error is left in the file "stderr". */
char *made_up_show(struct made_up *made, const char *arguments);
