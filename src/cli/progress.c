#include "cli/progress.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"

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

void progress_show(const char *line)
{
	if (can_be_seen())
		fprintf(stderr, "\r\033[K%.79s", line);
}

static struct progress_sink *owner(struct sink *sink)
{
	return container_of(sink, struct progress_sink, sink);
}

static void pass_samples(struct sink *sink, const struct sample *samples, size_t count)
{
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
