#include "capture/capture.h"

#include <bpf/libbpf.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "capture/host.h"
#include "capture/reader.h"

#define PASS_INTERVAL_MS 25
#define UNHURRIED_INTERVAL_MS 125 /* each wake-up finds the caches cold */
#define CALM_AFTER (500 * MILLISECOND)
#define READER_NICENESS (-10) /* it does little, and being late loses records */
#define HOTPLUG_CHECK_INTERVAL (100 * MILLISECOND)

/* What tells whether a CPU's events are still alive. */
struct cpu {
	bool sampled;
	u64 opened_at;
	u64 unreachable_seen;
};

struct capture {
	struct capture_options options;
	target_keys keys;
	s64 clock_offset;
	u64 period, created_at;
	struct programs programs;
	struct cpu *cpus;
	struct reader reader;
	int epoll_fd, hurry_fd, news_fd;
	pthread_t thread;
	bool reading;
	_Atomic bool stopping;
	_Atomic u64 calm_at;
};

u64 capture_now(const struct capture *capture)
{
	return clock_now() - capture->clock_offset;
}

static int connect_cpu(struct capture *capture, u32 number)
{
	struct cpu *cpu = &capture->cpus[number];
	struct cpu_events *events = &capture->reader.cpus[number].events;
	struct epoll_event readable = { .events = EPOLLIN | EPOLLET };
	int status = cpu_events_connect(events, number, capture->programs.buffers_map);

	for (int i = 0; i < BUFFER_COUNT; i++)
		epoll_ctl(capture->epoll_fd, EPOLL_CTL_ADD, events->buffers[i].fd, &readable);
	if (!status && cpu->sampled)
		status = cpu_events_start_timer(events, number, capture->period,
						capture->programs.sample_program);
	cpu->opened_at = capture_now(capture);
	cpu->unreachable_seen = capture->programs.cpus[number].unreachable;
	return status;
}

/* A CPU that has been offline, or is new, has no live events: its timer and records tell. */
static bool has_dead_events(const struct capture *capture, u32 number, u64 now)
{
	const volatile struct cpu_state *state = &capture->programs.cpus[number];
	const struct cpu *cpu = &capture->cpus[number];
	u64 last_alive = MAX(state->tick_due_at, cpu->opened_at);

	return !capture->reader.cpus[number].events.buffers[0].control ||
	       state->unreachable != cpu->unreachable_seen ||
	       (cpu->sampled &&
		now > last_alive + 2 * capture->period + 2 * HOTPLUG_CHECK_INTERVAL);
}

static void revive_cpus(struct capture *capture, u64 now)
{
	auto_array number_list online = { 0 };
	struct error ignored;

	host_online_cpus(&online, &ignored);
	array_for_each(number, &online) {
		struct reader_cpu *cpu = &capture->reader.cpus[*number];
		struct cpu_events fresh = { 0 };

		if (*number >= capture->programs.cpu_count ||
		    !has_dead_events(capture, *number, now) ||
		    cpu_events_open(&fresh, *number, online.count))
			continue;
		cpu_events_close(&cpu->events);
		cpu->events = fresh;
		cpu->has_gap = true;
		connect_cpu(capture, *number);
	}
}

static int next_interval(const struct capture *capture, u64 now)
{
	return capture->options.unhurried && now > capture->calm_at ? UNHURRIED_INTERVAL_MS :
								      PASS_INTERVAL_MS;
}

static void *read_buffers(void *argument)
{
	struct capture *capture = argument;
	u64 checked_at = capture_now(capture);
	struct epoll_event ready[64];

	setpriority(PRIO_PROCESS, gettid(), READER_NICENESS);
	while (!capture->stopping) {
		bool complete = reader_pass(&capture->reader, capture_now(capture));
		u64 now = capture_now(capture);

		eventfd_write(capture->news_fd, 1);
		if (complete && now - checked_at > HOTPLUG_CHECK_INTERVAL) {
			revive_cpus(capture, now);
			checked_at = now;
		}
		epoll_wait(capture->epoll_fd, ready, COUNT_OF(ready),
			   complete ? next_interval(capture, now) : 1);
	}
	return NULL;
}

/* 0.3 to 1 % off, so that periodic work cannot stay in step with the samples. */
static u64 draw_period(u32 frequency)
{
	double offset = 0.003 + 0.0069 * arc4random_uniform(1000) / 1000;

	return (double)SECOND / frequency * (arc4random_uniform(2) ? 1 + offset : 1 - offset);
}

int capture_check(const struct capture_options *options, struct error *error)
{
	auto_array target_keys keys = { 0 };

	return host_check(options->frequency, error) ?:
		       targets_resolve(&options->targets, &keys, error);
}

static int open_cpus(struct capture *capture, struct error *error)
{
	const number_list *chosen = &capture->options.targets.cpus;
	auto_array number_list online = { 0 };
	int possible = libbpf_num_possible_cpus(), status = host_online_cpus(&online, error);

	if (status)
		return status;
	capture->programs.cpu_count = MAX(possible, (int)online.items[online.count - 1] + 1);
	capture->reader.ring = reader_create_ring(online.count);
	capture->cpus = xcalloc(capture->programs.cpu_count, sizeof(*capture->cpus));
	capture->reader.cpus = xcalloc(capture->programs.cpu_count, sizeof(*capture->reader.cpus));
	for (u32 cpu = 0; cpu < capture->programs.cpu_count; cpu++) {
		capture->cpus[cpu].sampled = capture->options.on_cpu && !chosen->count;
		capture->reader.cpus[cpu].drained_at = capture->created_at;
	}
	array_for_each(cpu, chosen)
		capture->cpus[*cpu].sampled = capture->options.on_cpu;
	array_for_each(cpu, &online) {
		status = cpu_events_open(&capture->reader.cpus[*cpu].events, *cpu, online.count);
		if (status && status != -ENODEV)
			return host_refused(-status, "open the perf buffers", error);
	}
	return 0;
}

int capture_create(const struct capture_options *options, struct capture **out, struct error *error)
{
	struct capture *capture = xcalloc(1, sizeof(*capture));

	capture->options = *options;
	capture->clock_offset = host_clock_offset();
	capture->created_at = capture_now(capture);
	capture->period = draw_period(options->frequency);
	capture->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	capture->hurry_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	capture->news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	int status = epoll_ctl(capture->epoll_fd, EPOLL_CTL_ADD, capture->hurry_fd,
			       &(struct epoll_event){ .events = EPOLLIN | EPOLLET });

	if (status || capture->news_fd < 0)
		status = host_refused(EMFILE, "open a descriptor", error);
	status = status ?: targets_resolve(&options->targets, &capture->keys, error);
	status = status ?: open_cpus(capture, error);
	if (status) {
		capture_destroy(capture);
		return status;
	}
	capture->reader.programs = &capture->programs;
	*out = capture;
	return 0;
}

int capture_start(struct capture *capture, struct error *error)
{
	int status = programs_load(&capture->programs, &capture->options, &capture->keys,
				   capture->period, capture->created_at, error);

	if (status)
		return status;
	for (u32 cpu = 0; cpu < capture->programs.cpu_count; cpu++) {
		status = capture->reader.cpus[cpu].events.buffers[0].control ?
				 connect_cpu(capture, cpu) :
				 0;
		if (status && status != -ENODEV)
			return host_refused(-status, "start sampling", error);
	}
	reader_pass(&capture->reader, capture_now(capture)); /* which gives the first credit */
	status = pthread_create(&capture->thread, NULL, read_buffers, capture);
	if (status)
		return fail(error, status, "cannot start the reader thread: %m; raise `ulimit -u`");
	capture->reading = true;
	pthread_setname_np(capture->thread, "bprof-reader");
	return 0;
}

void capture_stop(struct capture *capture)
{
	/* The reader uses the buffers and the programs, so it goes first. */
	if (capture->reading) {
		capture->stopping = true;
		capture_hurry(capture);
		pthread_join(capture->thread, NULL);
		capture->reading = false;
		programs_detach(&capture->programs);
	}
	for (u32 cpu = 0; cpu < capture->programs.cpu_count; cpu++)
		cpu_events_close(&capture->reader.cpus[cpu].events);
}

void capture_destroy(struct capture *capture)
{
	if (!capture)
		return;
	capture_stop(capture);
	programs_unload(&capture->programs);
	ring_destroy(capture->reader.ring);
	close_at(&capture->epoll_fd);
	close_at(&capture->hurry_fd);
	close_at(&capture->news_fd);
	array_free(&capture->keys);
	free(capture->cpus);
	free(capture->reader.cpus);
	free(capture);
}

s64 capture_clock_offset(const struct capture *capture)
{
	return capture->clock_offset;
}

u64 capture_period(const struct capture *capture)
{
	return capture->period;
}

struct programs *capture_programs(struct capture *capture)
{
	return &capture->programs;
}

u64 capture_lost_records(const struct capture *capture)
{
	u64 lost = 0;

	for (u32 cpu = 0; cpu < capture->programs.cpu_count; cpu++)
		lost += capture->programs.cpus[cpu].lost_records;
	return lost;
}

struct ring *capture_ring(struct capture *capture)
{
	return capture->reader.ring;
}

int capture_news_fd(const struct capture *capture)
{
	return capture->news_fd;
}

void capture_hurry(struct capture *capture)
{
	eventfd_write(capture->hurry_fd, 1);
}

void capture_keep_pace(struct capture *capture)
{
	if (capture->options.unhurried)
		capture->calm_at = capture_now(capture) + CALM_AFTER;
}
