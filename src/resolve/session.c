#include "resolve/session.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "resolve/resolver.h"

#define CHECKPOINT_INTERVAL (250 * MILLISECOND)
#define CENSUS_INTERVAL (500 * MILLISECOND)
/* A younger wait is likely to end before its stack could be confirmed. */
#define OPEN_WAIT_AGE (100 * MILLISECOND)
/* BPF must hear of the profile's end before it comes. */
#define END_NOTICE (20 * MICROSECOND)

struct session {
	const struct session_options *options;
	struct profile *profile;
	struct errands errands;
	struct intake intake;
	struct resolver resolver;
	u64 census_at; /* when the last one ended */
	u64 survey_at; /* when one was last considered */
	u64 lost_at_survey;
	u64 checkpoint_at;
};

static void on_changed(void *context, struct process *process, bool displaced)
{
	struct user_stacks *stacks = &((struct resolver *)context)->user_stacks;

	/* More may follow, and a new file must be opened before it is deleted. */
	capture_keep_pace(((struct resolver *)context)->capture);
	if (runtimes_notice(stacks->runtimes, process) || (displaced && process->taught_version))
		lessons_teach_space(stacks->lessons, process);
}

static void on_ending(void *context, struct process *process)
{
	struct user_stacks *stacks = &((struct resolver *)context)->user_stacks;

	runtimes_forget(stacks->runtimes, process);
	lessons_forget_space(stacks->lessons, process);
}

static void on_closing(void *context, struct code_file *file)
{
	user_stacks_close_file(&((struct resolver *)context)->user_stacks, file);
}

void session_describe(const struct session_options *options, struct profile *profile)
{
	struct utsname host;

	profile->run.on_cpu = options->capture.on_cpu;
	profile->run.off_cpu = options->capture.off_cpu;
	profile->run.every_wait = options->capture.every_wait;
	profile->run.wakers = options->capture.wakers;
	uname(&host);
	profile_set_metadata(profile, "host", host.nodename);
	profile_set_metadata(profile, "kernel", host.release);
	profile_set_metadata(profile, "architecture", host.machine);
}

/* Each CPU takes four descriptors, and each binary one or two. */
static void allow_many_files(void)
{
	struct rlimit files;

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}

static int take_census(struct session *session, u64 waits_before, struct error *error)
{
	int status = intake_take_census(&session->intake, session->resolver.capture, waits_before,
					&session->census_at);

	session->resolver.wants_census = false;
	return status ? fail(error, -status, "cannot list the running tasks: %m") : 0;
}

static void assemble(struct session *session, struct nursery *nursery)
{
	struct resolver *resolver = &session->resolver;
	struct programs *programs = capture_programs(resolver->capture);
	struct tracker_observer observer = { on_changed, on_ending, on_closing, resolver };

	resolver->profile = resolver->user_stacks.profile = session->profile;
	resolver->errands = &session->errands;
	resolver->tracker = tracker_create(&session->errands, &observer,
					   capture_clock_offset(resolver->capture));
	resolver->user_stacks.lessons = lessons_create(nursery, &programs->lessons);
	resolver->user_stacks.runtimes = runtimes_create(
		&(struct runtime_host){ session->profile, &session->errands, nursery,
					resolver->user_stacks.lessons, programs->object });
	resolver->threads =
		(struct threads){ session->profile, resolver->tracker, &resolver->emitter };
	resolver->threads.crowds = session->options->crowds;
	resolver->threads.cgroup_ids = session->options->cgroup_ids;
	if (programs->settings.skips_cpus)
		resolver->emitter.skipped_cpus = programs->settings.skipped_cpus;
	intake_init(&session->intake, capture_ring(resolver->capture), resolver->tracker);
	if (session->options->capture.off_cpu && !programs->settings.has_resume_hook)
		profile_warn(
			session->profile,
			"Waits that ended have exact times but no stacks: that needs Linux 6.15 "
			"or later, or a kernel built with kprobes.");
}

static int start(struct session *session, struct nursery *nursery, struct error *error)
{
	const struct session_options *options = session->options;
	struct resolver *resolver = &session->resolver;
	struct profile_run *run = &session->profile->run;
	int status = capture_create(&options->capture, &resolver->capture, error);

	if (status)
		return status;
	/* After the buffers open, so that no BPF program is missed; beside the slow load. */
	resolver->kernel_stacks = kernel_stacks_create(session->profile, options->kallsyms);
	status = capture_start(resolver->capture, error);
	status = status ?: kernel_stacks_ready(resolver->kernel_stacks, error);
	status = status ?:
			  namer_create(nursery, session->profile, &options->names,
				       &resolver->user_stacks.namer, error);
	if (status)
		return status;
	assemble(session, nursery);
	status = take_census(session, 0, error);
	capture_hurry(resolver->capture);
	session->survey_at = session->census_at;
	run->period = capture_period(resolver->capture);
	session->checkpoint_at = session->census_at;
	run->start = run->end = resolver->emitter.start =
		MAX(session->census_at, options->not_before);
	run->realtime_offset = clock_read(CLOCK_REALTIME) - capture_now(resolver->capture);
	session_end_at(session,
		       options->duration == NEVER ? NEVER : run->start + options->duration);
	return status;
}

int session_start(const struct session_options *options, struct nursery *nursery,
		  struct profile *profile, struct session **out, struct error *error)
{
	struct session *session = xcalloc(1, sizeof(*session));

	session->options = options;
	session->profile = profile;
	allow_many_files();

	int status = start(session, nursery, error);

	if (status)
		session_destroy(session);
	else
		*out = session;
	return status;
}

/* Resolves one pass of the reader's, or waits for one. Returns whether `wake_fd` is readable. */
static bool advance(struct session *session, int wake_fd, int timeout_ms)
{
	struct pollfd ready[] = { { wake_fd, POLLIN },
				  { capture_news_fd(session->resolver.capture), POLLIN } };

	if (intake_refill(&session->intake)) {
		resolver_drain(&session->resolver, &session->intake);
		runtimes_tick(session->resolver.user_stacks.runtimes, false);
		namer_deliver(session->resolver.user_stacks.namer);
		timeout_ms = 0;
	}
	if (poll(ready, COUNT_OF(ready), timeout_ms) > 0 && ready[1].revents)
		eventfd_read(ready[1].fd, &(eventfd_t){ 0 });
	return ready[0].revents;
}

static void update_run(struct session *session)
{
	struct profile_run *run = &session->profile->run;

	run->end = CLAMP(session->intake.horizon, run->start, session->resolver.emitter.end);
	run->quality.late_records = session->intake.records.late;
	run->quality.lost_records =
		capture_lost_records(session->resolver.capture) + session->intake.lost_records;
	if (run->quality.summed_switches)
		profile_warn(
			session->profile,
			"Some context switches came faster than they could be read, so the kernel "
			"summed them. That keeps threads' totals exact, but the timeline is coarser, "
			"and a sum that a choice of times or CPUs would divide shows as lost time.");
}

/* One at a time: when a stage asks for it, and otherwise now and then if it has a use. */
static int take_census_if_due(struct session *session, u64 now, struct error *error)
{
	struct resolver *resolver = &session->resolver;
	/* A runtime's frames can be named only while it lives, and a wait may end with its exit. */
	bool live = session->options->capture.off_cpu &&
		    (session->options->live || runtimes_in_use(resolver->user_stacks.runtimes));

	if (session->intake.horizon < session->census_at)
		return 0;
	if (resolver->wants_census || session->intake.wants_census)
		return take_census(session, 0, error);
	if (now - session->survey_at < CENSUS_INTERVAL)
		return 0;

	/* Among the losses may be a thread that the kernel had no memory to keep state for. */
	u64 lost = capture_lost_records(resolver->capture);
	bool useful = live || lost != session->lost_at_survey || threads_linger(&resolver->threads);

	session->survey_at = now;
	session->lost_at_survey = lost;
	return useful ? take_census(session, live ? now - OPEN_WAIT_AGE : 0, error) : 0;
}

static int do_chores(struct session *session, struct error *error)
{
	struct resolver *resolver = &session->resolver;
	u64 now = capture_now(resolver->capture);
	int status = take_census_if_due(session, now, error);

	if (status || now - session->checkpoint_at < CHECKPOINT_INTERVAL)
		return status;
	session->checkpoint_at = now;
	tracker_tidy(resolver->tracker);
	update_run(session);
	return resolver->emitter.sink->checkpoint(resolver->emitter.sink, error);
}

static bool targets_are_gone(const struct session *session)
{
	const struct targets *targets = &session->options->capture.targets;

	return targets_by_id(targets) && !targets_by_trait(targets) &&
	       session->intake.horizon >= session->census_at && !session->intake.wants_census &&
	       !session->resolver.threads.living;
}

/* Takes a census, and resolves everything up to its end. */
static int settle(struct session *session, u64 waits_before, struct error *error)
{
	int status = take_census(session, waits_before, error);

	while (!status && session->intake.horizon < session->census_at) {
		u64 due = session->census_at + INTAKE_MARGIN +
			  capture_clock_offset(session->resolver.capture);

		if (clock_now() >= due)
			capture_hurry(session->resolver.capture);
		advance(session, -1, MAX(milliseconds_until(due), 1));
	}
	return status;
}

/* The hooks stay on until the open waits are confirmed: one that ends meanwhile reports itself. */
int session_stop(struct session *session, struct error *error)
{
	struct resolver *resolver = &session->resolver;
	u64 soon = capture_now(resolver->capture) + END_NOTICE;
	u64 end = CLAMP(soon, resolver->emitter.start, resolver->emitter.end);

	session_end_at(session, end);
	while (capture_now(resolver->capture) < soon)
		;

	int status = settle(session, session->options->capture.off_cpu ? end : 0, error);

	if (!status && resolver->wants_census)
		status = settle(session, 0, error);
	update_run(session);
	threads_end(&resolver->threads);
	capture_stop(resolver->capture);
	return status;
}

int session_run(struct session *session, struct sink *sink, int wake_fd, struct error *error)
{
	struct resolver *resolver = &session->resolver;
	u64 end = resolver->emitter.end;
	u64 deadline = end == NEVER ? NEVER : end + capture_clock_offset(resolver->capture);

	resolver->emitter.sink = sink;
	while (clock_now() < deadline && !targets_are_gone(session)) {
		if (advance(session, wake_fd, milliseconds_until(deadline)))
			return SESSION_WOKEN;

		int status = do_chores(session, error);

		if (status)
			return status;
	}
	return 0;
}

void session_end_at(struct session *session, u64 time)
{
	struct resolver *resolver = &session->resolver;

	resolver->emitter.end = time;
	programs_set_span(capture_programs(resolver->capture), resolver->emitter.start, time);
}

int session_finish(struct session *session, int interrupt_fd, struct error *error)
{
	struct sink *sink = session->resolver.emitter.sink;

	runtimes_tick(session->resolver.user_stacks.runtimes, true);
	namer_finish(session->resolver.user_stacks.namer, interrupt_fd);
	return sink->checkpoint(sink, error);
}

void session_destroy(struct session *session)
{
	if (!session)
		return;

	struct resolver *resolver = &session->resolver;

	runtimes_destroy(resolver->user_stacks.runtimes);
	lessons_destroy(resolver->user_stacks.lessons);
	namer_destroy(resolver->user_stacks.namer);
	resolver_deinit(resolver);
	tracker_destroy(resolver->tracker);
	intake_deinit(&session->intake);
	kernel_stacks_destroy(resolver->kernel_stacks);
	capture_destroy(resolver->capture);
	errands_free(&session->errands);
	free(session);
}
