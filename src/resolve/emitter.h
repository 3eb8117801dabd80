/* The resolver's end of the profile stream: clips to the profile's span and CPUs, and batches. */
#pragma once

#include "bpf/records.h"
#include "profile/stream.h"

struct emitter {
	struct sink *sink;
	u64 start, end;
	const bool *skipped_cpus; /* or NULL if there are none */
	size_t sample_count, interval_count;
	struct sample samples[256];
	struct interval intervals[1024];
};

static inline bool emitter_skips(const struct emitter *emitter, u16 cpu)
{
	return emitter->skipped_cpus && emitter->skipped_cpus[cpu % MAX_CPUS];
}

void emitter_flush(struct emitter *emitter);

/* For a summed stretch. False if none of it is in the profile. */
bool emit_stretch(struct emitter *emitter, struct interval stretch);

/* A wait is also clipped to `from`. Returns the weight that was left of it. */
u64 emit_sample(struct emitter *emitter, struct sample sample, u64 from);

/* Member by member: a wide load of what was just stored in pieces would stall, a million times a
 * second. */
static inline void emit_interval(struct emitter *emitter, const struct interval *interval,
				 thread_id thread)
{
	struct interval *out = &emitter->intervals[emitter->interval_count];

	out->start = MAX(interval->start, emitter->start);
	out->end = MIN(interval->end, emitter->end);
	if (out->start >= out->end || emitter_skips(emitter, interval->cpu))
		return;
	out->thread = thread;
	out->cpu = interval->cpu;
	out->state = interval->state;
	out->flags = interval->start < emitter->start ? 0 : interval->flags;
	if (++emitter->interval_count == COUNT_OF(emitter->intervals))
		emitter_flush(emitter);
}
