#include "agent/stretch.h"

#include <inttypes.h>
#include <malloc.h>
#include <poll.h>
#include <sys/timerfd.h>

#include "agent/cgroups.h"
#include "capture/host.h"

/* Stacks, frames and threads beyond those of the first window, which any stretch would have. */
#define MAX_GROWTH 100000
#define PREDECESSOR_PATIENCE (500 * MILLISECOND)
#define LAST_NAMES_PATIENCE (3 * SECOND)

struct stretch {
	const struct stretch_plan *plan;
	int channel;
	struct session_options session_options;
	struct profile *profile;
	struct nursery *nursery;
	struct session *session;
	struct cgroups *cgroups;
	struct column cgroup_ids;
	struct windows *windows;
	struct window_taker taker;
	u64 start, end;
	s64 realtime_offset;
	size_t first_size, warnings_said;
	bool is_full;
};

u64 stretch_now(void)
{
	return clock_now() - host_clock_offset();
}

s64 stretch_realtime_offset(void)
{
	u64 before, realtime;

	do {
		before = clock_now();
		realtime = clock_read(CLOCK_REALTIME);
	} while (clock_now() - before > 250 * MICROSECOND); /* it was preempted */
	return realtime - before + host_clock_offset();
}

static void on_thread(struct window_taker *taker, const struct profile_thread *thread)
{
	struct stretch *stretch = container_of(taker, struct stretch, taker);

	if (thread->pid)
		cgroups_ask(stretch->cgroups, thread->process_serial, thread->pid,
			    *column_at(&stretch->cgroup_ids, thread->process_serial, u64));
}

/* The wall clock may have been set, or the machine suspended. */
static void on_closing(struct window_taker *taker, struct profile *profile)
{
	struct stretch *stretch = container_of(taker, struct stretch, taker);
	s64 moved = stretch_realtime_offset() - stretch->realtime_offset;

	stretch->realtime_offset += moved - moved % (s64)MILLISECOND;
	profile->run.realtime_offset = stretch->realtime_offset;
	cgroups_describe(stretch->cgroups, profile);
}

static void on_closed(struct window_taker *taker, const struct profile_run *run, int fd)
{
	struct stretch *stretch = container_of(taker, struct stretch, taker);
	const struct agent_options *options = stretch->plan->options;
	const struct profile *profile = stretch->profile;
	size_t size = profile->stacks.count + profile->frames.count + profile->threads.count;
	struct note note = { NOTE_WINDOW, run->start + run->realtime_offset };

	if (note_send(stretch->channel, note, fd) == -ETIMEDOUT)
		options->say("dropped a window: the folder has taken none for a long time");
	if (run->quality.lost_records)
		options->say("the buffers overflowed; records lost in one window: %" PRIu64,
			     run->quality.lost_records);
	while (stretch->warnings_said < profile->run.warnings.count)
		options->say("%s",
			     profile_string(profile,
					    profile->run.warnings.items[stretch->warnings_said++]));
	stretch->first_size = stretch->first_size ?: size;
	if (!stretch->is_full && size > 2 * stretch->first_size + MAX_GROWTH)
		stretch->is_full = !note_send(stretch->channel, (struct note){ NOTE_FULL }, -1);
}

static void describe(struct stretch *stretch)
{
	const struct agent_options *options = stretch->plan->options;
	auto_free char *id = xasprintf("%08x%08x", arc4random(), arc4random());

	session_describe(&stretch->session_options, stretch->profile);
	profile_set_metadata(stretch->profile, "target", options->target);
	profile_set_metadata(stretch->profile, METADATA_STRETCH, id);
	array_for_each(label, &options->labels) {
		auto_free char *key = xasprintf("label %s", label->key);

		profile_set_metadata(stretch->profile, key, label->value);
	}
}

static int start(struct stretch *stretch, struct error *error)
{
	struct session_options *options = &stretch->session_options;

	*options = stretch->plan->options->session;
	options->not_before = stretch->plan->not_before;
	options->duration = NEVER;
	options->live = true;
	options->cgroup_ids = &stretch->cgroup_ids;
	options->names.no_servers = true;
	describe(stretch);

	int status = nursery_create(&stretch->nursery, error);

	if (!status && (status = cgroups_create(&stretch->cgroups)))
		return fail(error, -status, "cannot start a thread: %m");
	status = status ?:
			  session_start(options, stretch->nursery, stretch->profile,
					&stretch->session, error);
	malloc_trim(0); /* of what loading took */
	return status;
}

/* Names of windows go by the millisecond, so each starts on a whole one. */
static u64 whole_millisecond(const struct stretch *stretch, u64 time)
{
	return grid_after(&stretch->plan->grid, MILLISECOND, time - 1);
}

/* The only note that comes now is to end, and losing the supervisor means the same. */
static void take_note(struct stretch *stretch)
{
	struct note note = { 0 };

	note_receive(stretch->channel, &note, NULL, &(struct error){ 0 });

	u64 end = whole_millisecond(stretch, MAX(note.time, stretch_now() + 1));

	stretch->end = CLAMP(end, stretch->start, stretch->end);
	note_send(stretch->channel, (struct note){ NOTE_ENDS_AT, stretch->end }, -1);
}

/* Records queue up meanwhile. Two sets of names and rules at once would double the memory. */
static void let_predecessor_end(const struct stretch *stretch, int pidfd)
{
	struct pollfd ready[] = { { stretch->channel, POLLIN }, { pidfd, POLLIN } };

	poll(ready, COUNT_OF(ready),
	     milliseconds_until(stretch->start + host_clock_offset() + PREDECESSOR_PATIENCE));
}

/* Whatever fails, what was captured is still handed on. */
static int capture(struct stretch *stretch, struct error *error)
{
	struct itimerspec patience = { .it_value = to_timespec(LAST_NAMES_PATIENCE) };
	auto_close int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	struct error later;
	int status;

	for (;; take_note(stretch)) {
		session_end_at(stretch->session, stretch->end);
		status = session_run(stretch->session, windows_sink(stretch->windows),
				     stretch->channel, error);
		if (status != SESSION_WOKEN)
			break;
	}

	int stopped = session_stop(stretch->session, status ? &later : error);

	status = status ?: stopped;
	timerfd_settime(timer, 0, &patience, NULL);
	session_finish(stretch->session, timer, &later);
	stopped = windows_finish(stretch->windows, status ? &later : error);
	return status ?: stopped;
}

int stretch_main(int channel, const void *plan, struct error *error)
{
	struct stretch stretch = { plan, channel, .profile = profile_create(),
				   .taker = { on_thread, on_closing, on_closed } };
	auto_close int predecessor = -1;
	int status = start(&stretch, error);
	struct note note = { NOTE_READY, whole_millisecond(&stretch, stretch.profile->run.start) };

	status = status				      ?:
			 note_send(channel, note, -1) ?:
			 note_receive(channel, &note, &predecessor, error);
	if (!status) {
		stretch.start = note.time;
		stretch.end = note.until;
		stretch.realtime_offset = stretch.plan->grid.realtime_offset;
		stretch.windows = windows_create(stretch.profile, stretch.plan->grid, stretch.start,
						 &stretch.taker);
		if (predecessor >= 0)
			let_predecessor_end(&stretch, predecessor);
		status = capture(&stretch, error);
	}
	windows_destroy(stretch.windows);
	session_destroy(stretch.session);
	cgroups_destroy(stretch.cgroups);
	column_free(&stretch.cgroup_ids);
	nursery_destroy(stretch.nursery);
	profile_destroy(stretch.profile);
	return status;
}
