/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What BPF is taught of a CPython process, and the notes that it makes of a thread's frames. */
#pragma once

#include "mix.h"
#include "records.h"

#define MAX_PYTHON_PROCESSES 16384
#define MAX_PYTHON_STATES 32768 /* threads and interpreters in one process */

/* How much of each structure is read. The members in a layout lie within that. */
#define PYTHON_STATE_SIZE 184
#define PYTHON_CODE_SIZE 144
#define PYTHON_FRAME_SIZE 80
#define PYTHON_FRAME_OBJECT_SIZE 112 /* before 3.11 */

/* Where one build keeps things: offsets, named for the structure and its member. */
struct python_layout {
	__u16 minor;		    /* 9 for Python 3.9 */
	__u16 runtime_interpreters; /* the newest, and then the main one */
	__u16 runtime_gil;	    /* the lock itself, before 3.12 */
	__u16 interpreter_next, interpreter_states;
	__u16 interpreter_gil; /* a pointer to it, from 3.12 */
	__u16 state_next, state_interpreter, state_thread;
	__u16 state_cframe; /* from 3.10 to 3.12 */
	__u16 state_frame;  /* in 3.11 and 3.12, it is the cframe's */
	__u16 frame_previous, frame_code, frame_position;
	__u16 frame_entry; /* is_entry in 3.11, and later the owner */
	__u16 code_name, code_source, code_first_line, code_lines;
	__u16 code_instructions; /* from 3.11 */
	__u16 ascii_data, unicode_data;
};

/* Keyed by image. */
struct python_lesson {
	__u64 runtime; /* the address of _PyRuntime */
	struct python_layout layout;
};

/* The first note. */
struct python_summary {
	/*
	 * How far above the stack pointer these lie: a local variable of the evaluation that runs
	 * the innermost frame (0 in 3.9, which shows none), and what the frame pointer holds.
	 */
	__u64 anchor, frame_pointer;
	__u32 frame_count;
	__u8 whole, waits_for_gil;
};

/* Tells a code object from another that later has its address. */
struct python_identity {
	__u32 members;
	__u32 texts; /* 0 if they were not in memory */
};

/* The next notes, innermost first. */
struct python_frame {
	__u64 code; /* 0 if it only marks an entry */
	struct python_identity identity;
	__s32 position;	    /* in bytes of code */
	__u32 is_entry : 1; /* the outermost of those that one native evaluation runs */
	__u32 lease : 31;   /* or 0: under which the identity was taken from an earlier stack */
};

/*
 * The last notes, for code that BPF has not met before. A module's or a short process's is gone by
 * the time that user space could read it. A text is empty unless it is ASCII and fits.
 */
struct python_texts {
	__u32 frame; /* its index */
	char name[92], source[192];
};

#define PYTHON_TEXTS_NOTES (sizeof(struct python_texts) / sizeof(struct note))

_Static_assert(sizeof(struct python_texts) % sizeof(struct note) == 0, "it is whole notes");
_Static_assert(sizeof(struct python_summary) == sizeof(struct note) &&
		       sizeof(struct python_frame) == sizeof(struct note),
	       "each is a note");

/* A forked child has its parent's keys. */
static inline __u64 python_code_key(const struct python_lesson *lesson,
				    const struct python_frame *frame)
{
	return mix(mix(mix(0, lesson->runtime), frame->code),
		   (__u64)frame->identity.members << 32 | frame->identity.texts);
}

static inline bool python_is_same(struct python_identity a, struct python_identity b)
{
	return !((a.members ^ b.members) | (a.texts ^ b.texts));
}

#define PYTHON_LEASES 16384
#define PYTHON_LEASE_TIME_BITS 10

static inline __u32 python_lease_slot(__u32 lease)
{
	return lease / 2 % PYTHON_LEASES;
}

/* One word, so that it is read whole. A lease ends when other code is found in its place. */
static inline __u64 python_lease_state(__u64 lease, __u64 has_ended, __u64 checked_at)
{
	return lease << 33 | has_ended << 32 | (__u32)(checked_at >> PYTHON_LEASE_TIME_BITS);
}

enum python_verdict {
	PYTHON_CONFIRMED,
	PYTHON_REPLACED,
	PYTHON_UNCHECKED,
};

/* What a slot's state says of a lease that was used at this time. */
static inline enum python_verdict python_lease_verdict(__u64 state, __u32 lease, __u64 time)
{
	if (state >> 33 != lease)
		return PYTHON_UNCHECKED;
	if ((__s32)(state - (time >> PYTHON_LEASE_TIME_BITS)) > 0)
		return PYTHON_CONFIRMED;
	return state >> 32 & 1 ? PYTHON_REPLACED : PYTHON_UNCHECKED;
}
