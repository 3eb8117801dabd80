/*
 * What a language runtime implements, so that its program's own functions appear in stacks. It only
 * reads the process, and trusts nothing that it reads. All calls come from the resolver's thread.
 */
#pragma once

#include "profile/stream.h"
#include "unwind/walk.h"

struct bpf_object;

struct runtime_host {
	struct profile *profile;
	struct errands *errands; /* for anything that may block, such as reading the process */
	struct nursery *nursery; /* for parsing files */
	struct lessons *lessons;
	struct bpf_object *bpf; /* holds the runtime's own maps */
};

typedef ARRAY(frame_id) frame_list;

/* A stack on its way into the profile. */
struct runtime_stack {
	const struct stack_record *record;
	const struct user_stack *walked;
	struct stack_memory *memory; /* follows the live thread, for a RECORD_OPEN_WAIT */
	frame_list frames; /* innermost first; to begin with, one for each that was walked */
	bool cut;
	u8 reason; /* replaces the kernel's reason for a blocked wait, unless REASON_NONE */
};

/* `state` is what create() returned. Those from `step` on may be NULL. */
struct runtime {
	void *(*create)(const struct runtime_host *host);
	void (*destroy)(void *state);
	/* Whether it takes on this process, whose mappings have changed. Must be cheap if not. */
	bool (*recognise)(void *state, struct process *process);
	void (*forget)(void *state, struct process *process);
	/* Puts the program's frames among, or in place of, the native ones. */
	void (*rewrite)(void *state, struct process *process, struct runtime_stack *stack);
	generated_step *step;
	/* Called after each pass of the reader's, and for the last time before the stream ends. */
	void (*tick)(void *state, bool last);
};

extern const struct runtime python_runtime, hotspot_runtime, perf_map_runtime;
