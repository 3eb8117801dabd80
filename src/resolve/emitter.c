#include "resolve/emitter.h"

void emitter_flush(struct emitter *emitter)
{
	if (emitter->sample_count)
		emitter->sink->samples(emitter->sink, emitter->samples, emitter->sample_count);
	if (emitter->interval_count)
		emitter->sink->intervals(emitter->sink, emitter->intervals,
					 emitter->interval_count);
	emitter->sample_count = emitter->interval_count = 0;
}

u64 emit_sample(struct emitter *emitter, struct sample sample, u64 from)
{
	bool inside = sample.state == STATE_RUNNING ?
			      sample.time >= emitter->start && sample.time < emitter->end :
			      sample_clip(&sample, MAX(from, emitter->start), emitter->end);

	if (!inside)
		return 0;
	emitter->samples[emitter->sample_count++] = sample;
	if (emitter->sample_count == COUNT_OF(emitter->samples))
		emitter_flush(emitter);
	return sample.weight;
}

void emit_clipped_intervals(struct emitter *emitter, size_t count)
{
	for (struct interval *at = &emitter->intervals[emitter->interval_count]; count--; at++)
		if (interval_clip(at, emitter->start, emitter->end) &&
		    !emitter_skips(emitter, at->cpu))
			emitter->intervals[emitter->interval_count++] = *at;
}

/* It goes by itself, since its totals are borrowed. */
bool emit_stretch(struct emitter *emitter, struct interval stretch)
{
	if (!interval_clip(&stretch, emitter->start, emitter->end))
		return false;
	if (emitter->skipped_cpus) /* totals do not say which CPUs they were on */
		stretch.totals = NULL;
	emitter_flush(emitter);
	emitter->sink->intervals(emitter->sink, &stretch, 1);
	return true;
}
