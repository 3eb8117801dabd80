#include "agent/windows.h"

#include <sys/mman.h>
#include <sys/queue.h>

#include "agent/importer.h"
#include "recording/writer.h"

/* Past this many, as when bprof has been stopped for long, one window covers the whole gap. */
#define MANY_WINDOWS 64

struct window {
	struct importer importer;
	struct window_taker *taker;
	struct profile_run *run;
	int fd;
	struct recording_writer *writer; /* NULL if it could not be made */
	ARRAY(frame_id) frames;		 /* those that it uses, by the source's ids */
	size_t named_count;		 /* of those, from the first */
	TAILQ_ENTRY(window) link;
};

struct windows {
	struct sink sink;
	const struct profile *profile;
	struct window_grid grid;
	struct window_taker *taker;
	u64 start, covered_until;
	TAILQ_HEAD(window_list, window) open;
	size_t open_count;
	struct quality shared_out;
	int failure;
	struct error error;
};

static frame_id add_frame(struct importer *importer, frame_id id)
{
	struct frame frame = *profile_frame(importer->from, id);
	struct profile_file file = *profile_file(importer->from, frame.file);

	array_push(&container_of(importer, struct window, importer)->frames, id);
	file.path = import_string(importer, file.path);
	frame.file = profile_add_file(importer->to, file);
	return profile_add_frame(importer->to, frame);
}

static thread_id add_thread(struct importer *importer, thread_id id)
{
	struct window_taker *taker = container_of(importer, struct window, importer)->taker;

	taker->thread(taker, profile_thread(importer->from, id));
	return profile_add_thread(importer->to, import_thread_names(importer, id));
}

static int start_recording(struct window *window, struct error *error)
{
	window->fd = memfd_create("bprof-window", MFD_CLOEXEC);
	if (window->fd < 0)
		return fail(error, errno, "cannot make room for a window: %m");
	return recording_writer_create(window->fd, "a window in memory", window->importer.to,
				       &window->writer, error);
}

static void open_window(struct windows *windows, u64 reaching)
{
	const struct profile_run *source = &windows->profile->run;
	struct window *window = xcalloc(1, sizeof(*window));
	struct profile *profile = profile_create();
	u64 start = windows->covered_until;

	window->importer = (struct importer){ windows->profile, profile, add_frame, add_thread };
	window->taker = windows->taker;
	window->run = &profile->run;
	profile->run = (struct profile_run){
		.on_cpu = source->on_cpu,
		.off_cpu = source->off_cpu,
		.every_wait = source->every_wait,
		.wakers = source->wakers,
		.period = source->period,
		.start = start,
		.end = grid_after(&windows->grid, windows->grid.length,
				  windows->open_count < MANY_WINDOWS ? start : reaching),
		.realtime_offset = windows->grid.realtime_offset,
	};
	windows->failure = start_recording(window, &windows->error) ?: windows->failure;
	windows->covered_until = profile->run.end;
	windows->open_count++;
	TAILQ_INSERT_TAIL(&windows->open, window, link);
}

static void discard_window(struct windows *windows, struct window *window)
{
	TAILQ_REMOVE(&windows->open, window, link);
	windows->open_count--;
	recording_writer_destroy(window->writer);
	close_at(&window->fd);
	importer_deinit(&window->importer);
	profile_destroy(window->importer.to);
	array_free(&window->frames);
	free(window);
}

/* The window for what lasts from `from` until just after `last`, or for its first part. */
static struct window *window_at(struct windows *windows, u64 from, u64 last)
{
	while (windows->covered_until <= last || !windows->open_count)
		open_window(windows, last);

	struct window *window = TAILQ_LAST(&windows->open, window_list);

	while (from < window->run->start && window != TAILQ_FIRST(&windows->open))
		window = TAILQ_PREV(window, window_list, link);
	window->run->quality.late_records += from < window->run->start;
	return window;
}

static void add_sample(struct window *window, struct sample sample)
{
	struct sink *sink = window->writer ? recording_writer_sink(window->writer) : NULL;

	import_sample(&window->importer, &sample);
	if (sink)
		sink->samples(sink, &sample, 1);
}

static void split_wait(struct windows *windows, const struct sample *wait)
{
	for (u64 from = MAX(wait->start, windows->start); from < wait->time;) {
		struct window *window = window_at(windows, from, wait->time - 1);
		struct sample part = *wait;

		if (wait->state != STATE_LOST && from > MAX(wait->start, windows->start))
			part.flags |= SAMPLE_CONTINUED;
		if (wait->state != STATE_LOST && wait->time > window->run->end)
			part.flags |= SAMPLE_ONGOING;
		if (sample_clip(&part, from, window->run->end))
			add_sample(window, part);
		from = window->run->end;
	}
}

static void take_samples(struct sink *sink, const struct sample *samples, size_t count)
{
	struct windows *windows = container_of(sink, struct windows, sink);

	for (const struct sample *sample = samples; sample < samples + count; sample++) {
		if (sample->state != STATE_RUNNING)
			split_wait(windows, sample);
		else if (sample->time >= windows->start)
			add_sample(window_at(windows, sample->time, sample->time), *sample);
	}
}

static void split_interval(struct windows *windows, const struct interval *whole)
{
	for (u64 from = MAX(whole->start, windows->start); from < whole->end;) {
		struct window *window = window_at(windows, from, whole->end - 1);
		struct sink *sink = window->writer ? recording_writer_sink(window->writer) : NULL;
		struct interval part = *whole;

		part.thread = import_thread(&window->importer, whole->thread);
		interval_clip(&part, from, window->run->end);
		from = part.end;
		if (sink)
			sink->intervals(sink, &part, 1);
	}
}

static void take_intervals(struct sink *sink, const struct interval *intervals, size_t count)
{
	for (size_t i = 0; i < count; i++)
		split_interval(container_of(sink, struct windows, sink), &intervals[i]);
}

static bool has_its_names(struct window *window)
{
	const struct profile *source = window->importer.from;

	for (; window->named_count < window->frames.count; window->named_count++) {
		frame_id id = window->frames.items[window->named_count];

		if (profile_frame(source, id)->file && !profile_frame_name(source, id))
			return false;
	}
	return true;
}

static int close_window(struct windows *windows, struct window *window, struct error *error)
{
	struct importer *importer = &window->importer;

	array_for_each(frame, &window->frames) {
		frame_id copy = import_frame(importer, *frame);

		import_name(importer, *frame, copy);
		import_file_details(importer, profile_frame(importer->from, *frame)->file,
				    profile_frame(importer->to, copy)->file);
	}
	import_metadata(importer);
	import_warnings(importer);
	windows->taker->closing(windows->taker, importer->to);

	int status = window->writer ? recording_writer_finish(window->writer, error) : 0;

	if (window->writer && !status)
		windows->taker->closed(windows->taker, window->run, window->fd);
	discard_window(windows, window);
	return status;
}

static int report_failure(const struct windows *windows, struct error *error)
{
	if (windows->failure)
		*error = windows->error;
	return windows->failure;
}

static int take_checkpoint(struct sink *sink, struct error *error)
{
	struct windows *windows = container_of(sink, struct windows, sink);
	const struct profile_run *run = &windows->profile->run;
	int status = 0;

	if (run->end <= windows->start)
		return 0;
	/* This also opens the windows in which nothing happened. */
	quality_add(&window_at(windows, run->end - 1, run->end - 1)->run->quality, &run->quality,
		    &windows->shared_out);
	windows->shared_out = run->quality;
	while (!status) {
		struct window *oldest = TAILQ_FIRST(&windows->open);
		u64 due = oldest->run->end + WINDOW_GRACE;

		if (run->end < due ||
		    (run->end < due + WINDOW_NAME_PATIENCE && !has_its_names(oldest)))
			break;
		status = close_window(windows, oldest, error);
	}
	return status ?: report_failure(windows, error);
}

struct windows *windows_create(const struct profile *profile, struct window_grid grid, u64 start,
			       struct window_taker *taker)
{
	struct windows *windows = xcalloc(1, sizeof(*windows));

	*windows = (struct windows){
		.sink = { take_samples, take_intervals, take_checkpoint },
		.profile = profile,
		.grid = grid,
		.taker = taker,
		.start = start,
		.covered_until = start,
		.open = TAILQ_HEAD_INITIALIZER(windows->open),
	};
	return windows;
}

void windows_destroy(struct windows *windows)
{
	while (windows && windows->open_count)
		discard_window(windows, TAILQ_FIRST(&windows->open));
	free(windows);
}

struct sink *windows_sink(struct windows *windows)
{
	return &windows->sink;
}

int windows_finish(struct windows *windows, struct error *error)
{
	int status = 0;

	while (windows->open_count) {
		struct window *window = TAILQ_FIRST(&windows->open);
		struct profile_run *run = window->run;

		run->end = CLAMP(windows->profile->run.end, run->start, run->end);
		status = close_window(windows, window, error) ?: status;
	}
	return status ?: report_failure(windows, error);
}
