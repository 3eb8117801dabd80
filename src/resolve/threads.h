/* The threads being profiled: who they are as names and ids change, and their intervals. */
#pragma once

#include "order/timeline.h"
#include "process/tracker.h"
#include "resolve/emitter.h"

/* A wait whose stack was taken while it went on. */
struct open_wait {
	bool taken;
	u32 number;
	u64 taken_at;	   /* the stack is good if the wait is seen to outlast this */
	u64 charged_until; /* or 0 */
	u64 charged;
	struct sample sample;
};

struct thread {
	/* Every switch touches these, and the start of the timeline. */
	thread_id id; /* 0 until needed under the current names */
	u32 process_renames;
	u64 in_crowd_until;	 /* or 0 */
	struct process *process; /* NULL if its record was lost */
	bool own;
	struct timeline timeline;

	bool exiting;
	u8 absences; /* censuses since it was last heard of */
	u32 serial, tid, inner_tid;
	char name[NAME_SIZE];
	struct lost_time lost; /* as far as it has been charged */
	u64 heard_at;
	struct open_wait open_wait;
	u32 woken_wait;
	struct sample waker; /* only the members on the waker */
};

struct threads {
	struct profile *profile;
	struct tracker *tracker;
	struct emitter *emitter;
	struct table by_serial, by_inner_tid;
	size_t living;		   /* targets that are not exiting */
	u64 now;		   /* the time of the record being resolved */
	bool crowds;		   /* see session_options */
	struct column *cgroup_ids; /* likewise */
	u64 births;
};

/* Completes the crowds' counts, as the stream ends. */
void threads_end(struct threads *threads);
void threads_free(struct threads *threads);

/* The thread with this serial; a nameless one, first seen in this wait, if none is known. */
struct thread *threads_get(struct threads *threads, u32 serial, u64 time, const struct wait *wait);
struct thread *threads_find_inner(const struct threads *threads, const struct process *process,
				  u32 inner_tid);
void threads_remove(struct threads *threads, struct thread *thread);

/* Takes on the record's names and ids, and the reference to its process. */
void threads_describe(struct threads *threads, struct thread *thread,
		      const struct thread_record *record);
/* Drops the threads that censuses no longer find. */
void threads_end_census(struct threads *threads, u64 began_at);
/* Whether a census would drop any. */
bool threads_linger(const struct threads *threads);

/* Gives the thread an id under its current names. */
thread_id threads_new_id(struct threads *threads, struct thread *thread);

static inline thread_id threads_id(struct threads *threads, struct thread *thread)
{
	const struct process *process = thread->process;

	if (thread->in_crowd_until && threads->now > thread->in_crowd_until && !thread->exiting)
		thread->in_crowd_until = thread->id = 0;
	if (thread->id && (!process || process->renames == thread->process_renames))
		return thread->id;
	return threads_new_id(threads, thread);
}
