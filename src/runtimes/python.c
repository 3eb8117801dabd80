/*
 * CPython. Each native call of its evaluator runs one or more Python frames, which take that call's
 * place in the stack.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <inttypes.h>

#include "runtimes/python_builds.h"
#include "runtimes/python_names.h"

/* Early stacks are always counted, and worth a warning above one in this many. */
#define TOLERATED_EARLY 50

struct python {
	const struct runtime_host *host;
	struct python_builds *builds;
	struct python_names names;
	struct table by_image; /* struct python_build */
	u64 stacks, early_stacks;
	/* For open waits, within one pass. */
	u64 listed_image;
	python_threads threads;
	/* The stack in hand. */
	note_list notes;
	frame_list named, merged;
};

static void *create(const struct runtime_host *host)
{
	struct python *python = xcalloc(1, sizeof(*python));

	python->host = host;
	python_names_init(&python->names, host);
	python->builds = python_builds_create(host->nursery, host->profile);
	return python;
}

static void destroy(void *state)
{
	struct python *python = state;

	python_builds_destroy(python->builds);
	python_names_free(&python->names);
	table_for_each(slot, &python->by_image)
		free(slot->value);
	table_free(&python->by_image);
	array_free(&python->threads);
	array_free(&python->notes);
	array_free(&python->named);
	array_free(&python->merged);
	free(python);
}

static int lesson_map(const struct python *python)
{
	return bpf_object__find_map_fd_by_name(python->host->bpf, "pythons");
}

static bool recognise(void *state, struct process *process)
{
	struct python *python = state;
	struct python_build build;

	if (!python_builds_find(python->builds, &process->space, &build))
		return false;
	if (bpf_map_update_elem(lesson_map(python), &process->image, &build.lesson, BPF_ANY)) {
		profile_warn(python->host->profile,
			     "Some Python processes have only native frames: there is room for %d.",
			     MAX_PYTHON_PROCESSES);
		return false;
	}
	table_put(&python->by_image, process->image,
		  memcpy(xcalloc(1, sizeof(build)), &build, sizeof(build)));
	return true;
}

static void forget(void *state, struct process *process)
{
	struct python *python = state;

	bpf_map_delete_elem(lesson_map(python), &process->image);
	free(table_remove(&python->by_image, process->image));
}

static bool is_evaluation(const struct python_build *build, const struct code_frame *frame)
{
	return frame->file && frame->file->number == build->file &&
	       (frame->offset - build->evaluator[0].start < build->evaluator[0].size ||
		frame->offset - build->evaluator[1].start < build->evaluator[1].size);
}

static size_t count_evaluations(const struct python_build *build, const struct user_stack *walked)
{
	size_t count = 0;

	for (size_t i = 0; i < walked->depth; i++)
		count += is_evaluation(build, &walked->frames[i]);
	return count;
}

/* SIZE_MAX unless they reach the thread's first frame. */
static size_t count_entries(struct noted noted)
{
	size_t count = 0;

	if (!noted.summary->whole || (noted.count && !noted.frames[noted.count - 1].is_entry))
		return SIZE_MAX;
	for (size_t i = 0; i < noted.count; i++)
		count += noted.frames[i].is_entry;
	return count;
}

/* A greenlet's frames stop short of the evaluations below it. */
static bool has_greenlets(const struct process *process)
{
	array_for_each(mapping, &process->space.mappings)
		if (mapping->file && strstr(mapping->file->path, "/_greenlet."))
			return true;
	return false;
}

/* Whether the innermost native frame is an evaluation that has no Python frame yet, or any more. */
static bool is_between_frames(struct python *python, const struct process *process,
			      const struct python_build *build, const struct user_stack *walked,
			      struct noted noted)
{
	const struct code_frame *leaf = &walked->frames[0];

	if (!is_evaluation(build, leaf))
		return false;
	if (!noted.summary->anchor)
		return !has_greenlets(process);

	struct rule rule = lessons_rule(python->host->lessons, leaf->file, leaf->offset);
	u64 base = rule.cfa_register == REG_FP ? noted.summary->frame_pointer : 0;

	return noted.summary->anchor >= base + rule.cfa_offset;
}

static void add_named(struct python *python, size_t index)
{
	if (python->named.items[index] != FRAME_NONE)
		array_push(&python->merged, python->named.items[index]);
}

/* Pairs off evaluations and entries, from the native frame `first` on. */
static void interleave(struct python *python, const struct python_build *build,
		       const struct runtime_stack *stack, struct noted noted, size_t first)
{
	size_t next = 0;

	for (size_t i = 0; i < stack->walked->depth; i++) {
		size_t before = python->merged.count;

		if (i >= first && is_evaluation(build, &stack->walked->frames[i])) {
			do
				add_named(python, next);
			while (!noted.frames[next++].is_entry);
		}
		if (python->merged.count == before)
			array_push(&python->merged, stack->frames.items[i]);
	}
}

/* All that is sure is that the Python frames led to the native ones inside the last evaluation. */
static void join_ends(struct python *python, const struct python_build *build,
		      struct runtime_stack *stack)
{
	const struct user_stack *walked = stack->walked;

	for (size_t i = 0; i < walked->depth && !is_evaluation(build, &walked->frames[i]); i++)
		array_push(&python->merged, stack->frames.items[i]);
	for (size_t i = 0; i < python->named.count; i++)
		add_named(python, i);
	stack->cut = true;
}

static void merge(struct python *python, const struct process *process,
		  const struct python_build *build, struct runtime_stack *stack, struct noted noted,
		  size_t evaluations)
{
	size_t entries = stack->cut ? SIZE_MAX : count_entries(noted);

	python->merged.count = 0;
	if (entries == evaluations) {
		interleave(python, build, stack, noted, 0);
	} else if (evaluations && entries == evaluations - 1 &&
		   is_between_frames(python, process, build, stack->walked, noted)) {
		interleave(python, build, stack, noted, 1);
	} else if (noted.count && (evaluations || stack->cut)) {
		join_ends(python, build, stack);
	} else {
		stack->cut = true;
		return;
	}
	stack->frames.count = 0;
	array_append(&stack->frames, python->merged.items, python->merged.count);
}

static struct noted as_noted(const struct note *notes, size_t count)
{
	const struct python_summary *summary = (const void *)notes;

	if (!count || summary->frame_count >= count)
		return (struct noted){ 0 };

	size_t frames = summary->frame_count;

	return (struct noted){ summary, (const void *)(notes + 1), frames,
			       (const void *)(notes + 1 + frames),
			       (count - 1 - frames) / PYTHON_TEXTS_NOTES };
}

/* A thread is told by its stack, which is sure only if it runs the evaluator. */
static struct noted read_waiter(struct python *python, struct process *process,
				const struct python_build *build, const struct runtime_stack *stack,
				size_t evaluations)
{
	if (python->listed_image != process->image)
		python->threads.count = 0;
	python->listed_image = process->image;
	python_read_waiter(python->host->errands, process, &build->lesson, stack->record,
			   &python->threads, &python->notes);

	struct noted noted = as_noted(python->notes.items, python->notes.count);

	if (noted.summary && !evaluations && !(stack->cut && noted.summary->anchor))
		noted.count = 0;
	return noted;
}

static void rewrite(void *state, struct process *process, struct runtime_stack *stack)
{
	struct python *python = state;
	const struct python_build *build = table_get(&python->by_image, process->image);
	const struct user_stack *walked = stack->walked;
	size_t evaluations = count_evaluations(build, walked);
	struct noted noted = { 0 };

	python->stacks++;
	if (stack->record->header.kind == RECORD_OPEN_WAIT) {
		noted = read_waiter(python, process, build, stack, evaluations);
	} else if (stack->record->runtime == RUNTIME_PYTHON) {
		noted = as_noted(walked->notes, walked->note_count);
	} else {
		python->early_stacks += evaluations > 0;
		return;
	}
	if (!noted.summary) {
		stack->cut |= evaluations > 0;
		return;
	}
	if (noted.summary->waits_for_gil)
		stack->reason = REASON_GIL;
	if (!noted.count && !evaluations)
		return;
	python_names_resolve(&python->names, python->host, process, &build->lesson, noted,
			     stack->record->header.time, &python->named);
	merge(python, process, build, stack, noted, evaluations);
}

static void tick(void *state, bool last)
{
	struct python *python = state;
	struct profile *profile = python->host->profile;

	python->threads.count = 0;
	if (!last || !python->stacks)
		return;

	auto_free char *count = xasprintf("%" PRIu64, python->early_stacks);

	profile_set_metadata(profile, "stacks before Python was recognised", count);
	if (python->early_stacks > python->stacks / TOLERATED_EARLY)
		profile_warn(profile,
			     "%s of Python's %" PRIu64 " stacks have only native frames: they were "
			     "taken before their process was recognised.",
			     count, python->stacks);
}

const struct runtime python_runtime = {
	.create = create,
	.destroy = destroy,
	.recognise = recognise,
	.forget = forget,
	.rewrite = rewrite,
	.tick = tick,
};
