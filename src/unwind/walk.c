#include "unwind/walk.h"

#include "bpf/step.h"

static bool read_stack(void *memory, __u64 address, __u64 *word)
{
	return stack_memory_read(memory, address, (u64 *)word);
}

enum walk_end step_by_frame_pointer(struct registers *registers, struct stack_memory *memory)
{
	return step(registers, &frame_pointer_rule, memory);
}

/* Frames come in runs from one file, so the last frame's mapping is the first guess. */
static struct mapping *find(struct process *process, struct mapping *guess, u64 address,
			    struct user_stack *stack)
{
	if (guess && address - guess->start < guess->end - guess->start)
		return guess;

	struct mapping *mapping = space_find(&process->space, address);

	stack->in_unknown_code = !mapping;
	if (mapping && mapping->probation && !--mapping->probation)
		process->space.version++;
	if (mapping && !mapping->used) {
		mapping->used = true;
		/* BPF has room for only so many, and gets those in use. */
		process->space.version += process->space.mappings.count > MAX_CODE_RANGES;
	}
	return mapping;
}

static void add_frame(struct user_stack *stack, const struct mapping *mapping, u64 address)
{
	stack->frames[stack->depth++] =
		(struct code_frame){ mapping->file,
				     mapping->file ? mapping_offset(mapping, address) : address };
}

/* False if BPF was misled by mappings that were out of date. */
static bool take_kernel_frames(struct process *process, const struct stack_record *record,
			       struct user_stack *stack)
{
	const __u64 *frames = record->frames + record->kernel_depth;
	struct mapping *mapping = NULL;

	for (size_t i = 0; i < record->user_depth; i++) {
		mapping = find(process, mapping, frames[i], stack);
		if (!mapping)
			return false;
		add_frame(stack, mapping, frames[i]);
		/* This address is right, but it was left by the old code's rule. */
		if (mapping->displaced_at > record->version)
			return false;
	}
	return true;
}

static enum walk_end walk_on(struct lessons *lessons, struct process *process, struct walk_aid aid,
			     struct registers registers, struct stack_memory *memory,
			     struct user_stack *stack)
{
	enum walk_end end = WALK_UNFINISHED;
	struct mapping *mapping = NULL;

	while (end == WALK_UNFINISHED && stack->depth < MAX_USER_DEPTH) {
		u64 address = lookup_address(&registers);

		mapping = find(process, mapping, address, stack);
		if (!mapping)
			break;

		struct rule rule = mapping->file ? lessons_rule(lessons, mapping->file,
								mapping_offset(mapping, address)) :
						   frame_pointer_rule;

		add_frame(stack, mapping, frame_address(&registers, &rule));
		end = !mapping->file && aid.step ?
			      aid.step(aid.state, process, &registers, memory, stack) :
			      step(&registers, &rule, memory);
	}
	return end == WALK_WHOLE ? WALK_WHOLE : WALK_CUT;
}

void walk_user_stack(struct lessons *lessons, struct process *process, struct walk_aid aid,
		     const struct stack_record *record, struct stack_memory *memory,
		     struct user_stack *out)
{
	const void *registers = record->frames + record->kernel_depth + record->user_depth;

	out->depth = 0;
	out->in_unknown_code = false;
	out->note_count = memory->notes ? record->note_count : 0;
	if (out->note_count)
		memcpy(out->notes, memory->notes, out->note_count * sizeof(*out->notes));
	out->end = take_kernel_frames(process, record, out) ? record->end : WALK_CUT;
	if (out->note_count < record->note_count)
		out->end = WALK_CUT;
	if (out->end == WALK_UNFINISHED)
		out->end = walk_on(lessons, process, aid, *(const struct registers *)registers,
				   memory, out);
	lessons_teach_space(lessons, process);
}
