/*
 * What the histogram engine has added up, at one moment. It holds ids only, since names arrive
 * after the samples that use them. The caller owns it, and may change it.
 */
#pragma once

#include "base/id_map.h"
#include "profile/stream.h"

/* Waits under 10 µs, under 100 µs and so on by tens, up to a second or more. */
#define LENGTH_CLASSES 7

enum {
	ENTRY_IN_KERNEL = 1 << 0, /* it had kernel frames, even if those are left out */
	ENTRY_WOKEN_BY_INTERRUPT = 1 << 1,
	ENTRY_INTERVALS = 1 << 2, /* inside the engine: a thread's exact time in one state */
};

/* As in struct sample, but a wait's runnable tail has a key of its own. There is no padding. */
struct entry_key {
	stack_id user, kernel;
	thread_id thread;
	thread_id waker;
	stack_id waker_user, waker_kernel;
	frame_id lock;
	u32 lock_owner;
	u32 cpu;
	u8 state;
	u8 reason; /* when runnable: preempted, CPU quota, or none after a wake */
	u8 length_class;
	u8 flags;
};

struct tally {
	u64 weight;
	double waits;
	u64 longest;
	u64 last;	/* when the latest sample ended */
	u64 open_for;	/* that sample's length, if its wait was still going on */
	bool estimated; /* some sample stood for more time than its own */
};

struct entry {
	struct entry_key key;
	struct tally tally;
};

typedef ARRAY(struct entry) entry_list;

/* One per thread serial. */
struct thread_times {
	thread_id thread; /* under its latest name */
	u64 last;
	/* Exact, from intervals. */
	u64 exact[STATE_COUNT];
	u64 switches;
	u64 longest_wait;
	/* From samples. */
	u64 sampled[STATE_COUNT];
	u64 blocked_by[REASON_COUNT];
	u64 behind_owners; /* waiting for locks that a known thread held */
};

struct snapshot {
	entry_list entries;		    /* heaviest first */
	ARRAY(struct thread_times) threads; /* by serial */
	id_map row_of_thread;		    /* plus one; optional, for speed */
	u64 weight;			    /* of all entries */
	bool exact;			    /* there were intervals */
};

/* From totals that include the ENTRY_INTERVALS kind. */
struct snapshot snapshot_make(const struct profile *profile, const entry_list *totals);
void snapshot_free(struct snapshot *snapshot);

/* Drops the entries that `keep` refuses, and their share of the threads' sampled times. */
void snapshot_filter(struct snapshot *snapshot, const struct profile *profile,
		     bool (*keep)(const struct entry_key *key, void *context), void *context);

void stack_prefetch(const struct profile *profile, stack_id id);
/* For each turn of a loop that reads the entries' stacks: has those to come ready in the cache. */
void entries_look_ahead(const struct profile *profile, const entry_list *entries,
			const struct entry *current);

/* Leaves out one half of every stack. Time that was lost stays marked. */
void entries_drop_user_frames(entry_list *entries);
void entries_drop_kernel_frames(entry_list *entries);

/* The row of the thread of one of the snapshot's entries. */
struct thread_times *snapshot_thread(const struct snapshot *snapshot, const struct profile *profile,
				     thread_id thread);

/* Exact where there were intervals, and otherwise estimated. */
static inline u64 snapshot_time(const struct snapshot *snapshot, const struct thread_times *thread,
				enum thread_state state)
{
	return snapshot->exact ? thread->exact[state] : thread->sampled[state];
}

void tally_add(struct tally *sum, const struct tally *more);
void thread_times_add(struct thread_times *sum, const struct thread_times *more);

static inline bool state_is_blocked(enum thread_state state)
{
	return state == STATE_SLEEPING || state == STATE_UNINTERRUPTIBLE || state == STATE_STOPPED;
}

static inline bool state_is_waiting(enum thread_state state)
{
	return state == STATE_RUNNABLE || state_is_blocked(state);
}

/* The reason's name, or the state's where there is no reason: "lock", "runnable", "running". */
const char *entry_reason_name(const struct entry_key *key);
