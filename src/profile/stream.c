#include "profile/stream.h"

const char *state_name(enum thread_state state)
{
	static const char *const names[STATE_COUNT] = {
		"running", "runnable", "sleeping", "uninterruptible", "stopped", "lost",
	};

	return names[state];
}

const char *reason_name(enum wait_reason reason)
{
	static const char *const names[REASON_COUNT] = {
		"running", "other", "lock",	  "disk",      "poll",	    "network", "pipe",
		"sleep",   "child", "page fault", "preempted", "CPU quota", "GIL",
	};

	return names[reason];
}

/* Rounding the running total, not each share, makes adjoining shares add up exactly. */
static u64 weight_before(const struct sample *sample, u64 time)
{
	u64 span = sample->time - sample->start;

	if (time <= sample->start)
		return 0;
	if (time >= sample->time)
		return sample->weight;
	if (sample->weight == span)
		return time - sample->start;
	return (unsigned __int128)sample->weight * (time - sample->start) / span;
}

u64 sample_weight_between(const struct sample *sample, u64 from, u64 to)
{
	return from < to ? weight_before(sample, to) - weight_before(sample, from) : 0;
}

bool sample_clip(struct sample *sample, u64 from, u64 to)
{
	u64 weight = sample_weight_between(sample, from, to);

	if (!weight)
		return false;
	sample->weight = weight;
	sample->start = MAX(sample->start, from);
	sample->time = MIN(sample->time, to);
	sample->woken = CLAMP(sample->woken, sample->start, sample->time);
	return true;
}
