/* bprof dump: a recording's header and records, one a line, in stored order. */
#include <inttypes.h>

#include "cli/commands.h"
#include "cli/recording_input.h"
#include "profile/label.h"

struct dump {
	struct inspector inspector;
	const struct profile *profile;
	struct labeler *labeler;
	text_buffer scratch;
};

static void print_text(struct dump *dump, const char *field, string_id string)
{
	dump->scratch.count = 0;
	text_add_printable(&dump->scratch, profile_string(dump->profile, string));
	printf(" %s=\"%s\"", field, dump->scratch.items);
}

static void print_if_set(const char *field, u32 value)
{
	if (value)
		printf(" %s=%u", field, value);
}

static void print_frame(struct dump *dump, frame_id id)
{
	static const char *const names[] = { "mark", "user", "kernel", "jit", "data" };
	const struct frame *frame = profile_frame(dump->profile, id);

	printf(" kind=%s file=%u offset=%#" PRIx64, names[frame->kind], frame->file, frame->offset);
}

static void print_stack(struct dump *dump, stack_id id)
{
	struct stack stack = profile_stack(dump->profile, id);

	fputs(" frames=", stdout);
	for (size_t i = 0; i < stack.depth; i++)
		printf("%s%u", i ? "," : "", stack.frames[i]);
}

static void print_thread(struct dump *dump, thread_id id)
{
	const struct profile_thread *thread = profile_thread(dump->profile, id);

	printf(" serial=%u process_serial=%u pid=%u tid=%u", thread->serial, thread->process_serial,
	       thread->pid, thread->tid);
	print_text(dump, "process", thread->process_name);
	print_text(dump, "name", thread->name);
}

static void print_name(struct dump *dump, frame_id id)
{
	const struct frame_name *name = profile_frame_name(dump->profile, id);

	printf(" start=%#" PRIx64, name->function_start);
	for (const struct source_place *at = name->places; at < name->places + name->count; at++) {
		if (at > name->places)
			fputs(" inlined in", stdout);
		print_text(dump, "function", at->function);
		if (at->symbol && at->symbol != at->function)
			print_text(dump, "symbol", at->symbol);
		if (at->source)
			print_text(dump, "source", at->source);
		print_if_set("line", at->line);
	}
}

static void print_file(struct dump *dump, file_id id)
{
	print_text(dump, "path", profile_file(dump->profile, id)->path);
	printf(" serial=%u", profile_file(dump->profile, id)->serial);
}

static void print_details(struct dump *dump, file_id id)
{
	static const char *const names[] = { "pending", "unreadable", "stripped", "symbols",
					     "debug-info" };
	struct file_details details = profile_file_details(dump->profile, id);

	print_text(dump, "build_id", details.build_id);
	printf(" names=%s", names[details.names]);
}

static void print_string(struct dump *dump, string_id id)
{
	print_text(dump, "text", id);
}

static void print_metadata(struct dump *dump, string_id key)
{
	print_text(dump, "key", key);
	array_for_each(entry, &dump->profile->run.metadata)
		if (entry->key == key)
			print_text(dump, "value", entry->value);
}

static const struct {
	const char *block, *row;
	void (*print)(struct dump *dump, u32 id);
} kinds[BLOCK_KIND_COUNT] = {
	[BLOCK_STRINGS] = { "strings", "string", print_string },
	[BLOCK_FILES] = { "files", "file", print_file },
	[BLOCK_FRAMES] = { "frames", "frame", print_frame },
	[BLOCK_STACKS] = { "stacks", "stack", print_stack },
	[BLOCK_THREADS] = { "threads", "thread", print_thread },
	[BLOCK_NAMES] = { "names", "name of frame", print_name },
	[BLOCK_FILE_DETAILS] = { "file details", "details of file", print_details },
	[BLOCK_METADATA] = { "metadata", "metadata", print_metadata },
	[BLOCK_WARNINGS] = { "warnings", "warning", print_string },
	[BLOCK_SAMPLES] = { "samples" },
	[BLOCK_INTERVALS] = { "intervals" },
	[BLOCK_RUN] = { "run" },
};

static void print_block(struct inspector *inspector, u64 offset, u64 size, u32 kind, u32 rows)
{
	const char *name = kind < BLOCK_KIND_COUNT ? kinds[kind].block : NULL;

	printf("block at=%" PRIu64 " size=%" PRIu64 " rows=%u kind=%u (%s)\n", offset, size, rows,
	       kind, name ?: "unknown, skipped");
}

static void print_entry(struct inspector *inspector, enum block_kind kind, u32 id)
{
	printf("  %s", kinds[kind].row);
	if (kind < BLOCK_METADATA)
		printf(" %u", id);
	kinds[kind].print(container_of(inspector, struct dump, inspector), id);
	putchar('\n');
}

static void print_run(struct inspector *inspector, const struct profile_run *run, bool finished)
{
	const struct quality *quality = &run->quality;

	printf("  run start=%" PRIu64 " end=%" PRIu64 " period=%" PRIu64 " realtime_offset=%" PRId64
	       " samples=%" PRIu64 " whole_stacks=%" PRIu64 " unwound_in_kernel=%" PRIu64
	       " lost_records=%" PRIu64 " late_records=%" PRIu64 " summed_switches=%" PRIu64
	       "%s%s%s%s%s\n",
	       run->start, run->end, run->period, run->realtime_offset, quality->samples,
	       quality->whole_stacks, quality->unwound_in_kernel, quality->lost_records,
	       quality->late_records, quality->summed_switches, run->on_cpu ? " on-cpu" : "",
	       run->off_cpu ? " off-cpu" : "", run->every_wait ? " every-wait" : "",
	       run->wakers ? " wakers" : "", finished ? " finished" : "");
}

static void print_who(const struct dump *dump, const char *row, thread_id thread, u16 cpu, u8 state)
{
	printf("  %s thread=%u tid=%u cpu=%u state=%s", row, thread,
	       profile_thread(dump->profile, thread)->tid, cpu, state_name(state));
}

static void print_leaf(struct dump *dump, const struct sample *sample)
{
	struct stack stack = profile_stack(dump->profile, sample->kernel ?: sample->user);

	if (!stack.depth)
		return;

	struct label_range labels = labeler_frame(dump->labeler, stack.frames[0]);
	const struct label *leaf = labeler_label(dump->labeler, labels.first + labels.count - 1);

	printf(" leaf=\"%s\"", labeler_text(dump->labeler, leaf->tagged));
}

static void print_samples(struct sink *sink, const struct sample *samples, size_t count)
{
	struct dump *dump = container_of(sink, struct dump, inspector.sink);

	for (const struct sample *at = samples; at < samples + count && !ferror(stdout); at++) {
		print_who(dump, "sample", at->thread, at->cpu, at->state);
		printf(" time=%" PRIu64 " weight=%" PRIu64 " user=%u kernel=%u", at->time,
		       at->weight, at->user, at->kernel);
		if (at->state != STATE_RUNNING)
			printf(" start=%" PRIu64 " woken=%" PRIu64 " length=%" PRIu64
			       " reason=\"%s\"",
			       at->start, at->woken, at->length, reason_name(at->reason));
		print_if_set("waker", at->waker);
		print_if_set("waker_user", at->waker_user);
		print_if_set("waker_kernel", at->waker_kernel);
		print_if_set("lock", at->lock);
		print_if_set("lock_owner", at->lock_owner);
		print_leaf(dump, at);
		printf("%s%s%s\n", at->flags & SAMPLE_CONTINUED ? " continued" : "",
		       at->flags & SAMPLE_ONGOING ? " ongoing" : "",
		       at->flags & SAMPLE_WOKEN_BY_INTERRUPT ? " woken-by-interrupt" : "");
	}
}

static void print_totals(const struct state_totals *totals)
{
	printf(" summed switches=%" PRIu64 " longest_wait=%" PRIu64, totals->switches,
	       totals->longest_wait);
	for (unsigned state = 0; state < STATE_LOST; state++)
		printf(" %s=%" PRIu64, state_name(state), totals->time[state]);
}

static void print_intervals(struct sink *sink, const struct interval *intervals, size_t count)
{
	struct dump *dump = container_of(sink, struct dump, inspector.sink);

	for (const struct interval *at = intervals; at < intervals + count && !ferror(stdout);
	     at++) {
		print_who(dump, "interval", at->thread, at->cpu, at->state);
		printf(" start=%" PRIu64 " end=%" PRIu64, at->start, at->end);
		if (at->totals)
			print_totals(at->totals);
		puts(at->flags & INTERVAL_SWITCHED_OUT ? " switched-out" : "");
	}
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	return parse_recording_path(key, value, state, state->input);
}

static const struct argp dump_argp = {
	.parser = parse_option,
	.args_doc = "[FILE]",
	.doc = "Prints the header and records of a recording, by default " DEFAULT_RECORDING
	       ", in stored order.",
};

int dump_main(int argc, char **argv)
{
	cleanup(recording_close_at) struct recording *recording = NULL;
	struct dump dump = {
		{ { print_samples, print_intervals }, print_block, print_entry, print_run },
	};
	const char *path = NULL;
	struct error error;

	argp_parse(&dump_argp, argc, argv, 0, NULL, &path);

	int result = open_named_recording(path, (struct name_sources){ 0 }, &recording, &error);

	if (result)
		return finish_command(result, &error);
	dump.profile = recording_profile(recording);
	dump.labeler = labeler_create(dump.profile, (struct label_options){ 0 });
	printf("bprof recording version=%d %s\n", FORMAT_VERSION,
	       recording_is_whole(recording) ? "whole" : "cut");
	result = recording_inspect(recording, &dump.inspector, &error);

	int status = finish_command(result, &error);

	print_recording_warnings(path, dump.profile);
	labeler_destroy(dump.labeler);
	array_free(&dump.scratch);
	return status;
}
