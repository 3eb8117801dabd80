#include "cli/progress.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"

#define READING_INTERVAL (300 * MILLISECOND)

/* Writing from the background could get us stopped, and would garble the shell's line. */
static bool can_be_seen(void)
{
	return tcgetpgrp(STDERR_FILENO) == getpgrp();
}

void say(const char *raw)
{
	auto_array text_buffer line = { 0 };

	text_add_printable(&line, raw);
	fprintf(stderr, "bprof: %s\n", line.items);
}

void say_format(const char *format, ...)
{
	auto_array text_buffer raw = { 0 };
	va_list values;

	va_start(values, format);
	text_format_list(&raw, format, values);
	va_end(values);
	say(raw.items);
}

void progress_show(const char *line)
{
	if (can_be_seen())
		fprintf(stderr, "\r\033[K%.79s", line);
}

static struct progress_sink *owner(struct sink *sink)
{
	return container_of(sink, struct progress_sink, sink);
}

static void show_reading(struct progress_sink *progress, u64 reached)
{
	if (!progress->reading_due || clock_now() < progress->reading_due)
		return;

	u64 start = progress->profile->run.start;
	auto_free char *line = xasprintf("Reading: %.0f s into the profile.",
					 (double)(reached - MIN(reached, start)) / SECOND);

	progress_show(line);
	progress->reading_due = clock_now() + READING_INTERVAL;
}

static void pass_samples(struct sink *sink, const struct sample *samples, size_t count)
{
	if (count)
		show_reading(owner(sink), samples->time);
	owner(sink)->next->samples(owner(sink)->next, samples, count);
}

static void pass_intervals(struct sink *sink, const struct interval *intervals, size_t count)
{
	owner(sink)->next->intervals(owner(sink)->next, intervals, count);
}

static int show_and_pass(struct sink *sink, struct error *error)
{
	struct progress_sink *progress = owner(sink);
	const struct profile_run *run = &progress->profile->run;
	auto_free char *total = progress->duration == NEVER ?
					xstrdup("") :
					xasprintf(" of %g", (double)progress->duration / SECOND);
	auto_free char *line =
		xasprintf("Profiling: %.0f%s s, %" PRIu64 " samples. Ctrl-C ends it.",
			  (double)(run->end - run->start) / SECOND, total, run->quality.samples);

	progress_show(line);
	return progress->next->checkpoint(progress->next, error);
}

struct sink *progress_sink_init(struct progress_sink *progress, struct sink *next,
				const struct profile *profile, u64 duration, bool wanted)
{
	*progress = (struct progress_sink){
		{ pass_samples, pass_intervals, show_and_pass }, next, profile, duration
	};
	return wanted && can_be_seen() ? &progress->sink : next;
}

static int erase_and_pass(struct sink *sink, struct error *error)
{
	progress_show("");
	return owner(sink)->next->checkpoint(owner(sink)->next, error);
}

struct sink *progress_sink_init_reading(struct progress_sink *progress, struct sink *next,
					const struct profile *profile)
{
	struct sink *sink = progress_sink_init(progress, next, profile, NEVER, true);

	progress->sink.checkpoint = erase_and_pass;
	progress->reading_due = clock_now() + READING_INTERVAL;
	return sink;
}
