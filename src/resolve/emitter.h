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
	struct interval intervals[384];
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

/* Intervals are written in place, since they come by the million: ask for room, then emit. */
static inline struct interval *emitter_room(struct emitter *emitter, size_t count)
{
	if (emitter->interval_count + count > COUNT_OF(emitter->intervals))
		emitter_flush(emitter);
	return &emitter->intervals[emitter->interval_count];
}

void emit_clipped_intervals(struct emitter *emitter, size_t count);

/* They are in order, and there is at least one. */
static inline void emit_intervals(struct emitter *emitter, size_t count)
{
	const struct interval *first = &emitter->intervals[emitter->interval_count];

	if (first->start < emitter->start || first[count - 1].end > emitter->end ||
	    emitter->skipped_cpus)
		emit_clipped_intervals(emitter, count);
	else
		emitter->interval_count += count;
}
