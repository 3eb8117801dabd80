/* HotSpot as a runtime: recognises JVMs, teaches BPF their layout, and shows their frames. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <inttypes.h>

#include "process/remote.h"
#include "profile/java.h"
#include "runtimes/exports.h"
#include "runtimes/hotspot_reader.h"
#include "runtimes/runtime.h"

#define MAX_KNOWN_NOTES (1 << 20)

struct jvm {
	struct process *process;
	struct jvm_reader *reader; /* NULL once a read has hung */
	struct jvm_lesson lesson;  /* all zero until it has started */
	struct intern notes;
	frame_list frames; /* of each of the notes */
};

struct hotspot {
	const struct runtime_host *host;
	struct exports *exports;
	struct table jvms;    /* by image */
	struct table refused; /* files, by number */
	size_t starting;
	u64 stacks, early_stacks; /* that lost Java frames which BPF could not walk yet */
	frame_id interpreter;
	frame_list shown;
};

static void *create(const struct runtime_host *host)
{
	struct hotspot *hotspot = xcalloc(1, sizeof(*hotspot));

	hotspot->host = host;
	hotspot->exports = exports_create(host->nursery, jvm_export_names, EXPORT_COUNT);
	return hotspot;
}

static void free_jvm(struct jvm *jvm)
{
	jvm_reader_destroy(jvm->reader);
	intern_free(&jvm->notes);
	array_free(&jvm->frames);
	free(jvm);
}

static void destroy(void *state)
{
	struct hotspot *hotspot = state;

	table_for_each(slot, &hotspot->jvms)
		free_jvm(slot->value);
	table_free(&hotspot->jvms);
	table_free(&hotspot->refused);
	exports_destroy(hotspot->exports);
	array_free(&hotspot->shown);
	free(hotspot);
}

static int lessons_map(const struct hotspot *hotspot)
{
	return bpf_object__find_map_fd_by_name(hotspot->host->bpf, "jvms");
}

static bool run_job(struct hotspot *hotspot, struct jvm *jvm, errand_step *job)
{
	if (!jvm->reader || jvm->process->user.stuck)
		return false;
	jvm_forget_memory(jvm->reader);
	if (errand_run(hotspot->host->errands, job, jvm_reader_destroy, jvm->reader))
		return true;
	jvm->reader = NULL;
	jvm->process->user.stuck = true;
	return false;
}

static void refuse(struct hotspot *hotspot, const char *release)
{
	profile_warn(hotspot->host->profile,
		     "Java%s%s has native stacks only: bprof reads HotSpot 17 and 21 on x86-64.",
		     *release ? " " : " on an unknown JVM", release);
}

/* Returns whether to ask again later. */
static bool try_teaching(struct hotspot *hotspot, struct jvm *jvm)
{
	if (!jvm->reader || jvm->reader->verdict != JVM_STARTING ||
	    !run_job(hotspot, jvm, jvm_read_lesson))
		return false;
	if (jvm->reader->verdict == JVM_UNSUPPORTED)
		refuse(hotspot, jvm->reader->release);
	if (jvm->reader->verdict == JVM_READY) {
		jvm->lesson = jvm->reader->walk.lesson;
		bpf_map_update_elem(lessons_map(hotspot), &jvm->process->image, &jvm->lesson,
				    BPF_ANY);
	}
	return jvm->reader->verdict == JVM_STARTING;
}

static const struct mapping *find_library(const struct process *process, const char *name)
{
	array_for_each(mapping, &process->space.mappings) {
		const char *found = mapping->file ? strstr(mapping->file->path, name) : NULL;

		/* It may have been deleted by an upgrade. */
		if (found && (!found[strlen(name)] || found[strlen(name)] == ' '))
			return mapping;
	}
	return NULL;
}

static enum jvm_verdict examine(struct hotspot *hotspot, struct jvm *jvm,
				const struct mapping *code)
{
	struct exported exports[EXPORT_COUNT];

	if (!exports_find(hotspot->exports, code, exports))
		return code->file->fd < 0 ? JVM_GONE : JVM_UNSUPPORTED;
	jvm->reader->pid = jvm->process->pid;
	for (size_t i = 0; i < EXPORT_COUNT; i++)
		jvm->reader->exports[i] = exports[i].address;
	return run_job(hotspot, jvm, jvm_read_tables) ? jvm->reader->verdict : JVM_GONE;
}

static bool recognise(void *state, struct process *process)
{
	struct hotspot *hotspot = state;
	const struct mapping *code = find_library(process, "/libjvm.so");

	/* It loads libjava after it has filled in its tables, and before it runs any Java. */
	if (!code || table_get(&hotspot->refused, code->file->number) ||
	    !find_library(process, "/libjava.so"))
		return false;

	struct jvm *jvm = xcalloc(1, sizeof(*jvm));

	*jvm = (struct jvm){ process, xcalloc(1, sizeof(*jvm->reader)) };

	enum jvm_verdict verdict = examine(hotspot, jvm, code);

	if (verdict == JVM_UNSUPPORTED) {
		refuse(hotspot, jvm->reader->release);
		table_put(&hotspot->refused, code->file->number, code->file);
	}
	if (verdict != JVM_STARTING) {
		free_jvm(jvm);
		return false;
	}
	table_put(&hotspot->jvms, process->image, jvm);
	hotspot->starting += try_teaching(hotspot, jvm);
	return true;
}

static void forget(void *state, struct process *process)
{
	struct hotspot *hotspot = state;

	bpf_map_delete_elem(lessons_map(hotspot), &process->image);
	free_jvm(table_remove(&hotspot->jvms, process->image));
}

static void report_early_stacks(const struct hotspot *hotspot)
{
	auto_free char *count = xasprintf("%" PRIu64, hotspot->early_stacks);

	profile_set_metadata(hotspot->host->profile, "stacks before Java was recognised", count);
}

static void tick(void *state, bool last)
{
	struct hotspot *hotspot = state;

	if (last && hotspot->stacks)
		report_early_stacks(hotspot);
	if (!hotspot->starting)
		return;
	hotspot->starting = 0;
	table_for_each(slot, &hotspot->jvms)
		hotspot->starting += try_teaching(hotspot, slot->value);
}

static enum walk_end step_generated(void *state, struct process *process,
				    struct registers *registers, struct stack_memory *memory,
				    struct user_stack *stack)
{
	struct hotspot *hotspot = state;
	struct jvm *jvm = table_get(&hotspot->jvms, process->image);

	try_teaching(hotspot, jvm);
	if (!jvm->lesson.interpreter || !jvm->reader)
		return WALK_CUT;
	if (!in_code_cache(&jvm->lesson, stack->frames[stack->depth - 1].offset))
		return step_by_frame_pointer(registers, memory);

	struct jvm_reader *reader = jvm->reader;

	reader->registers = *registers;
	/* A frame that is being built keeps something just below the stack pointer. */
	reader->window_start = registers->values[REG_SP] - 8 * registers->interrupted;
	reader->window_size =
		stack_memory_copy(memory, reader->window_start, reader->window, STACK_WINDOW);
	if (!run_job(hotspot, jvm, jvm_walk_frames))
		return WALK_CUT;
	stack->depth--;
	array_for_each(frame, &reader->frames) {
		if (stack->depth == MAX_USER_DEPTH || stack->note_count == MAX_NOTES)
			return WALK_CUT;
		frame->note.late = !memory->user;
		stack->frames[stack->depth++] = (struct code_frame){ NULL, frame->address };
		memcpy(&stack->notes[stack->note_count++], &frame->note, sizeof(frame->note));
	}
	*registers = reader->registers;
	return reader->cut || !reader->frames.count ? WALK_CUT : WALK_UNFINISHED;
}

/* Frames that read the same are the same, whichever code or process they came from. */
static frame_id add_frame(struct profile *profile, const char *file, u32 form,
			  const struct source_place *places, size_t count)
{
	struct frame frame = {
		.file = profile_add_file(
			profile, (struct profile_file){ profile_add_string(profile, file), form }),
		.kind = FRAME_JIT,
	};
	frame_id unseen = profile->frames.count;

	for (size_t i = 0; i < count; i++)
		frame.offset = mix(mix(frame.offset, (u64)places[i].symbol << 32 | places[i].line),
				   (u64)places[i].function << 32 | places[i].source);

	frame_id id = profile_add_frame(profile, frame);

	if (id == unseen)
		profile_name_frame(profile, id, frame.offset, places, count);
	return id;
}

static frame_id add_jvm_frame(struct profile *profile, u32 form, const char *name)
{
	return add_frame(profile, JVM_FILE, form,
			 &(struct source_place){ profile_add_string(profile, name) }, 1);
}

static frame_id frame_of(struct profile *profile, const struct jvm_reader *reader,
			 const struct naming *naming)
{
	struct source_place places[MAX_SCOPES];

	if (*naming->stub)
		return add_jvm_frame(profile, JVM_STUBS, naming->stub);
	if (naming->note.kind == JVM_CALL_STUB)
		return add_jvm_frame(profile, JVM_RUNTIME, "call_stub");
	if (!naming->place_count)
		return FRAME_NONE;
	for (size_t i = 0; i < naming->place_count; i++) {
		const struct java_place *place = &reader->places.items[naming->first_place + i];

		places[i] = (struct source_place){
			profile_add_string(profile, place->method->function),
			profile_add_string(profile, place->method->symbol),
			profile_add_string(profile, place->method->source),
			place->line,
		};
	}
	return add_frame(profile, JAVA_FILE,
			 naming->note.kind == JVM_COMPILED ? JAVA_COMPILED : JAVA_INTERPRETED,
			 places, naming->place_count);
}

static struct jvm_note note_at(const struct user_stack *walked, size_t index)
{
	struct jvm_note note;

	memcpy(&note, &walked->notes[index], sizeof(note));
	return note;
}

static void name_new_notes(struct hotspot *hotspot, struct jvm *jvm,
			   const struct user_stack *walked)
{
	struct jvm_reader *reader = jvm->reader;

	if (!reader)
		return;
	if (jvm->notes.count > MAX_KNOWN_NOTES) {
		intern_free(&jvm->notes);
		jvm->frames.count = 0;
	}
	reader->namings.count = 0;
	for (size_t i = 0; i < walked->note_count; i++) {
		struct jvm_note note = note_at(walked, i);

		if (note.kind == JVM_COLLECTIONS ||
		    intern_add(&jvm->notes, &note, sizeof(note)) < jvm->frames.count)
			continue;
		array_push(&jvm->frames, FRAME_NONE);
		array_push(&reader->namings, { note });
	}
	if (!reader->namings.count || !run_job(hotspot, jvm, jvm_name_frames))
		return;

	frame_id *frame = jvm->frames.items + jvm->frames.count - reader->namings.count;

	array_for_each(naming, &reader->namings)
		*frame++ = frame_of(hotspot->host->profile, reader, naming);
}

/* Whether what was read after the stack was taken is still what the stack pointed to. */
static bool nothing_unloaded_since(struct hotspot *hotspot, struct jvm *jvm, u32 collections)
{
	u32 now;

	return jvm->lesson.counts_collections &&
	       remote_read(hotspot->host->errands, &jvm->process->user, jvm->process->pid,
			   jvm->lesson.collections, &now, sizeof(now)) == sizeof(now) &&
	       now == collections;
}

/* How many of the notes are sound. If BPF gave no count, there must have been no collection. */
static size_t count_sound_notes(struct hotspot *hotspot, struct jvm *jvm,
				const struct user_stack *walked)
{
	u32 collections = 0;

	for (size_t i = 0; i < walked->note_count; i++) {
		struct jvm_note note = note_at(walked, i);

		if (note.kind == JVM_COLLECTIONS)
			collections = note.position;
		else if (note.late)
			return nothing_unloaded_since(hotspot, jvm, collections) ?
				       walked->note_count :
				       i;
	}
	return walked->note_count;
}

static void show_note(struct hotspot *hotspot, struct jvm *jvm, struct jvm_note note,
		      frame_id unnamed)
{
	u32 id = intern_find(&jvm->notes, &note, sizeof(note));

	array_push(&hotspot->shown, id == INTERN_ABSENT	  ? unnamed :
				    jvm->frames.items[id] ?:
							    unnamed);
	if (note.kind != JVM_INTERPRETED)
		return;
	if (!hotspot->interpreter)
		hotspot->interpreter =
			add_jvm_frame(hotspot->host->profile, JVM_RUNTIME, "Interpreter");
	array_push(&hotspot->shown, hotspot->interpreter);
}

static void rewrite(void *state, struct process *process, struct runtime_stack *stack)
{
	struct hotspot *hotspot = state;
	struct jvm *jvm = table_get(&hotspot->jvms, process->image);
	const struct user_stack *walked = stack->walked;
	size_t guessed = stack->record->runtime == RUNTIME_HOTSPOT ? 0 : stack->record->user_depth;
	size_t next = 0, i;

	name_new_notes(hotspot, jvm, walked);

	size_t sound = count_sound_notes(hotspot, jvm, walked);

	hotspot->shown.count = 0;
	for (i = 0; i < walked->depth; i++) {
		const struct code_frame *frame = &walked->frames[i];

		if (!frame->file && (i < guessed || !jvm->lesson.interpreter))
			break;
		if (frame->file || !in_code_cache(&jvm->lesson, frame->offset)) {
			array_push(&hotspot->shown, stack->frames.items[i]);
			continue;
		}
		next += next < sound && note_at(walked, next).kind == JVM_COLLECTIONS;
		if (next >= sound)
			break;
		show_note(hotspot, jvm, note_at(walked, next++), stack->frames.items[i]);
	}
	stack->cut |= i < walked->depth;
	hotspot->stacks++;
	hotspot->early_stacks += i < walked->depth && !stack->record->note_count;
	stack->frames.count = 0;
	array_append(&stack->frames, hotspot->shown.items, hotspot->shown.count);
}

const struct runtime hotspot_runtime = {
	.create = create,
	.destroy = destroy,
	.recognise = recognise,
	.forget = forget,
	.rewrite = rewrite,
	.step = step_generated,
	.tick = tick,
};
