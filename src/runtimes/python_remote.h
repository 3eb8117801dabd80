/*
 * Reads a running CPython, with a deadline: its code objects, and the frames of a thread that is
 * still waiting. Used by one thread.
 */
#pragma once

#include "bpf/python.h"
#include "process/tracker.h"
#include "runtimes/python_lines.h"

/* A code object, as it was when a frame ran it. */
struct python_code {
	struct python_frame frame;
	bool only_check; /* then is_replaced is all that is filled in */
	bool is_replaced;
	char *name, *source; /* NULL if it has gone */
	u32 first_line;
	python_lines lines;
};

typedef ARRAY(struct python_code) python_code_list;
typedef ARRAY(struct note) note_list;

/* Fills in each from its frame. The list becomes empty if the process is stuck. */
void python_read_codes(struct errands *errands, struct process *process,
		       const struct python_lesson *lesson, python_code_list *codes);
/* Frees what they hold, and empties the list. */
void python_codes_clear(python_code_list *codes);

struct python_thread {
	u64 id; /* its pthread_t */
	u64 state;
};

/* Newest first. It is read when empty, so that a census of many threads reads it once. */
typedef ARRAY(struct python_thread) python_threads;

/* Replaces `out` by the notes that BPF would have made for a RECORD_OPEN_WAIT. */
void python_read_waiter(struct errands *errands, struct process *process,
			const struct python_lesson *lesson, const struct stack_record *record,
			python_threads *threads, note_list *out);
