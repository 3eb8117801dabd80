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
