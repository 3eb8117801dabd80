#include "runtimes/python_remote.h"

#include <sys/uio.h>

#include "bpf/python_walk.h"

#define LONGEST_TEXT 4096
#define LARGEST_LINE_TABLE MIB
#define LINE_TABLES_AT_ONCE (16 * MIB)
#define TYPE_NAME 24
#define MAX_CANDIDATES 16

/* An errand. It owns all that it touches. */
struct job {
	struct python_walk walk;
	u32 pid;
	python_code_list codes;
	size_t table_bytes;
	python_threads threads;
	note_list notes;
	u64 sp, fp, futex;
};

static bool read_process(struct python_walk *walk, __u64 address, void *out, __u32 size)
{
	struct iovec to = { out, size }, from = { (void *)address, size };

	return process_vm_readv(container_of(walk, struct job, walk)->pid, &to, 1, &from, 1, 0) ==
	       size;
}

void python_codes_clear(python_code_list *codes)
{
	array_for_each(code, codes) {
		free(code->name);
		free(code->source);
		array_free(&code->lines);
	}
	codes->count = 0;
}

static void discard(void *argument)
{
	struct job *job = argument;

	python_codes_clear(&job->codes);
	array_free(&job->codes);
	array_free(&job->threads);
	array_free(&job->notes);
	free(job);
}

static struct job *new_job(const struct process *process, const struct python_lesson *lesson)
{
	struct job *job = xcalloc(1, sizeof(*job));

	job->walk.lesson = *lesson;
	job->pid = process->pid;
	return job;
}

/* If it fails, the job is gone. */
static bool run(struct errands *errands, struct process *process, errand_step *work,
		struct job *job)
{
	if (process->user.stuck)
		discard(job);
	else if (!errand_run(errands, work, discard, job))
		process->user.stuck = true;
	return !process->user.stuck;
}

/* Python keeps a path's undecodable bytes as lone surrogates. */
static char *put_utf8(char *at, u32 character)
{
	if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
		*at = (char)(character ?: '?');
		return at + 1;
	}

	int more = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;

	*at++ = (char)(0xff80 >> more | character >> 6 * more);
	while (more--)
		*at++ = (char)(0x80 | (character >> 6 * more & 0x3f));
	return at;
}

/* As UTF-8, or NULL. */
static char *read_text(struct python_walk *walk, u64 object)
{
	struct python_text text;
	u8 data[4 * LONGEST_TEXT];

	if (!python_find_text(walk, object, &text) || !text.width || text.width > 4)
		return NULL;

	size_t length = MIN(text.length, LONGEST_TEXT);

	if (!read_process(walk, object + text.offset, data, length * text.width))
		return NULL;

	char *out = xcalloc(length + 1, 4), *at = out;

	for (size_t i = 0; i < length; i++) {
		u32 character = 0;

		memcpy(&character, data + i * text.width, text.width);
		at = put_utf8(at, character);
	}
	return out;
}

/* A table that cannot be read puts all of the code on no line. */
static void read_lines(struct job *job, const struct python_code_members *members,
		       struct python_code *code)
{
	u64 size = python_pointer_at(&job->walk, members->lines + PYTHON_OBJECT_LENGTH);

	if (size > LARGEST_LINE_TABLE || job->table_bytes > LINE_TABLES_AT_ONCE)
		return;
	job->table_bytes += size;

	auto_free u8 *table = xcalloc(size + 1, 1);

	if (!read_process(&job->walk, members->lines + PYTHON_BYTES_DATA, table, size))
		return;
	code->first_line = members->first_line;
	code->lines = python_lines_parse(job->walk.lesson.layout.minor, code->first_line,
					 cursor_over(table, size));
}

/* Code that is not in memory has none, which costs only its own frames their name. */
static struct python_identity identify(struct python_walk *walk, u64 code,
				       struct python_code_members *members)
{
	struct python_identity identity = { python_read_code(walk, code, members) };

	if (identity.members)
		identity.texts =
			python_hash_texts(walk, members, python_hash(walk, members->source, false));
	return identity;
}

static bool is_unchanged(struct python_walk *walk, const struct python_frame *frame,
			 struct python_code_members *members)
{
	struct python_identity now = identify(walk, frame->code, members);

	return now.members && now.members == frame->identity.members &&
	       (!frame->identity.texts || now.texts == frame->identity.texts);
}

static bool is_code_type(struct python_walk *walk, u64 type)
{
	char name[sizeof("code")];

	return read_process(walk, python_pointer_at(walk, type + TYPE_NAME), name, sizeof(name)) &&
	       !memcmp(name, "code", sizeof(name));
}

static void read_code(struct job *job, struct python_code *code)
{
	struct python_walk *walk = &job->walk;
	struct python_code_members members;

	if (!is_unchanged(walk, &code->frame, &members) || !is_code_type(walk, members.type))
		return;
	code->name = read_text(walk, members.name);
	code->source = read_text(walk, members.source);
	read_lines(job, &members, code);
	if (!is_unchanged(walk, &code->frame, &members)) {
		free(code->name);
		code->name = NULL;
	}
}

/* Memory that has gone, as at an exit, holds no other code either. */
static void check_code(struct job *job, struct python_code *code)
{
	struct python_code_members members;
	struct python_identity now = identify(&job->walk, code->frame.code, &members);

	code->is_replaced = now.members && !python_is_same(now, code->frame.identity) &&
			    (now.texts || now.members != code->frame.identity.members);
}

static void read_codes(void *argument)
{
	struct job *job = argument;

	array_for_each(code, &job->codes)
		(code->only_check ? check_code : read_code)(job, code);
}

void python_read_codes(struct errands *errands, struct process *process,
		       const struct python_lesson *lesson, python_code_list *codes)
{
	struct job *job = new_job(process, lesson);

	job->codes = *codes;
	*codes = (python_code_list){ 0 };
	if (!run(errands, process, read_codes, job))
		return;
	*codes = job->codes;
	free(job);
}

static void list_threads(struct job *job)
{
	for (int i = 0; i < MAX_PYTHON_STATES && python_has_more_states(&job->walk); i++) {
		u64 id = python_next_state(&job->walk);

		if (id)
			array_push(&job->threads, { id, job->walk.state });
	}
}

/* Returns whether the state has frames, and they may run on this stack. */
static bool note_frames(struct job *job, const struct python_thread *thread)
{
	struct python_walk *walk = &job->walk;

	job->notes.count = 1;
	if (python_read_state(walk, thread->state) != thread->id || !python_enter_state(walk))
		return false;
	while (walk->frame && job->notes.count < MAX_NOTES) {
		struct python_frame *frame = (void *)array_extend(&job->notes, 1);

		if (!python_next_frame(walk, frame))
			break;
		if (frame->code)
			frame->identity =
				identify(walk, frame->code, &(struct python_code_members){ 0 });
	}
	return !walk->anchor || walk->anchor >= job->sp;
}

/*
 * A pthread_t lies at the top of the stack that was made for the thread, so it is the first above
 * the stack pointer. There is none above the process's first stack, whose state is among the
 * oldest.
 */
static bool find_and_note(struct job *job)
{
	u64 nearest = UINT64_MAX;
	int tried = 0;

	array_for_each(thread, &job->threads)
		if (thread->id > job->sp)
			nearest = MIN(nearest, thread->id);
	for (size_t i = 0; i < job->threads.count && tried < MAX_CANDIDATES; i++) {
		bool is_first_stack = nearest == UINT64_MAX;
		const struct python_thread *thread =
			&job->threads.items[is_first_stack ? job->threads.count - 1 - i : i];

		if (!is_first_stack && thread->id != nearest)
			continue;
		if (note_frames(job, thread))
			return is_first_stack ? job->walk.anchor || !tried :
						job->walk.anchor < nearest;
		tried++;
	}
	return false;
}

static void read_waiter(void *argument)
{
	struct job *job = argument;

	python_begin(&job->walk);
	if (!job->threads.count)
		list_threads(job);
	array_extend(&job->notes, 1);
	if (!find_and_note(job)) {
		job->notes.count = 1;
		python_begin(&job->walk);
	}
	python_summarise(&job->walk, job->sp, job->fp, job->futex, job->notes.count,
			 (struct python_summary *)job->notes.items);
}

void python_read_waiter(struct errands *errands, struct process *process,
			const struct python_lesson *lesson, const struct stack_record *record,
			python_threads *threads, note_list *out)
{
	const struct registers *registers = (const void *)(record->frames + record->kernel_depth);
	struct job *job = new_job(process, lesson);

	job->sp = registers->values[REG_SP];
	job->fp = registers->values[REG_FP];
	job->futex = record->futex;
	job->threads = *threads;
	*threads = (python_threads){ 0 };
	array_free(out);
	if (!run(errands, process, read_waiter, job))
		return;
	*threads = job->threads;
	*out = job->notes;
	free(job);
}
