#include "resolve/user_stacks.h"

/* A file's variables follow its code, and no further than this. */
#define FARTHEST_GLOBAL (256 * MIB)

static void introduce(struct user_stacks *stacks, struct code_file *file)
{
	if (!file->profile_file) {
		struct profile_file entry = { profile_add_string(stacks->profile, file->path),
					      file->number };

		file->profile_file = profile_add_file(stacks->profile, entry);
		if (file->fd < 0)
			profile_describe_file(
				stacks->profile, file->profile_file,
				(struct file_details){ .names = FILE_NAMES_UNREADABLE });
	}
	if (file->fd >= 0 && code_file_intact(file)) {
		struct binary_origin origin = { file->fd, file->path, file->pid, file->uid,
						file->gid };

		namer_open_file(stacks->namer, file->profile_file, &origin);
		file->namer_has_it = true;
	}
}

static frame_id add_frame(struct user_stacks *stacks, struct code_file *file, u64 offset,
			  enum frame_kind kind)
{
	struct profile *profile = stacks->profile;
	frame_id unseen = profile->frames.count;

	if (!file)
		return profile_add_frame(profile, (struct frame){ .kind = FRAME_JIT });
	if (!file->profile_file)
		introduce(stacks, file);

	frame_id frame =
		profile_add_frame(profile, (struct frame){ offset, file->profile_file, kind });

	if (frame != unseen)
		return profile_stand_in(profile, frame);
	if (!file->namer_has_it)
		introduce(stacks, file);
	if (file->namer_has_it)
		namer_request(stacks->namer, frame);
	else
		profile_name_frame(profile, frame, offset, &(struct source_place){ 0 }, 1);
	return frame;
}

stack_id user_stacks_resolve(struct user_stacks *stacks, struct process *process,
			     const struct stack_record *record, struct stack_memory *memory)
{
	struct user_stack *walked = &stacks->walked;
	struct runtime_stack *shown = &stacks->shown;

	*shown = (struct runtime_stack){ record, walked, memory, shown->frames };
	shown->frames.count = 0;
	walked->in_unknown_code = false;
	if (record->end == WALK_NOTHING)
		return STACK_NONE;
	if (!process)
		return STACK_TRUNCATED;
	walk_user_stack(stacks->lessons, process, runtimes_aid(stacks->runtimes, process), record,
			memory, walked);

	frame_id *frames = array_extend(&shown->frames, walked->depth);

	for (size_t i = 0; i < walked->depth; i++)
		frames[i] = add_frame(stacks, walked->frames[i].file, walked->frames[i].offset,
				      FRAME_USER);
	shown->cut = walked->end == WALK_CUT;
	runtimes_rewrite(stacks->runtimes, process, shown);
	if (shown->cut)
		array_push(&shown->frames, FRAME_TRUNCATED);
	return profile_add_stack(stacks->profile, shown->frames.items, shown->frames.count);
}

frame_id user_stacks_global(struct user_stacks *stacks, const struct process *process, u64 address)
{
	const struct mapping *code = space_before(&process->space, address);

	if (!code || !code->file || code->doubtful || address - code->start > FARTHEST_GLOBAL)
		return FRAME_NONE;
	return add_frame(stacks, code->file, mapping_offset(code, address), FRAME_DATA);
}

void user_stacks_close_file(struct user_stacks *stacks, struct code_file *file)
{
	lessons_close_file(stacks->lessons, file);
	if (file->namer_has_it)
		namer_close_file(stacks->namer, file->profile_file);
	file->namer_has_it = false;
}
