/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Tells which code a Python frame runs, with few reads.
 *
 * Identifying code takes four or five, and most of a stack is as it was a moment ago. So code that
 * has lasted, and is still at the same place, is taken on lease for a few milliseconds. User space
 * runs behind, and names such a frame only if a later check has found the same code.
 */
#pragma once

#include "python_walk.h"
#include "state.bpf.h"

#define KNOWN_CODES 512
#define KNOWN_SOURCES 64
#define MET_CODES 32768

/* Less than the merge's margin, so that the next check has usually been made in time. */
#define LONGEST_LEASE (8 * MILLISECOND)
/* Code that is freed on lease may lose its name there. A module's is freed as soon as it ends. */
#define AGE_PER_LEASE_BITS 4
#define MODULE_AGE_PER_LEASE_BITS 7

struct known_code {
	__u64 key;	  /* of the image and the address */
	__u64 since;	  /* when it first had this identity */
	__u64 checked_at; /* and last */
	__u32 lease_length : 31;
	__u32 is_reused : 1; /* code much like it has been here, and may come and go unseen */
	__s32 position;
	struct python_identity identity;
};

/* One stack's objects are all alive at once, so within it an address is enough to know one by. */
struct known_source {
	__u64 object, checked_at;
	__u32 hash;
};

struct python_work {
	struct python_walk walk;
	__u64 image; /* whose lesson it has */
	__u64 now;
	__u64 thread_pointer;
	__u64 searched;
	__u32 frame_count;
	__u32 frames_to_meet; /* as far as the outermost whose texts have not been sent */
	struct known_code codes[KNOWN_CODES];
	struct known_source sources[KNOWN_SOURCES];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, PYTHON_LEASES);
	__type(key, __u32);
	__type(value, __u64);
} python_leases SEC(".maps");

/* The keys of the code whose texts have been sent, as many as it has room for. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, MET_CODES);
	__type(key, __u32);
	__type(value, __u64);
} python_codes SEC(".maps");

static __always_inline __u64 *met_code(__u64 key)
{
	return bpf_map_lookup_elem(&python_codes, &(__u32){ key % MET_CODES });
}

static __always_inline __u32 lease_of(const struct known_code *known)
{
	return mix(known->key, known->since) >> 33 | 1;
}

static __always_inline void publish_lease(const struct known_code *known, bool has_ended)
{
	__u32 lease = lease_of(known);
	__u64 *slot = bpf_map_lookup_elem(&python_leases, &(__u32){ python_lease_slot(lease) });

	if (slot)
		*slot = python_lease_state(lease, has_ended, known->checked_at);
}

static __always_inline struct known_code *second_place(struct python_work *work, __u64 key)
{
	return &work->codes[(key ^ 1) % KNOWN_CODES];
}

static __always_inline struct known_code *known_code(struct python_work *work, __u64 key)
{
	struct known_code *first = &work->codes[key % KNOWN_CODES];

	return first->key != key && second_place(work, key)->key == key ? second_place(work, key) :
									  first;
}

static __always_inline __u32 hash_source(struct python_work *work, __u64 object)
{
	struct known_source *known = &work->sources[mix(0, object) % KNOWN_SOURCES];

	if (known->object != object || known->checked_at != work->now)
		*known = (struct known_source){ object, work->now,
						python_hash(&work->walk, object, false) };
	return known->hash;
}

/* Code that passes by must not take the place of code that stays. */
static __always_inline bool is_in_use(const struct known_code *known, __u64 now)
{
	return known->lease_length && now - known->checked_at < 2 * LONGEST_LEASE;
}

/* Reads the frame's identity, and renews or ends the lease on its code. */
__noinline int check_code(struct python_work *work, struct python_frame *frame)
{
	struct python_code_members members = { 0 };

	if (!work || !frame)
		return 0;
	frame->identity.members = python_read_code(&work->walk, frame->code, &members);
	if (frame->identity.members)
		frame->identity.texts =
			python_hash_texts(&work->walk, &members, hash_source(work, members.source));

	__u64 key = mix(work->image, frame->code);
	struct known_code *known = known_code(work, key);
	bool is_same = known->key == key && frame->identity.texts &&
		       python_is_same(known->identity, frame->identity);

	if (is_same)
		known->checked_at = work->now;
	if (known->key == key && known->lease_length)
		publish_lease(known, !is_same);
	if (!is_same) {
		__u64 texts_key = python_code_key(&work->walk.lesson, frame);
		__u64 *met = met_code(texts_key);
		bool is_reused =
			known->key == key &&
			(known->is_reused || known->identity.members == frame->identity.members);

		if (met && *met != texts_key)
			work->frames_to_meet = work->frame_count;
		if (known->key != key && is_in_use(known, work->now))
			known = second_place(work, key);
		*known = (struct known_code){ key, work->now, work->now, .is_reused = is_reused,
					      .identity = frame->identity };
	}

	__u64 bits = members.first_line > 1 ? AGE_PER_LEASE_BITS : MODULE_AGE_PER_LEASE_BITS;
	__u64 length = known->is_reused ? 0 : (work->now - known->since) >> bits;

	known->lease_length = length < LONGEST_LEASE ? length : LONGEST_LEASE;
	known->position = frame->position;
	return 0;
}

static __always_inline void identify_code(struct python_work *work, struct python_frame *frame)
{
	__u64 key = mix(work->image, frame->code);
	const struct known_code *known = known_code(work, key);
	__u64 unchecked_for = work->now - known->checked_at;

	if (known->key != key || (unchecked_for && (unchecked_for >= known->lease_length ||
						    known->position != frame->position))) {
		check_code(work, frame);
		return;
	}
	frame->identity = known->identity;
	frame->lease = unchecked_for ? lease_of(known) : 0;
}
