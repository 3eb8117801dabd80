/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* BPF's side of walking through a HotSpot JVM's frames. */
#pragma once

#include "hotspot.h"
#include "notes.bpf.h"

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_JVMS);
	__type(key, __u64);
	__type(value, struct jvm_lesson);
} jvms SEC(".maps");

#ifdef ARCH_X86_64

#include "hotspot_step.h"

#define KNOWN_CALLS 512

/*
 * Code that is on a stack is freed only after a new collection or, in HotSpot 17, after three more
 * sweeps of the whole code cache. To mislead, other code must then be compiled into its place, and
 * make a call from the very same address, all within this time.
 */
#define CALL_IS_KNOWN_FOR (16 * MILLISECOND)

/* A return address in a compiled method. */
struct known_call {
	__u64 key; /* of the address and the era */
	__u64 read_at;
	__u64 block;
	__u32 compile_id, position, frame_size;
};

struct jvm_work {
	struct jvm_walk walk;
	__u64 image; /* whose lesson it has */
};

PER_WORKSPACE(jvm_works, struct jvm_work);
PER_WORKSPACE(known_calls, struct known_call[KNOWN_CALLS]);

static __always_inline struct jvm_work *jvm_work(__u32 id)
{
	return bpf_map_lookup_elem(&jvm_works, &id);
}

static __always_inline bool read_jvm(const struct jvm_walk *walk, __u64 address, void *out,
				     __u32 size)
{
	return !bpf_probe_read_user(out, size, (void *)address);
}

static __always_inline bool read_frames(const struct jvm_walk *walk, __u64 address, void *out,
					__u32 size)
{
	struct workspace *work = workspace(walk->workspace);
	const __u64 *found = work ? in_window(&work->window, address) : NULL;

	if (!found || address + size - work->window.start > work->window.size)
		return read_jvm(walk, address, out, size);
	__builtin_memcpy(__builtin_assume_aligned(out, 8), found, size);
	return true;
}

/* Sets the workspace's code cache, unless the JVM is still starting. */
__noinline int begin_jvm_walk(__u32 id)
{
	struct workspace *work = workspace(id);
	struct jvm_work *jvm = jvm_work(id);

	if (!work || !jvm)
		return 0;

	struct jvm_walk *walk = &jvm->walk;

	if (jvm->image != work->image) {
		const struct jvm_lesson *lesson = bpf_map_lookup_elem(&jvms, &work->image);

		if (!lesson || bpf_probe_read_kernel(&walk->lesson, sizeof(*lesson), lesson))
			return 0;
		jvm->image = work->image;
	}
	walk->workspace = id;
	walk->collections = 0;
	walk->era = read_jvm(walk, walk->lesson.collections, &walk->collections,
			     sizeof(walk->collections)) &&
				    walk->lesson.counts_collections ?
			    mix(mix(0, jvm->image), walk->collections) | 1 :
			    0;
	work->code_cache = walk->lesson.code_cache;
	work->code_cache_size = walk->lesson.code_cache_size;
	return 0;
}

static __always_inline void remember_call(__u32 id, const struct jvm_walk *walk, __u64 pc,
					  __u64 now)
{
	struct known_call *calls = bpf_map_lookup_elem(&known_calls, &id);
	const struct jvm_note *note = &walk->note;
	__u64 key = mix(walk->era, pc);

	if (calls && walk->era && note->kind == JVM_COMPILED && !note->interrupted &&
	    !walk->blob.is_native && walk->blob.code_begin + note->position == pc)
		calls[key % KNOWN_CALLS] = (struct known_call){ key,
								now,
								note->subject,
								note->identity,
								note->position,
								walk->blob.frame_size };
}

/* Does what step_jvm() would, with no read, while the frames are of calls that are known. */
__noinline int note_known_calls(__u32 id)
{
	const struct known_call *calls = bpf_map_lookup_elem(&known_calls, &id);
	struct workspace *work = workspace(id);
	struct jvm_work *jvm = jvm_work(id);

	if (!work || !jvm || !calls)
		return 0;

	struct registers *registers = &work->registers;
	const struct window *window = &work->window;

	for (int i = 0; i < QUICK_FRAMES; i++) {
		__u64 key = mix(jvm->walk.era, registers->pc);
		const struct known_call *call = &calls[key % KNOWN_CALLS];
		__u64 sp = registers->values[REG_SP] + call->frame_size, fp, pc;

		if (call->key != key ||
		    work->record.header.time - call->read_at > CALL_IS_KNOWN_FOR ||
		    !peek(window, sp - 16, &fp) || !peek(window, sp - 8, &pc) ||
		    !in_code_cache(&jvm->walk.lesson, pc) || !has_room_for_frame(work))
			break;

		struct jvm_note *note = (void *)add_note(id, &work->record);

		if (!note)
			break;
		*note = (struct jvm_note){ .subject = call->block,
					   .identity = call->compile_id,
					   .position = call->position,
					   .kind = JVM_COMPILED };
		add_frame(work, registers->pc - 1);
		registers->pc = pc;
		registers->values[REG_SP] = sp;
		registers->values[REG_FP] = fp;
		registers->known = 1U << REG_SP | 1U << REG_FP;
	}
	return 0;
}

/* Steps through a frame in the code cache and notes it. Returns whether the walk goes on. */
__noinline int note_jvm_frame(__u32 id)
{
	struct workspace *work = workspace(id);
	struct jvm_work *jvm = jvm_work(id);

	if (!work || !jvm)
		return false;

	__u64 pc = work->registers.pc, address = lookup_address(&work->registers);
	enum jvm_step outcome = step_jvm(&jvm->walk, &work->registers);

	if (outcome == JVM_UNREADABLE)
		return false;

	struct jvm_note *note = (void *)add_note(id, &work->record);

	work->record.end = note && outcome == JVM_STEPPED ? WALK_UNFINISHED : WALK_CUT;
	if (!note)
		return false;
	*note = jvm->walk.note;
	add_frame(work, address);
	if (outcome != JVM_STEPPED)
		return false;
	remember_call(id, &jvm->walk, pc, work->record.header.time);
	if (!in_interpreter(&jvm->walk.lesson, work->registers.pc))
		note_known_calls(id);
	return true;
}

/* Until the next collection starts, nothing that is on this stack can be unloaded. */
static __always_inline void note_collections(__u32 id, struct stack_record *record)
{
	struct jvm_work *jvm = jvm_work(id);
	struct jvm_note *note = jvm ? (void *)add_note(id, record) : NULL;

	if (note)
		*note = (struct jvm_note){ .kind = JVM_COLLECTIONS,
					   .position = jvm->walk.collections };
}

#else /* User space refuses JVMs here. */

#define begin_jvm_walk(...) ((void)0)
#define note_jvm_frame(...) false
#define note_collections(...) ((void)0)

#endif
