/* The resolver's end of the profile stream: clips to the profile's span and CPUs, and batches. */
#pragma once

#include "bpf/records.h"
#include "profile/stream.h"

struct emitter {
	struct sink *sink;
	u64 start, end;
	const bool *skipped_cpus;
	size_t sample_count, interval_count;
	struct sample samples[256];
	struct interval intervals[1024];
};

void emitter_flush(struct emitter *emitter);

/* A wait is also clipped to `from`. Returns the weight that was left of it. */
u64 emit_sample(struct emitter *emitter, struct sample sample, u64 from);

static inline void emit_interval(struct emitter *emitter, struct interval interval)
{
	if (interval.start < emitter->start) {
		interval.start = emitter->start;
		interval.flags = 0;
	}
	interval.end = MIN(interval.end, emitter->end);
	if (interval.start >= interval.end || emitter->skipped_cpus[interval.cpu % MAX_CPUS])
		return;
	emitter->intervals[emitter->interval_count++] = interval;
	if (emitter->interval_count == COUNT_OF(emitter->intervals))
		emitter_flush(emitter);
}
