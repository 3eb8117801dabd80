#include "order/timeline.h"

_Static_assert((int)KERNEL_RUNNABLE == STATE_RUNNABLE && (int)KERNEL_STOPPED == STATE_STOPPED,
	       "the kernel's states are the profile's");

/* Accounts for the time up to `end`, if there is any, and returns the next free interval. */
static struct interval *extend(struct timeline *timeline, struct interval *out, u64 end, u8 state,
			       u16 cpu)
{
	if (end <= timeline->accounted_until)
		return out;
	*out = (struct interval){
		.start = timeline->accounted_until, .end = end, .cpu = cpu, .state = state
	};
	timeline->accounted_until = end;
	return out + 1;
}

size_t timeline_report(struct timeline *timeline, const struct wait *wait, u64 time, bool resumed,
		       struct interval out[MAX_INTERVALS_PER_REPORT])
{
	int32_t missed = wait->number - timeline->next_wait;
	bool running = wait->state == KERNEL_RUNNING;
	struct interval *next = out;

	if (missed < 0 || (!missed && running && timeline->in_wait))
		return 0;
	if (missed)
		timeline->in_wait = false;
	next = extend(timeline, next, running ? time : wait->left_at,
		      missed ? STATE_LOST : STATE_RUNNING, wait->cpu);
	if (!running && wait->state != KERNEL_DEAD) {
		struct interval *first = next;

		next = extend(timeline, next, wait->woken_at, wait->state, wait->cpu);
		next = extend(timeline, next, time, STATE_RUNNABLE, wait->cpu);
		if (next > first && !timeline->in_wait)
			first->flags = INTERVAL_SWITCHED_OUT;
		timeline->in_wait = !resumed && (timeline->in_wait || next > first);
	}
	timeline->next_wait = wait->number + resumed;
	return next - out;
}
