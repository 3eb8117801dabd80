/* Names the frames that were noted, reading each code object once. Used by one thread. */
#pragma once

#include "runtimes/python_remote.h"
#include "runtimes/runtime.h"

/* A thread's notes, taken apart. */
struct noted {
	const struct python_summary *summary; /* NULL if there are none */
	const struct python_frame *frames;
	size_t count;
	const struct python_texts *texts;
	size_t text_count;
};

struct python_names {
	const u64 *leases; /* BPF's */
	struct table codes;
	size_t size;
	python_code_list wanted;
};

void python_names_init(struct python_names *names, const struct runtime_host *host);
void python_names_free(struct python_names *names);

/*
 * Replaces `out` by a frame for each noted one, which has no name if its code has gone. FRAME_NONE
 * stands for one that Python's own tracebacks leave out.
 */
void python_names_resolve(struct python_names *names, const struct runtime_host *host,
			  struct process *process, const struct python_lesson *lesson,
			  struct noted noted, u64 time, frame_list *out);
