/*
 * Cuts a live profile's stream into windows, each a recording in memory that holds only what it
 * uses. Waits and intervals that span windows are split. Used by the stream's source.
 */
#pragma once

#include "base/clock.h"
#include "profile/stream.h"

/* Unfinished waits are heard of up to about a second late. */
#define WINDOW_GRACE (2 * SECOND)
#define WINDOW_NAME_PATIENCE (10 * SECOND)

/* Windows end where the wall clock is at a multiple of their length. */
struct window_grid {
	u64 length;
	s64 realtime_offset;
};

/* The first multiple of `step` on the wall clock that is later than `time`. */
static inline u64 grid_after(const struct window_grid *grid, u64 step, u64 time)
{
	return time + step - (time + grid->realtime_offset) % step;
}

struct window_taker {
	/* Hears of each thread that a window uses, when it first does. */
	void (*thread)(struct window_taker *taker, const struct profile_thread *thread);
	/* May add to the profile of a window that is about to close. */
	void (*closing)(struct window_taker *taker, struct profile *profile);
	/* In order of time. The descriptor is borrowed. */
	void (*closed)(struct window_taker *taker, const struct profile_run *run, int fd);
};

struct windows;

/* What precedes `start` is left out. */
struct windows *windows_create(const struct profile *profile, struct window_grid grid, u64 start,
			       struct window_taker *taker);
void windows_destroy(struct windows *windows);

/*
 * A checkpoint closes the windows whose grace is over, once their names are in. What still comes
 * for a closed window goes into the oldest open one, with its own times, and counts as late.
 */
struct sink *windows_sink(struct windows *windows);

/* After the stream's end: closes the rest. */
int windows_finish(struct windows *windows, struct error *error);
