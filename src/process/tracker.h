/*
 * Knows each target's mappings at any time. It hears of threads and mappings early, and opens
 * files and reads /proc while they are still there. What it learns takes effect later, as
 * tracker_advance() reaches each change's time. Used by one thread.
 */
#pragma once

#include "capture/parcel.h"
#include "process/space.h"

/* A process from its fork or exec up to its next exec. */
struct process {
	u64 image;
	u32 pid;
	u32 serial; /* stays the same across an exec */
	u32 references;
	char name[NAME_SIZE];
	u32 renames;
	u8 runtime; /* enum runtime_kind */
	struct code_user user;
	struct space space;
	u64 taught_version;	   /* of the space that BPF has, or 0 */
	struct change *first_look; /* while later records may still correct it */
	u64 looked_at;
};

struct tracker_observer {
	/* `displaced` if some of the process's code is no longer where it was. */
	void (*changed)(void *context, struct process *process, bool displaced);
	void (*ending)(void *context, struct process *process);
	void (*closing)(void *context, struct code_file *file);
	void *context;
};

struct tracker;

/* `clock_offset` is CLOCK_MONOTONIC less the records' clock. */
struct tracker *tracker_create(struct errands *errands, const struct tracker_observer *observer,
			       s64 clock_offset);
void tracker_destroy(struct tracker *tracker);

/* Call these in order of time. Each thread record holds a reference to its process. */
void tracker_hear_thread(struct tracker *tracker, const struct thread_record *record);
void tracker_hear_mapping(struct tracker *tracker, const struct mmap_record *record);
/* Side-band records may have been lost since then. */
void tracker_hear_gap(struct tracker *tracker, u64 since);

/* Code ran where no mapping is known: mremap, for one, reports nothing. */
void tracker_look_again(struct tracker *tracker, struct process *process, u32 tid);

/* How far it is safe to advance, once everything up to `heard_until` has been heard. */
u64 tracker_safe_until(struct tracker *tracker, u64 heard_until);
void tracker_advance(struct tracker *tracker, u64 time);

/* Call it a few times a second. */
void tracker_tidy(struct tracker *tracker);

struct process *tracker_find(const struct tracker *tracker, u64 image);
void tracker_release(struct tracker *tracker, struct process *process);
