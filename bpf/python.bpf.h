/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Notes the current thread's Python frames, which are on the heap and will soon have changed. Its
 * state is found in the interpreter's own list, so neither the GIL nor the C library matters.
 */
#pragma once

#include "python_codes.bpf.h"
#include "registers.bpf.h"
#include "unwind.bpf.h"

/* A pthread_t is the thread pointer on x86-64, and lies just below it on arm64. */
#define LARGEST_THREAD_BLOCK 4096
#define PYTHON_HINTS 8192
#define STATES_PER_STACK 64
#define MAX_NOTES_WITH_TEXTS 512

/* Where a thread's state was last found. It is checked at each use. */
struct python_hint {
	__u64 owner, state;
	__u64 rest; /* stacks to go without a search, after a long one found nothing */
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_PYTHON_PROCESSES);
	__type(key, __u64);
	__type(value, struct python_lesson);
} pythons SEC(".maps");

PER_WORKSPACE(python_works, struct python_work);

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, PYTHON_HINTS);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct python_hint));
} python_hints SEC(".maps");

static __always_inline bool read_process(struct python_walk *walk, __u64 address, void *out,
					 __u32 size)
{
	return !bpf_probe_read_user(out, size, (void *)address);
}

static __always_inline struct python_work *python_work(__u32 id)
{
	return bpf_map_lookup_elem(&python_works, &id);
}

/* A state that is made for a new thread bears its maker's id at first, but has no frame. */
__noinline int enter_if_own(struct python_work *work, __u64 thread)
{
	return work && thread && work->thread_pointer - thread < LARGEST_THREAD_BLOCK &&
	       python_enter_state(&work->walk);
}

static __always_inline void copy_text(struct python_walk *walk, __u64 member, char *out, __u64 room)
{
	struct python_text text;

	if (!python_find_text(walk, python_pointer_at(walk, member), &text) || !text.is_ascii ||
	    !text.width || text.length >= room ||
	    bpf_probe_read_user_str(out, room, (void *)text.object + text.offset) < 0)
		*out = '\0';
}

/* Linux 6.1 forgets a check of the index once that has been on the stack, but not a mask. */
static __always_inline void *note_at(struct notes_record *notebook, __u64 index)
{
	opaque(index);
	return &notebook->notes[index % MAX_NOTES_WITH_TEXTS];
}

/* These three return whether their loop stops here. */
__noinline int try_python_state(__u32 id)
{
	struct python_work *work = python_work(id);

	if (!work || !python_has_more_states(&work->walk))
		return true;
	work->searched++;
	return enter_if_own(work, python_next_state(&work->walk));
}

__noinline int note_python_frames(__u32 id)
{
	struct python_work *work = python_work(id);
	struct workspace *stack = workspace(id);

	if (!work || !stack)
		return true;
	for (int i = 0; i < FRAMES_PER_TURN; i++) {
		struct python_frame *note =
			work->walk.frame ? (void *)add_note(id, &stack->record) : NULL;

		if (!note || !python_next_frame(&work->walk, note))
			return true;
		work->frame_count++;
		if (note->code)
			identify_code(work, note);
	}
	return false;
}

__noinline int note_python_texts(__u32 id, __u64 index)
{
	struct notes_record *notebook = bpf_map_lookup_elem(&notebooks, &id);
	struct python_work *work = python_work(id);
	struct workspace *stack = workspace(id);

	if (!notebook || !work || !stack)
		return true;

	__u64 end = stack->record.note_count;
	const struct python_frame *frame = note_at(notebook, 1 + index);
	struct python_texts *texts = note_at(notebook, end);
	const struct python_layout *layout = &work->walk.lesson.layout;
	__u64 key = python_code_key(&work->walk.lesson, frame);
	__u64 *met = met_code(key);

	if (!met || end >= MAX_NOTES_WITH_TEXTS)
		return true;
	if (!frame->code || *met == key)
		return false;
	*met = key;
	stack->record.note_count += PYTHON_TEXTS_NOTES;
	texts->frame = index;
	copy_text(&work->walk, frame->code + layout->code_name, texts->name, sizeof(texts->name));
	copy_text(&work->walk, frame->code + layout->code_source, texts->source,
		  sizeof(texts->source));
	return false;
}

static long try_next_python_state(__u32 index, __u32 *id)
{
	return try_python_state(*id) ? 1 : 0;
}

static long note_next_python_frames(__u32 turn, __u32 *id)
{
	return note_python_frames(*id) ? 1 : 0;
}

static long note_next_python_texts(__u32 index, __u32 *id)
{
	return note_python_texts(*id, index) ? 1 : 0;
}

/* Leaves the walk at the thread's innermost frame, if it has one. */
__noinline int find_python_state(__u32 id, __u64 image, __u32 serial)
{
	struct python_hint *hint =
		bpf_map_lookup_elem(&python_hints, &(__u32){ serial % PYTHON_HINTS });
	struct python_work *work = python_work(id);

	if (!work || !hint)
		return 0;

	struct python_walk *walk = &work->walk;

	python_begin(walk);
	if (hint->owner != image + serial)
		*hint = (struct python_hint){ .owner = image + serial };
	/* With several interpreters a thread may have several states, and the newest is wanted. */
	if (walk->newest_interpreter == walk->main_interpreter &&
	    enter_if_own(work, python_read_state(walk, hint->state)) &&
	    walk->interpreter == walk->main_interpreter)
		return 0;
	python_begin(walk);
	if (hint->rest) {
		hint->rest--;
		return 0;
	}
	work->searched = 0;
	bpf_loop(MAX_PYTHON_STATES, try_next_python_state, &id, 0);
	if (walk->frame)
		hint->state = walk->state;
	else
		hint->rest = work->searched / STATES_PER_STACK;
	return 0;
}

/* `sp` and `fp` are those of the innermost native frame. */
__noinline int add_python_notes(__u32 id, __u64 sp, __u64 fp)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct python_work *work = python_work(id);
	struct workspace *stack = workspace(id);

	if (!work || !stack)
		return 0;

	struct stack_record *record = &stack->record;
	struct python_walk *walk = &work->walk;

	if (work->image != record->image) {
		struct python_lesson *lesson = bpf_map_lookup_elem(&pythons, &record->image);

		if (!lesson)
			return 0;
		walk->lesson = *lesson;
		work->image = record->image;
	}

	struct python_summary *summary = (void *)add_note(id, record);

	if (!summary)
		return 0;
	work->frames_to_meet = work->frame_count = 0;
	work->now = record->header.time;
	work->thread_pointer = thread_pointer(task);
	find_python_state(id, record->image, record->serial);
	bpf_loop(MAX_NOTES / FRAMES_PER_TURN, note_next_python_frames, &id, 0);
	python_summarise(walk, sp, fp, record->futex, record->note_count, summary);
	bpf_loop(work->frames_to_meet, note_next_python_texts, &id, 0);
	return 0;
}
