#include "library/reading.h"

_Static_assert(BPROF_RUNNABLE == (int)STATE_RUNNABLE && BPROF_LOST == (int)STATE_LOST,
	       "states are handed out as they are");

struct reading {
	struct view *view;
	struct catalog *catalog;
	const char *events[2]; /* off and on the CPU */

	/* Each playback feeds the view, whose output waits in a queue to be pulled. */
	struct playback *sample_playback, *interval_playback;
	struct sink sample_feed, interval_feed, *filter, queues;
	ARRAY(struct sample) samples;
	ARRAY(struct interval) intervals;
	size_t samples_taken, intervals_taken;

	struct bprof_sample sample;
	struct bprof_interval interval;
	struct bprof_totals totals;
};

static void feed_samples(struct sink *sink, const struct sample *samples, size_t count)
{
	struct sink *filter = container_of(sink, struct reading, sample_feed)->filter;

	filter->samples(filter, samples, count);
}

static void feed_intervals(struct sink *sink, const struct interval *intervals, size_t count)
{
	struct sink *filter = container_of(sink, struct reading, interval_feed)->filter;

	filter->intervals(filter, intervals, count);
}

static void queue_samples(struct sink *sink, const struct sample *samples, size_t count)
{
	array_append(&container_of(sink, struct reading, queues)->samples, samples, count);
}

static void queue_intervals(struct sink *sink, const struct interval *intervals, size_t count)
{
	array_append(&container_of(sink, struct reading, queues)->intervals, intervals, count);
}

int reading_create(struct recording *recording, struct view *view, struct label_options options,
		   struct reading **out, struct error *error)
{
	const struct profile *profile = recording_profile(recording);
	struct reading *reading = xcalloc(1, sizeof(*reading));
	bool mixed = view_mode(view, &profile->run) == MODE_MIXED;

	*reading = (struct reading){
		.view = view,
		.catalog = catalog_create(profile, view, options),
		.events = { mixed ? "wall-clock" : "off-cpu", mixed ? "wall-clock" : "on-cpu" },
		.sample_playback = playback_create(recording, &reading->sample_feed),
		.interval_playback = playback_create(recording, &reading->interval_feed),
		.sample_feed.samples = feed_samples,
		.interval_feed.intervals = feed_intervals,
		.queues = { queue_samples, queue_intervals },
	};
	view_join_waits(view);

	int result = view_open(view, profile, &reading->queues, &reading->filter, error);

	view_settle_names(view);
	if (result)
		reading_destroy(reading);
	else
		*out = reading;
	return result;
}

void reading_destroy(struct reading *reading)
{
	if (!reading)
		return;
	playback_destroy(reading->sample_playback);
	playback_destroy(reading->interval_playback);
	catalog_destroy(reading->catalog);
	array_free(&reading->samples);
	array_free(&reading->intervals);
	free(reading);
}

static int refill_samples(struct reading *reading, struct error *error)
{
	reading->samples.count = reading->samples_taken = 0;
	while (!reading->samples.count) {
		int result = playback_step(reading->sample_playback, error);

		if (!result)
			view_finish(reading->view);
		if (result <= 0)
			return result ?: reading->samples.count > 0;
	}
	return 1;
}

static void describe(struct reading *reading, const struct sample *sample,
		     const struct chain *chain)
{
	bool only_runnable = sample->state != STATE_RUNNING && sample->state != STATE_LOST &&
			     sample->woken == sample->start;
	/* Of lost time only the amount is known. */
	u64 length = sample->state == STATE_LOST ? sample->weight : sample->time - sample->start;

	reading->sample = (struct bprof_sample){
		.event = reading->events[sample->state == STATE_RUNNING],
		.thread = catalog_thread(reading->catalog, sample->thread),
		.time_ns = sample->start,
		.woken_ns = sample->woken,
		.weight_ns = sample->weight,
		.length_ns = length,
		.whole_length_ns = MAX(sample->length, length),
		.cpu = sample->cpu,
		.state = only_runnable ? BPROF_RUNNABLE : (enum bprof_state)sample->state,
		.reason = reason_name(sample->reason),
		.leaf = chain->frames[0],
		.chain = chain->frames,
		.depth = chain->depth,
		.in_kernel = sample->kernel != STACK_NONE,
	};
}

int reading_next_sample(struct reading *reading, const struct bprof_sample **out,
			struct error *error)
{
	for (;;) {
		if (reading->samples_taken == reading->samples.count) {
			int result = refill_samples(reading, error);

			if (result <= 0)
				return result;
		}

		const struct sample *sample = &reading->samples.items[reading->samples_taken++];
		const struct chain *chain =
			catalog_chain(reading->catalog, sample->user, sample->kernel);

		catalog_look_ahead(reading->catalog, sample,
				   reading->samples.count - reading->samples_taken);
		if (chain->kept) {
			describe(reading, sample, chain);
			*out = &reading->sample;
			return 1;
		}
	}
}

int reading_next_interval(struct reading *reading, const struct bprof_interval **out,
			  struct error *error)
{
	while (reading->intervals_taken == reading->intervals.count) {
		reading->intervals.count = reading->intervals_taken = 0;

		int result = playback_step(reading->interval_playback, error);

		if (result <= 0)
			return result;
	}

	const struct interval *interval = &reading->intervals.items[reading->intervals_taken++];

	reading->interval = (struct bprof_interval){
		.thread = catalog_thread(reading->catalog, interval->thread),
		.start_ns = interval->start,
		.end_ns = interval->end,
		.cpu = interval->cpu,
		.state = (enum bprof_state)interval->state,
		.switched_out = interval->flags & INTERVAL_SWITCHED_OUT,
	};
	if (interval->totals) {
		memcpy(reading->totals.state_ns, interval->totals->time,
		       sizeof(reading->totals.state_ns));
		reading->totals.switches = interval->totals->switches;
		reading->totals.longest_wait_ns = interval->totals->longest_wait;
		reading->interval.totals = &reading->totals;
	}
	*out = &reading->interval;
	return 1;
}
