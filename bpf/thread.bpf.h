/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Each target's state, and where it is kept. A switch looks for it three times, and task storage
 * takes a call and three cache lines each time. So a thread's first choice is a seat in an array,
 * found from its task's address alone. One whose seat is taken gets task storage.
 */
#pragma once

#include "state.bpf.h"

#define SEAT_BITS 13
#define SEAT_BEING_FILLED 1 /* added to its owner */

/* Only targets have one. It is never created in the scheduler, where allocating can deadlock. */
struct thread {
	/* Every switch touches these. */
	struct wait wait; /* woken_at is of the last wake since it resumed, or 0 */
	__u32 serial;
	bool running, own;
	bool switched_out; /* ever, since this state was made */
	bool drawn_apart;  /* the waker has made the draw for the blocked part */
	bool has_unsent_totals;
	__u32 to_point;
	__u64 weight, tail_weight; /* drawn, and not yet sent */

	struct wait drawn; /* the one that those are for */
	__u64 resumed_at;
	__u32 after_point;
	__u64 long_waits_since;
	__u32 long_waits;
	__u32 last_long_wait; /* its number */
	bool for_good;	      /* it stays a target, whatever its name or cgroup */
	bool in_exec;
	__u64 image;
	struct lost_time lost;
	struct wait_totals totals;
	__u64 stretch_end; /* waits that end before this may be summed */
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread);
} threads SEC(".maps");

struct seat {
	__u64 owner; /* a task's address, or 0 */
	struct thread thread;
} __attribute__((aligned(64)));

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE); /* which aligns it */
	__uint(max_entries, 1 << SEAT_BITS);
	__type(key, __u32);
	__type(value, struct seat);
} seats SEC(".maps");

/* A seat is given up at its owner's last switch, so there are none unless switches are followed. */
static __always_inline struct seat *seat_for(struct task_struct *task)
{
	__u32 number;

	if (!settings.follows_switches)
		return NULL;
	/* The verifier takes a copy of half a pointer for a number; clang would omit the copy. */
	asm("%0 = %1" : "=w"(number) : "w"((__u32)(__u64)task));
	number = number * 0x9e3779b1U >> (32 - SEAT_BITS);
	return bpf_map_lookup_elem(&seats, &number);
}

static __always_inline struct thread *thread_of(struct task_struct *task)
{
	struct seat *seat = seat_for(task);

	if (seat && seat->owner == (__u64)task)
		return &seat->thread;
	/* Most tasks have no storage at all, which saves the call. */
	return task->bpf_storage ? bpf_task_storage_get(&threads, task, NULL, 0) : NULL;
}

/* NULL if there is no memory, or if another program is doing the same at this moment. */
static __always_inline struct thread *create_thread(struct task_struct *task,
						    struct thread *initial)
{
	struct seat *seat = seat_for(task);

	if (seat) {
		__u64 address = address_of(task);
		__u64 owner =
			__sync_val_compare_and_swap(&seat->owner, 0, address + SEAT_BEING_FILLED);

		if (!owner) {
			seat->thread = *initial;
			__sync_lock_test_and_set(&seat->owner, address); /* after the filling */
		}
		if (!owner || owner == address)
			return &seat->thread;
		if (owner == address + SEAT_BEING_FILLED)
			return NULL;
	}
	return bpf_task_storage_get(&threads, task, initial, BPF_LOCAL_STORAGE_GET_F_CREATE);
}

/* Task storage goes with its task, but a seat must be given up. */
static __always_inline void leave_seat(struct task_struct *task)
{
	struct seat *seat = seat_for(task);

	if (seat && seat->owner == (__u64)task)
		seat->owner = 0;
}
