/*
 * Makes up a recording of any size, and the same samples and switches as perf would store them.
 *   invent THREADS STACKS SAMPLES SEED FILE.bprof [FILE.data PROGRAM]
 *   invent >program.s     the source of that PROGRAM, which gives perf the names
 * Each sample comes with one context switch, which is three intervals. Stacks are walks through
 * one random call graph; from one seed to the next, a tenth of them are replaced.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/perf_event.h>

#include "base/clock.h"
#include "recording/writer.h"

#define FUNCTIONS 20000
#define KERNEL_FUNCTIONS 500 /* the last ones */
#define CALLS 4		     /* in each function */
#define CALL_SIZE 16
#define TEXT_START 0x400000
#define LOAD_ADDRESS 0x550000000000
#define DEEPEST 64
#define THREADS_PER_PROCESS 100
#define FIRST_TID 1000
#define CPUS 16
#define TURN_GAP (30 * MICROSECOND) /* on average. A thread runs for a quarter of its time */
#define SAMPLES_PER_CHECKPOINT 100000

struct inventor {
	struct profile *profile;
	struct sink *sink;
	FILE *perf; /* or NULL */
	file_id program;
	frame_id frame_of_call[FUNCTIONS * CALLS];
	u64 random;
};

static u64 next_random(u64 *state)
{
	u64 bits = *state += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

/* Low numbers are far more likely. */
static u64 next_skewed(u64 *state, u64 limit)
{
	double uniform = (next_random(state) >> 11) * 0x1p-53;

	return uniform * uniform * uniform * limit;
}

static char *function_name(u32 function)
{
	static const char *const verbs[] = { "parse", "handle", "flush", "look_up", "rebalance" };

	return xasprintf("module%u_%s_item%u", function % 97, verbs[function % 5], function);
}

static void print_program(void)
{
	printf(".text\n.balign %d\n", TEXT_START);
	for (u32 function = 0; function < FUNCTIONS; function++) {
		auto_free char *name = function_name(function);

		printf(".type %s, %%function\n%s: .skip %d\n.size %s, . - %s\n", name, name,
		       CALLS * CALL_SIZE, name, name);
	}
}

static string_id add_owned_string(struct profile *profile, char *text)
{
	string_id id = profile_add_string(profile, text);

	free(text);
	return id;
}

static file_id add_program(struct profile *profile)
{
	file_id program = profile_add_file(
		profile, (struct profile_file){ profile_add_string(profile, "/usr/bin/server") });

	profile_describe_file(profile, program,
			      (struct file_details){ profile_add_string(profile, "0123abcd"),
						     FILE_NAMES_DEBUG_INFO });
	return program;
}

/* Every seventh call is made by an inlined function. */
static frame_id add_frame(const struct inventor *inventor, u32 call)
{
	struct profile *profile = inventor->profile;
	u32 function = call / CALLS;
	bool in_kernel = function >= FUNCTIONS - KERNEL_FUNCTIONS;
	bool inlined = !in_kernel && call % 7 == 0;
	string_id name = add_owned_string(profile, function_name(function));
	string_id helper = add_owned_string(profile, xasprintf("helper%u", call % 500));
	string_id source = add_owned_string(profile, xasprintf("src/%u.c", function / 20));
	struct source_place places[] = { { helper, helper, source, 1 },
					 { name, name, source, 10 + call % 80 } };
	frame_id frame = profile_add_frame(
		profile, (struct frame){ TEXT_START + call * CALL_SIZE + 4,
					 in_kernel ? FILE_KERNEL : inventor->program,
					 in_kernel ? FRAME_KERNEL : FRAME_USER });

	profile_name_frame(profile, frame, TEXT_START + function * CALLS * CALL_SIZE,
			   places + !inlined, 1 + inlined);
	return frame;
}

/* Fills `frames` from the innermost, with a walk among `count` functions from `first`. */
static void walk(struct inventor *inventor, u64 random, u32 first, u32 count, frame_id *frames,
		 size_t depth)
{
	for (u32 function = first; depth--;) {
		u64 call = function * CALLS + next_skewed(&random, CALLS);
		frame_id *frame = &inventor->frame_of_call[call];

		frames[depth] = *frame = *frame ?: add_frame(inventor, call);
		function = first + next_random(&call) % count;
	}
}

static void put_record(FILE *perf, u32 type, u16 misc, const void *body, size_t size)
{
	struct perf_event_header header = { type, misc, sizeof(header) + size };

	fwrite(&header, sizeof(header), 1, perf);
	fwrite(body, size, 1, perf);
}

/* What ends each of perf's records but a sample. */
struct perf_id {
	u32 pid, tid;
	u64 time, cpu;
};

static void add_thread(const struct inventor *inventor, u32 number, const char *program)
{
	struct profile *profile = inventor->profile;
	u32 process = number / THREADS_PER_PROCESS;
	u32 pid = FIRST_TID + process * THREADS_PER_PROCESS, tid = FIRST_TID + number;
	struct {
		u32 pid, tid;
		char name[16];
		struct perf_id id;
	} comm = { pid, tid, "server", { pid, tid, 1 } };
	struct {
		u32 pid, tid;
		u64 start, size, offset;
		char path[512];
		struct perf_id id;
	} map = { pid, tid, LOAD_ADDRESS, 2 * TEXT_START, .id = comm.id };

	if (tid != pid)
		snprintf(comm.name, sizeof(comm.name), "pool%c-%u", 'a' + number % 5, number % 100);
	profile_add_thread(profile,
			   (struct profile_thread){ number + 1, process + 1, pid, tid,
						    profile_add_string(profile, "server"),
						    profile_add_string(profile, comm.name) });
	if (!inventor->perf)
		return;
	put_record(inventor->perf, PERF_RECORD_COMM, 0, &comm, sizeof(comm));
	snprintf(map.path, sizeof(map.path), "%s", program);
	if (tid == pid)
		put_record(inventor->perf, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, &map,
			   sizeof(map));
}

static void tell_perf(const struct inventor *inventor, const struct sample *sample,
		      const frame_id *frames, size_t depth)
{
	const struct profile_thread *thread = profile_thread(inventor->profile, sample->thread);
	struct perf_id id = { thread->pid, thread->tid, sample->time, sample->cpu };
	struct {
		u64 ip;
		struct perf_id id;
		u64 period, count, chain[DEEPEST + 1];
	} record = { 0, id, sample->weight, depth + 1, { PERF_CONTEXT_USER } };

	for (size_t i = 0; i < depth; i++)
		record.chain[i + 1] =
			LOAD_ADDRESS + profile_frame(inventor->profile, frames[i])->offset;
	record.ip = record.chain[1];
	put_record(inventor->perf, PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT, &id,
		   sizeof(id));
	put_record(inventor->perf, PERF_RECORD_SWITCH, 0, &id, sizeof(id));
	put_record(inventor->perf, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, &record,
		   sizeof(record) - (DEEPEST - depth) * sizeof(u64));
}

/* A thread sleeps from `*since`, waits for a CPU and runs until `now`. A third of stacks wait. */
static void add_turn(struct inventor *inventor, thread_id thread, u64 stack, u64 *since, u64 now)
{
	struct profile *profile = inventor->profile;
	u64 bits = stack, shape = next_random(&bits);
	u64 resumed = now - 1 - next_random(&inventor->random) % ((now - *since) / 2);
	u64 woken = resumed - 1 - next_random(&inventor->random) % 5000;
	u16 cpu = thread % CPUS;
	struct interval intervals[] = {
		{ *since, woken, thread, cpu, STATE_SLEEPING, INTERVAL_SWITCHED_OUT },
		{ woken, resumed, thread, cpu, STATE_RUNNABLE },
		{ resumed, now, thread, cpu, STATE_RUNNING },
	};
	struct sample sample = { now, now, now, profile->run.period, .thread = thread, .cpu = cpu };
	bool waits = stack % 3 == 2;
	size_t user_depth = 28 + shape % 24, kernel_depth = waits || stack % 8 == 0 ? 8 : 0;
	frame_id frames[DEEPEST];

	walk(inventor, shape % 50, FUNCTIONS - KERNEL_FUNCTIONS, KERNEL_FUNCTIONS, frames,
	     kernel_depth);
	walk(inventor, shape, 0, FUNCTIONS - KERNEL_FUNCTIONS, frames + kernel_depth, user_depth);
	if (waits) {
		sample.start = *since;
		sample.woken = woken;
		sample.time = resumed;
		sample.weight = sample.length = resumed - *since;
		sample.state = STATE_SLEEPING;
		sample.reason = REASON_LOCK + shape % 4;
	}
	sample.kernel = profile_add_stack(profile, frames, kernel_depth);
	sample.user = profile_add_stack(profile, frames + kernel_depth, user_depth);
	inventor->sink->samples(inventor->sink, &sample, 1);
	inventor->sink->intervals(inventor->sink, intervals, COUNT_OF(intervals));
	if (inventor->perf)
		tell_perf(inventor, &sample, frames, kernel_depth + user_depth);
	profile->run.quality.whole_stacks = ++profile->run.quality.samples;
	*since = profile->run.end = now;
}

/* At the file's start, for what has been written so far. */
static void put_perf_header(FILE *perf)
{
	struct {
		char magic[8];
		u64 size, attr_size, attrs[2], data[2], unused[6];
	} header = { "PERFILE2", sizeof(header) };
	struct {
		struct perf_event_attr attr;
		u64 ids[2];
	} event = { {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(event.attr),
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN,
		.sample_id_all = 1,
		.context_switch = 1,
	} };

	header.attrs[0] = sizeof(header);
	header.attr_size = header.attrs[1] = sizeof(event);
	header.data[0] = sizeof(header) + sizeof(event);
	header.data[1] = ftell(perf) - header.data[0];
	rewind(perf);
	fwrite(&header, sizeof(header), 1, perf);
	fwrite(&event, sizeof(event), 1, perf);
}

static void checkpoint(const struct inventor *inventor)
{
	const u32 finished_round = 68; /* lets perf sort and release what it has read */
	struct error error;

	if (inventor->sink->checkpoint(inventor->sink, &error))
		errx(1, "%s", error.message);
	if (inventor->perf)
		put_record(inventor->perf, finished_round, 0, "", 0);
}

/* Each stack comes once, and then at random. It stays with one thread of each process. */
static void add_turns(struct inventor *inventor, u64 threads, u64 stacks, u64 samples, u64 seed)
{
	if (!threads)
		errx(2, "there must be a thread");

	auto_free u64 *since = xcalloc(threads, sizeof(*since));
	u64 now = inventor->profile->run.start;

	for (u64 i = 0; i < threads; i++)
		since[i] = now;
	for (u64 i = 0; i < samples; i++) {
		u64 rank = i < stacks ? i : next_skewed(&inventor->random, stacks);
		u64 stack = rank % 10 == 9 ? rank + 30 * seed * stacks : rank;
		u64 process =
			next_random(&inventor->random) % howmany(threads, THREADS_PER_PROCESS);
		u64 thread = (process * THREADS_PER_PROCESS + rank % THREADS_PER_PROCESS) % threads;

		now += TURN_GAP / 2 + next_random(&inventor->random) % TURN_GAP;
		add_turn(inventor, thread + 1, stack, &since[thread], now);
		if ((i + 1) % SAMPLES_PER_CHECKPOINT == 0)
			checkpoint(inventor);
	}
}

int main(int argc, char **argv)
{
	if (argc == 1) {
		print_program();
		return 0;
	}
	if (argc != 6 && argc != 8)
		errx(2, "usage: invent THREADS STACKS SAMPLES SEED FILE.bprof [FILE.data PROGRAM]");

	struct inventor inventor = { profile_create(), .random = atol(argv[4]) };
	int fd = creat(argv[5], 0644);
	struct recording_writer *writer;
	struct error error;

	if (fd < 0 || (argc == 8 && !(inventor.perf = fopen(argv[6], "w"))))
		err(1, "cannot create a file");
	if (recording_writer_create(fd, argv[5], inventor.profile, &writer, &error))
		errx(1, "%s", error.message);
	inventor.sink = recording_writer_sink(writer);
	inventor.profile->run =
		(struct profile_run){ true, true, .period = atol(argv[1]) * TURN_GAP / 4,
				      .start = 1000 * SECOND };
	if (inventor.perf)
		put_perf_header(inventor.perf);
	inventor.program = add_program(inventor.profile);
	for (u32 number = 0; number < atol(argv[1]); number++)
		add_thread(&inventor, number, argv[7]);
	add_turns(&inventor, atol(argv[1]), atol(argv[2]), atol(argv[3]), atol(argv[4]));
	if (inventor.perf)
		put_perf_header(inventor.perf);
	if (inventor.perf && fclose(inventor.perf))
		err(1, "cannot write %s", argv[6]);
	if (recording_writer_finish(writer, &error))
		errx(1, "%s", error.message);
}
