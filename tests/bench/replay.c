/*
 * Feeds made-up records from many CPUs through the real reader, merge, resolver and histogram, and
 * prints how many a second of each one's CPU time would sustain.
 *   replay CPUS switches|samples
 */
#include "capture/reader.h"
#include "histogram/histogram.h"
#include "resolve/resolver.h"
#include "support/random.h"

#define PASS (25 * MILLISECOND)
#define PASSES 40
#define CHECKPOINT (10 * PASS)
#define SWITCHES_A_SECOND 20000000
#define SAMPLES_A_SECOND 500000
#define THREADS_PER_CPU 16
#define DISTINCT_STACKS 10000
#define DEPTH 30
#define CODE 0x400000
#define IMAGE 1

struct fake_thread {
	struct wait wait;
	u32 serial;
};

struct fake_cpu {
	struct fake_thread threads[THREADS_PER_CPU];
	u32 running;
	u64 now, seed;
};

struct replay {
	u32 cpu_count;
	struct fake_cpu *cpus;
	struct programs programs;
	struct reader reader;
	struct intake intake;
	struct resolver resolver;
	struct errands errands;
	u64 records;
};

static void open_fake_buffers(struct cpu_events *events, size_t cpus)
{
	for (int i = 0; i < BUFFER_COUNT; i++) {
		size_t page = getpagesize(), size = buffer_size(i, cpus);

		events->buffers[i].control = xcalloc(1, page + size);
		events->buffers[i].control->data_offset = page;
		events->buffers[i].control->data_size = size;
	}
}

static void put(struct perf_buffer *buffer, const void *bytes, size_t size)
{
	struct perf_event_mmap_page *control = buffer->control;
	u8 *data = (u8 *)control + control->data_offset;
	size_t at = control->data_head % control->data_size;
	size_t before_end = MIN(size, control->data_size - at);

	if (buffer_pending(buffer) + size > control->data_size)
		abort();
	memcpy(data + at, bytes, before_end);
	memcpy(data, (const u8 *)bytes + before_end, size - before_end);
	control->data_head += size;
}

static void send_record(struct replay *replay, u32 cpu, enum buffer which, const void *record,
			size_t size)
{
	struct perf_buffer *buffer = &replay->reader.cpus[cpu].events.buffers[which];
	size_t time_size = which == BUFFER_SIDEBAND ? sizeof(u64) : 0;
	struct perf_event_header header = { PERF_RECORD_SAMPLE, 0,
					    sizeof(header) + time_size + size };

	put(buffer, &header, sizeof(header));
	put(buffer, &(u64){ 0 }, time_size);
	put(buffer, record, size);
}

static void announce_threads(struct replay *replay)
{
	struct {
		struct mmap_record record;
		char path[8];
		u64 time;
	} code = { { { PERF_RECORD_MMAP2, 0, sizeof(code) }, 1, 1, CODE, 64 * MIB },
		   "/server",
		   SECOND + 1 };

	for (u32 serial = 1; serial <= replay->cpu_count * THREADS_PER_CPU; serial++) {
		u32 cpu = (serial - 1) / THREADS_PER_CPU;
		struct fake_thread *thread =
			&replay->cpus[cpu].threads[(serial - 1) % THREADS_PER_CPU];

		*thread =
			(struct fake_thread){ { SECOND, SECOND, 0, cpu, KERNEL_SLEEPING }, serial };
		replay->cpus[cpu].now = SECOND + 1;
		replay->cpus[cpu].seed = cpu;

		struct thread_record record = {
			{ .kind = RECORD_THREAD, .time = SECOND },
			IMAGE,
			.wait = thread->wait,
			.serial = serial,
			.pid = 1,
			.tid = serial,
			.news = THREAD_EXECUTED,
			.name = "server",
		};

		send_record(replay, cpu, BUFFER_SIDEBAND, &record, sizeof(record));
	}
	put(&replay->reader.cpus[0].events.buffers[BUFFER_SIDEBAND], &code, sizeof(code));
}

static void make_switches(struct replay *replay, u32 number, u64 until)
{
	struct fake_cpu *cpu = &replay->cpus[number];
	u64 mean = SECOND * replay->cpu_count / SWITCHES_A_SECOND;
	struct switches_record batch = { .header.kind = RECORD_SWITCHES };

	while (cpu->now < until) {
		cpu->now += 1 + random_below(&cpu->seed, 2 * mean);
		cpu->threads[cpu->running].wait.left_at = cpu->now;
		cpu->running = (cpu->running + 1 + random_below(&cpu->seed, THREADS_PER_CPU - 1)) %
			       THREADS_PER_CPU;

		struct fake_thread *thread = &cpu->threads[cpu->running];

		thread->wait.woken_at = (thread->wait.left_at + cpu->now) / 2;
		batch.events[batch.count++] =
			(struct switch_event){ cpu->now, thread->wait, thread->serial };
		thread->wait.number++;
		if (batch.count < SWITCH_BATCH && cpu->now < until)
			continue;
		send_record(replay, number, BUFFER_EVENTS, &batch,
			    (u8 *)&batch.events[batch.count] - (u8 *)&batch);
		replay->records += batch.count;
		batch.count = 0;
	}
}

static void make_samples(struct replay *replay, u32 number, u64 until)
{
	struct fake_cpu *cpu = &replay->cpus[number];
	u64 period = SECOND * replay->cpu_count / SAMPLES_A_SECOND;
	struct {
		struct stack_record record;
		__u64 frames[DEPTH];
	} sample;

	for (; cpu->now < until; replay->records++) {
		u64 stack = random_below(&cpu->seed, DISTINCT_STACKS);

		cpu->now += 1 + random_below(&cpu->seed, 2 * period);
		sample.record = (struct stack_record){
			{ .kind = RECORD_SAMPLE, .time = cpu->now },
			IMAGE,
			.weight = period,
			.serial = cpu->threads[stack % THREADS_PER_CPU].serial,
			.user_depth = DEPTH,
			.end = WALK_WHOLE,
		};
		/* Stacks share more of their frames towards the root. */
		for (int i = 0; i < DEPTH; i++)
			sample.frames[i] = CODE + i * MIB + 16 * (stack >> i / 2);
		send_record(replay, number, BUFFER_EVENTS, &sample, sizeof(sample));
	}
}

static void ignore_change(void *context, struct process *process, bool displaced)
{
	process->taught_version = process->space.version; /* there is no BPF to teach */
}

static void assemble(struct replay *replay, struct profile *profile, struct sink *sink)
{
	struct resolver *resolver = &replay->resolver;

	replay->cpus = xcalloc(replay->cpu_count, sizeof(*replay->cpus));
	replay->programs.cpu_count = replay->cpu_count;
	replay->programs.flush_program = -1;
	replay->programs.cpus = xcalloc(replay->cpu_count, sizeof(struct cpu_state));
	replay->reader =
		(struct reader){ .ring = reader_create_ring(replay->cpu_count),
				 .programs = &replay->programs,
				 .cpus = xcalloc(replay->cpu_count, sizeof(struct reader_cpu)) };
	for (u32 cpu = 0; cpu < replay->cpu_count; cpu++)
		open_fake_buffers(&replay->reader.cpus[cpu].events, replay->cpu_count);
	resolver->profile = resolver->user_stacks.profile = profile;
	resolver->tracker =
		tracker_create(&replay->errands, &(struct tracker_observer){ ignore_change }, 0);
	resolver->kernel_stacks = kernel_stacks_create(profile, NULL);
	kernel_stacks_ready(resolver->kernel_stacks, &(struct error){ 0 });
	resolver->threads = (struct threads){ profile, resolver->tracker, &resolver->emitter };
	resolver->emitter = (struct emitter){ sink, SECOND, NEVER };
	intake_init(&replay->intake, replay->reader.ring, resolver->tracker);
}

/* All but what the merge still holds back, which is about a hundredth. */
static bool all_arrived(const struct replay *replay, struct histogram *histogram, bool samples)
{
	struct snapshot snapshot = histogram_snapshot(histogram, 1);
	u64 arrived = samples ? replay->resolver.profile->run.quality.whole_stacks : 0, lost = 0;

	array_for_each(thread, &snapshot.threads) {
		arrived += samples ? 0 : thread->switches;
		lost += thread->exact[STATE_LOST];
	}
	snapshot_free(&snapshot);
	return arrived > 0.98 * replay->records && !lost && !replay->intake.records.late;
}

int main(int argc, char **argv)
{
	static struct replay replay;
	struct profile *profile = profile_create();
	struct histogram *histogram;
	u64 reading = 0, resolving = 0;

	if (argc != 3 || histogram_create(profile, (struct histogram_keys){ 0 }, &histogram,
					  &(struct error){ 0 }))
		return 2;
	replay.cpu_count = atoi(argv[1]);
	profile->run.off_cpu = true;
	assemble(&replay, profile, histogram_sink(histogram));
	announce_threads(&replay);

	u64 others_before =
		clock_read(CLOCK_PROCESS_CPUTIME_ID) - clock_read(CLOCK_THREAD_CPUTIME_ID);

	for (u64 now = SECOND + PASS; now <= SECOND + PASSES * PASS; now += PASS) {
		for (u32 cpu = 0; cpu < replay.cpu_count; cpu++)
			(strcmp(argv[2], "samples") ? make_switches : make_samples)(&replay, cpu,
										    now);

		u64 start = clock_read(CLOCK_THREAD_CPUTIME_ID);

		if (!reader_pass(&replay.reader, now))
			abort();

		u64 middle = clock_read(CLOCK_THREAD_CPUTIME_ID);

		while (intake_refill(&replay.intake))
			resolver_drain(&replay.resolver, &replay.intake);
		if (!(now % CHECKPOINT))
			histogram_sink(histogram)->checkpoint(histogram_sink(histogram), NULL);
		reading += middle - start;
		resolving += clock_read(CLOCK_THREAD_CPUTIME_ID) - middle;
	}

	u64 collapsing = clock_read(CLOCK_PROCESS_CPUTIME_ID) -
			 clock_read(CLOCK_THREAD_CPUTIME_ID) - others_before;
	double millions = replay.records * 1e3;

	printf("reader %.1f, resolver %.2f", millions / reading, millions / resolving);
	printf(", histogram %.1f million a second\n", millions / collapsing);
	return !all_arrived(&replay, histogram, !strcmp(argv[2], "samples"));
}
