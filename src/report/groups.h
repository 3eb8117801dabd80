/*
 * Threads that behave alike, so that a pool is one line and its odd member another. The idle ones
 * are one group whatever their names, and the short processes of a build one for each program.
 */
#pragma once

#include "report/report.h"
#include "report/sites.h"

/* In the order in which groups are shown. */
enum pace {
	PACE_STUCK, /* stopped, or in one long wait for a lock's owner or a device */
	PACE_WORKING,
	PACE_IDLE,
};

struct group {
	text_id name; /* "worker-{1,2,3}", "8 × postgres", "app (1234)" */
	text_id role; /* the function that they started in, for threads that were never named */
	struct thread_times sum; /* its `thread` is the first member */
	u64 wall;		 /* the members' time in the profile */
	u32 threads;
	enum pace pace;
};

struct groups {
	ARRAY(struct group) list; /* by pace, then those that ran most first */
	u32 *of_thread;		  /* by the snapshot's thread row */
	u32 threads, processes, programs;
};

/* Of one thread by itself. */
enum pace pace_of(const struct report *report, const struct thread_times *times);

/* With --threads, each thread is a group. */
struct groups groups_find(const struct report *report, struct sites *sites);
void groups_free(struct groups *groups);

static inline u32 groups_index(const struct groups *groups, const struct report *report,
			       thread_id thread)
{
	return groups->of_thread[report_thread_row(report, thread)];
}

/* The idle group, or NULL. */
static inline const struct group *groups_idle(const struct groups *groups)
{
	size_t count = groups->list.count;

	return count && groups->list.items[count - 1].pace == PACE_IDLE ?
		       &groups->list.items[count - 1] :
		       NULL;
}

/* A name with * for each number that is not part of a word, as it is in "cc1plus". */
text_id name_stem(struct labeler *labeler, string_id name);
