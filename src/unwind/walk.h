/* Checks the user frames that BPF found, and finds the rest. */
#pragma once

#include "unwind/lessons.h"
#include "unwind/stack_memory.h"

struct code_frame {
	struct code_file *file; /* NULL in generated code */
	u64 offset;		/* in the file, or else the address */
};

struct user_stack {
	enum walk_end end;    /* never WALK_UNFINISHED */
	bool in_unknown_code; /* it was cut at an address that no mapping holds */
	size_t depth;
	struct code_frame frames[MAX_USER_DEPTH]; /* innermost first */
	size_t note_count;
	struct note notes[MAX_NOTES];
};

/*
 * A runtime's way through code that belongs to no file. The frame has just been added to `stack`.
 * It does what step() does, and may add notes and go on through further frames.
 */
typedef enum walk_end generated_step(void *state, struct process *process,
				     struct registers *registers, struct stack_memory *memory,
				     struct user_stack *stack);

enum walk_end step_by_frame_pointer(struct registers *registers, struct stack_memory *memory);

struct walk_aid {
	generated_step *step; /* NULL to follow frame pointers */
	void *state;
};

/* The process's mappings must be those of the record's time. */
void walk_user_stack(struct lessons *lessons, struct process *process, struct walk_aid aid,
		     const struct stack_record *record, struct stack_memory *memory,
		     struct user_stack *out);
