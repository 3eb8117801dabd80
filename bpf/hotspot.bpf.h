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

static __always_inline bool read_jvm(const struct jvm_walk *walk, __u64 address, void *out,
				     __u32 size)
{
	return !bpf_probe_read_user(out, size, (void *)address);
}

static __always_inline bool read_frames(const struct jvm_walk *walk, __u64 address, void *out,
					__u32 size)
{
	return read_jvm(walk, address, out, size);
}

/* False while the JVM is starting: its code must not be taken to keep frame pointers. */
static __always_inline bool begin_jvm_walk(struct jvm_walk *walk, __u64 image)
{
	const struct jvm_lesson *lesson = bpf_map_lookup_elem(&jvms, &image);

	return lesson && !bpf_probe_read_kernel(&walk->lesson, sizeof(*lesson), lesson);
}

/* Steps through a frame in the code cache and notes it, or leaves it for user space. */
static __always_inline bool walk_jvm_frame(__u32 id, struct jvm_walk *walk,
					   struct registers *registers, struct stack_record *record)
{
	enum jvm_step outcome = step_jvm(walk, registers);

	if (outcome == JVM_UNREADABLE)
		return false;

	struct jvm_note *note = (void *)add_note(id, record);

	record->end = note && outcome == JVM_STEPPED ? WALK_UNFINISHED : WALK_CUT;
	if (note)
		*note = walk->note;
	return note;
}

/* Until the next collection starts, nothing that is on this stack can be unloaded. */
static __always_inline void note_collections(__u32 id, struct jvm_walk *walk,
					     struct stack_record *record)
{
	struct jvm_note *note = (void *)add_note(id, record);

	if (!note)
		return;
	*note = (struct jvm_note){ .kind = JVM_COLLECTIONS };
	read_jvm(walk, walk->lesson.collections, &note->position, sizeof(note->position));
}

#else /* User space refuses JVMs here. */

#define begin_jvm_walk(...) false
#define walk_jvm_frame(...) false
#define note_collections(...) ((void)0)

#endif
