/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Steps through CPython's threads and frames, for BPF and user space alike. The includer defines
 * read_process().
 */
#pragma once

#include "lessons.h"
#include "python.h"

#define PYTHON_OBJECT_TYPE 8
#define PYTHON_OBJECT_LENGTH 16
#define PYTHON_TEXT_STATE 32
#define PYTHON_BYTES_DATA 32
#define PYTHON_TEXT_IS_COMPACT 0x20
#define PYTHON_TEXT_IS_ASCII 0x40
#define PYTHON_OWNED_BY_C 3
#define PYTHON_REFERENCE_TAG 3

/* A few words, two mutexes and two condition variables. */
#ifdef ARCH_X86_64
#define PYTHON_GIL_SIZE 208
#else
#define PYTHON_GIL_SIZE 224
#endif

#define PYTHON_MEMBER_WORDS 32
#define PYTHON_HASHED_WORDS 4
#define PYTHON_TEXT_READ 160
#define PYTHON_WINDOW 2048
#define PYTHON_WINDOW_WORDS 512 /* the next power of two, with room for a frame apart */

/* BPF verifies such a function once, however often it is called. */
#ifdef __bpf__
#define PYTHON_CALLED __noinline
#else
#define PYTHON_CALLED static inline
#endif

struct python_walk {
	struct python_lesson lesson;
	__u64 newest_interpreter, main_interpreter;
	__u64 next_interpreter, next_state;
	__u64 state, interpreter;
	__u64 frame, anchor;
	__u64 members[PYTHON_MEMBER_WORDS]; /* of the structure last read */
	__u64 callee;			    /* the last frame that ran code */
	__u64 window_start, window_size;
	__u64 window[PYTHON_WINDOW_WORDS];
};

static bool read_process(struct python_walk *walk, __u64 address, void *out, __u32 size);

/* The caller narrows it to the member's type. */
static inline __u64 python_member(const struct python_walk *walk, __u64 offset)
{
	return walk->members[offset / 8 % PYTHON_MEMBER_WORDS] >> offset % 8 * 8;
}

/* 0 if it cannot be read. */
static inline __u64 python_pointer_at(struct python_walk *walk, __u64 address)
{
	__u64 pointer = 0;

	read_process(walk, address, &pointer, sizeof(pointer));
	return pointer;
}

static inline void python_begin(struct python_walk *walk)
{
	__u64 interpreters[2] = { 0 };

	read_process(walk, walk->lesson.runtime + walk->lesson.layout.runtime_interpreters,
		     interpreters, sizeof(interpreters));
	walk->newest_interpreter = walk->next_interpreter = interpreters[0];
	walk->main_interpreter = walk->interpreter = interpreters[1];
	walk->next_state = walk->state = walk->frame = walk->anchor = 0;
	walk->callee = walk->window_start = walk->window_size = 0;
}

/* Returns the state's pthread_t, or 0. */
static inline __u64 python_read_state(struct python_walk *walk, __u64 state)
{
	walk->state = state;
	if (!state || !read_process(walk, state, walk->members, PYTHON_STATE_SIZE))
		return 0;
	return python_member(walk, walk->lesson.layout.state_thread);
}

static inline bool python_has_more_states(const struct python_walk *walk)
{
	return walk->next_state | walk->next_interpreter;
}

/* Reads the next state of any interpreter. Returns its pthread_t, or 0 to be called again. */
static inline __u64 python_next_state(struct python_walk *walk)
{
	const struct python_layout *layout = &walk->lesson.layout;

	if (!walk->next_state) {
		__u64 interpreter = walk->next_interpreter;

		walk->next_state =
			python_pointer_at(walk, interpreter + layout->interpreter_states);
		walk->next_interpreter =
			python_pointer_at(walk, interpreter + layout->interpreter_next);
		return 0;
	}

	__u64 thread = python_read_state(walk, walk->next_state);

	walk->next_state = thread ? python_member(walk, layout->state_next) : 0;
	return thread;
}

/* Goes to the innermost frame of the state just read. Returns whether it has one. */
static inline bool python_enter_state(struct python_walk *walk)
{
	const struct python_layout *layout = &walk->lesson.layout;

	walk->interpreter = python_member(walk, layout->state_interpreter);
	walk->anchor = layout->state_cframe ? python_member(walk, layout->state_cframe) : 0;
	walk->frame = layout->minor == 11 || layout->minor == 12 ?
			      python_pointer_at(walk, walk->anchor + layout->state_frame) :
			      python_member(walk, layout->state_frame);
	return walk->frame;
}

static inline bool python_is_gil(struct python_walk *walk, __u64 futex)
{
	const struct python_layout *layout = &walk->lesson.layout;

	if (!futex)
		return false;

	__u64 gil = layout->runtime_gil ?
			    walk->lesson.runtime + layout->runtime_gil :
			    python_pointer_at(walk, walk->interpreter + layout->interpreter_gil);

	return futex - gil < PYTHON_GIL_SIZE;
}

/* Where a string or bytes object keeps its characters. */
struct python_text {
	__u64 object, offset, length;
	__u64 width; /* of a character; 0 for an instance of a subclass, whose data lie apart */
	__u64 read;  /* how much of the object is in the walk's members */
	bool is_ascii;
};

/* A read costs far more than its bytes, so it takes what may be the characters too. */
static inline bool python_find_bytes(struct python_walk *walk, __u64 object,
				     struct python_text *text)
{
	__u64 size = -object % COPIED_PAGE, least = PYTHON_TEXT_STATE + 8;

	size += if_at_most(size, least, least - size);
	opaque(size);
	if (size > PYTHON_TEXT_READ)
		size = PYTHON_TEXT_READ;
	if (!read_process(walk, object, walk->members, size))
		return false;
	*text = (struct python_text){
		object, PYTHON_BYTES_DATA, python_member(walk, PYTHON_OBJECT_LENGTH), 1, size, false
	};
	return true;
}

static inline bool python_find_text(struct python_walk *walk, __u64 object,
				    struct python_text *text)
{
	const struct python_layout *layout = &walk->lesson.layout;

	if (!python_find_bytes(walk, object, text))
		return false;

	__u64 state = python_member(walk, PYTHON_TEXT_STATE);

	text->is_ascii = state & PYTHON_TEXT_IS_ASCII;
	text->offset = text->is_ascii ? layout->ascii_data : layout->unicode_data;
	text->width = (state >> 2 & 7) * (state / PYTHON_TEXT_IS_COMPACT & 1);
	return true;
}

/*
 * Of the size and the end, where names and paths differ most; for a long table, the end of what
 * one read takes. 0 if it cannot be read.
 */
PYTHON_CALLED unsigned int python_hash(struct python_walk *walk, __u64 object, bool is_bytes)
{
	struct python_text text;

	if (!walk || !(is_bytes ? python_find_bytes(walk, object, &text) :
				  python_find_text(walk, object, &text)))
		return 0;

	__u64 hash = text.length * text.width, start = text.offset, end = start + hash;

	if (end > text.read && is_bytes) {
		end = text.read & ~7ULL;
	} else if (end > text.read) {
		__u64 size = hash;

		opaque(size);
		if (size > 8ULL * PYTHON_HASHED_WORDS)
			size = 8ULL * PYTHON_HASHED_WORDS;
		if (!read_process(walk, object + end - size, walk->members, size))
			return 0;
		start = 0;
		end = size;
	}
	hash = mix(hash, python_member(walk, end & ~7ULL) & ((1ULL << end % 8 * 8) - 1));
	for (__u64 back = 8; back <= 8ULL * PYTHON_HASHED_WORDS; back += 8)
		hash = mix(hash, if_at_most(start + back, end,
					    python_member(walk, (end - back) & ~7ULL)));
	return hash | 1;
}

struct python_code_members {
	__u64 type, name, source, lines;
	__s32 first_line;
};

/* Returns the first part of its identity, or 0 if it is not in memory. */
static inline __u32 python_read_code(struct python_walk *walk, __u64 address,
				     struct python_code_members *code)
{
	const struct python_layout *layout = &walk->lesson.layout;

	if (!read_process(walk, address, walk->members, PYTHON_CODE_SIZE))
		return 0;
	code->type = python_member(walk, PYTHON_OBJECT_TYPE);
	code->name = python_member(walk, layout->code_name);
	code->source = python_member(walk, layout->code_source);
	code->lines = python_member(walk, layout->code_lines);
	code->first_line = python_member(walk, layout->code_first_line);
	return mix(mix(mix(mix(code->type, code->first_line), code->name), code->source),
		   code->lines) |
	       1;
}

/*
 * The second part: a freed object's strings are freed with it, and their addresses reused with it
 * too. `source` is the hash of that string, which many share.
 */
static inline __u32 python_hash_texts(struct python_walk *walk,
				      const struct python_code_members *code, __u64 source)
{
	__u64 name = python_hash(walk, code->name, false);
	__u64 lines = python_hash(walk, code->lines, true);

	return (mix(mix(0, name << 32 | source), lines) | 1) & -(name & source & lines & 1);
}

/*
 * Reads a frame, and returns its place in the window or -1. From 3.11 most lie just above their
 * callers, so where two do, the read takes all below it too. A frame that lies apart is read past
 * the window's end.
 */
PYTHON_CALLED int python_read_frames(struct python_walk *walk, __u64 frame)
{
	if (!walk)
		return -1;

	__u64 below = frame % PYTHON_WINDOW, apart = PYTHON_WINDOW + PYTHON_FRAME_SIZE;
	bool is_object = walk->lesson.layout.minor < 11;

	if (is_object ||
	    (walk->callee - frame > PYTHON_WINDOW && walk->window_start - frame > PYTHON_WINDOW))
		return read_process(walk, frame, &walk->window[apart / 8],
				    is_object ? PYTHON_FRAME_OBJECT_SIZE : PYTHON_FRAME_SIZE) ?
			       (int)apart :
			       -1;
	walk->window_start = frame - below;
	walk->window_size =
		read_process(walk, frame - below, walk->window, below + PYTHON_FRAME_SIZE) ?
			below + 1 :
			0;
	return walk->window_size ? (int)below : -1;
}

/* `at` is where the frame lies in the window. */
static inline __u64 python_frame_member(const struct python_walk *walk, __u64 at, __u64 offset)
{
	return walk->window[(at + offset) / 8 % PYTHON_WINDOW_WORDS] >> offset % 8 * 8;
}

/* Describes the walk's frame, but for its identity, and goes to its caller. */
static inline bool python_next_frame(struct python_walk *walk, struct python_frame *out)
{
	const struct python_layout *layout = &walk->lesson.layout;
	bool is_object = layout->minor < 11;
	__u64 frame = walk->frame, at = frame - walk->window_start;

	*out = (struct python_frame){ 0 };
	if (at >= walk->window_size)
		at = python_read_frames(walk, frame);
	if ((__s64)at < 0)
		return false;

	__u64 code =
		python_frame_member(walk, at, layout->frame_code) & ~(__u64)PYTHON_REFERENCE_TAG;
	__u64 position = python_frame_member(walk, at, layout->frame_position);
	__u8 entry = python_frame_member(walk, at, layout->frame_entry);

	walk->frame = python_frame_member(walk, at, layout->frame_previous);
	if (layout->minor >= 12 && entry >= PYTHON_OWNED_BY_C) {
		walk->anchor = walk->anchor ?: frame;
		out->is_entry = true;
		return true;
	}
	walk->callee = frame;
	out->code = code;
	out->is_entry = is_object || (layout->minor == 11 && entry);
	out->position = is_object ? position << (layout->minor - 9) :
				    position - code - layout->code_instructions;
	return true;
}

/* Call it once the frames have been walked. */
static inline void python_summarise(struct python_walk *walk, __u64 sp, __u64 fp, __u64 futex,
				    __u32 note_count, struct python_summary *out)
{
	out->frame_count = note_count - 1;
	out->anchor = walk->anchor ? walk->anchor - sp : 0;
	out->frame_pointer = fp - sp;
	out->whole = !walk->frame;
	out->waits_for_gil = python_is_gil(walk, futex);
}
