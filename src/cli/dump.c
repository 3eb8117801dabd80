/* bprof dump: a recording's header and records, one a line, in stored order. */
#include <inttypes.h>

#include "base/digits.h"
#include "cli/commands.h"
#include "cli/recording_input.h"
#include "profile/label.h"

struct dump {
	struct inspector inspector;
	const struct profile *profile;
	struct labeler *labeler;
	id_map leaf_of_stack;
	text_buffer scratch;
	text_buffer lines; /* stacks, samples and intervals come by the million */
};

static void print_text(struct dump *dump, const char *field, string_id string)
{
	dump->scratch.count = 0;
	text_add_printable(&dump->scratch, profile_string(dump->profile, string));
	printf(" %s=\"%s\"", field, dump->scratch.items);
}

static void print_lines(struct dump *dump)
{
	fwrite(dump->lines.items ?: "", 1, dump->lines.count, stdout);
	dump->lines.count = 0;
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

	text_add(&dump->lines, " frames=");
	if (stack.depth)
		text_add_number(&dump->lines, "", stack.frames[0]);
	for (size_t i = 1; i < stack.depth; i++)
		text_add_number(&dump->lines, ",", stack.frames[i]);
	print_lines(dump);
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
		if (at->line)
			printf(" line=%u", at->line);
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

static void add_who(struct dump *dump, thread_id thread, u16 cpu, u8 state)
{
	text_add_number(&dump->lines, " thread=", thread);
	text_add_number(&dump->lines, " tid=", profile_thread(dump->profile, thread)->tid);
	text_add_number(&dump->lines, " cpu=", cpu);
	text_add(&dump->lines, " state=");
	text_add(&dump->lines, state_name(state));
}

static void add_if_set(text_buffer *line, const char *lead, u32 value)
{
	if (value)
		text_add_number(line, lead, value);
}

static void add_quoted(text_buffer *line, const char *lead, const char *value)
{
	text_add(line, lead);
	text_add(line, value);
	text_add(line, "\"");
}

/* NULL if the stack is empty. */
static const char *leaf_of(struct dump *dump, stack_id id)
{
	text_id *known = id_map_at(&dump->leaf_of_stack, id);

	if (!*known) {
		struct stack stack = profile_stack(dump->profile, id);

		if (!stack.depth)
			return NULL;

		struct label_range labels = labeler_frame(dump->labeler, stack.frames[0]);

		*known = labeler_label(dump->labeler, labels.first + labels.count - 1)->tagged;
	}
	return labeler_text(dump->labeler, *known);
}

static void add_sample(struct dump *dump, const struct sample *sample, const char *leaf)
{
	text_buffer *line = &dump->lines;

	text_add(line, "  sample");
	add_who(dump, sample->thread, sample->cpu, sample->state);
	text_add_number(line, " time=", sample->time);
	text_add_number(line, " weight=", sample->weight);
	text_add_number(line, " user=", sample->user);
	text_add_number(line, " kernel=", sample->kernel);
	if (sample->state != STATE_RUNNING) {
		text_add_number(line, " start=", sample->start);
		text_add_number(line, " woken=", sample->woken);
		text_add_number(line, " length=", sample->length);
		add_quoted(line, " reason=\"", reason_name(sample->reason));
	}
	add_if_set(line, " waker=", sample->waker);
	add_if_set(line, " waker_user=", sample->waker_user);
	add_if_set(line, " waker_kernel=", sample->waker_kernel);
	add_if_set(line, " lock=", sample->lock);
	add_if_set(line, " lock_owner=", sample->lock_owner);
	if (leaf)
		add_quoted(line, " leaf=\"", leaf);
	if (sample->flags & SAMPLE_CONTINUED)
		text_add(line, " continued");
	if (sample->flags & SAMPLE_ONGOING)
		text_add(line, " ongoing");
	text_add(line, sample->flags & SAMPLE_WOKEN_BY_INTERRUPT ? " woken-by-interrupt\n" : "\n");
}

static void print_samples(struct sink *sink, const struct sample *samples, size_t count)
{
	struct dump *dump = container_of(sink, struct dump, inspector.sink);

	if (ferror(stdout))
		return;
	for (const struct sample *at = samples; at < samples + count; at++)
		add_sample(dump, at, leaf_of(dump, at->kernel ?: at->user));
	print_lines(dump);
}

static void add_totals(text_buffer *line, const struct state_totals *totals)
{
	text_add_number(line, " summed switches=", totals->switches);
	text_add_number(line, " longest_wait=", totals->longest_wait);
	for (unsigned state = 0; state < STATE_LOST; state++)
		text_format(line, " %s=%" PRIu64, state_name(state), totals->time[state]);
}

static void print_intervals(struct sink *sink, const struct interval *intervals, size_t count)
{
	struct dump *dump = container_of(sink, struct dump, inspector.sink);
	text_buffer *line = &dump->lines;

	if (ferror(stdout))
		return;
	for (const struct interval *at = intervals; at < intervals + count; at++) {
		text_add(line, "  interval");
		add_who(dump, at->thread, at->cpu, at->state);
		text_add_number(line, " start=", at->start);
		text_add_number(line, " end=", at->end);
		if (at->totals)
			add_totals(line, at->totals);
		text_add(line, at->flags & INTERVAL_SWITCHED_OUT ? " switched-out\n" : "\n");
	}
	print_lines(dump);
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
	array_free(&dump.lines);
	array_free(&dump.leaf_of_stack);
	return status;
}
