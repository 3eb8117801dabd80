#include "resolve/kernel_stacks.h"

#include <bpf/bpf.h>
#include <pthread.h>

#include "base/text.h"
#include "resolve/reasons.h"
#include "symbols/kallsyms.h"

#define MAX_PROGRAM_FUNCTIONS 256
#define MAX_SEEN 6000 /* samples keep landing on new addresses */

struct kernel_stacks {
	struct profile *profile;
	const char *path;
	pthread_t loader;
	bool loading;
	struct kallsyms *symbols; /* NULL if they could not be read */
	struct error error;
	u32 programs_unloaded; /* their addresses are reused */
	struct intern seen;    /* a record's kind and addresses */
	ARRAY(struct kernel_stack) resolved;
};

/* A stack being worked on: frames `first` up to `depth`, innermost first. */
struct frames {
	size_t first, depth;
	u64 addresses[MAX_KERNEL_DEPTH];
	struct kernel_symbol symbols[MAX_KERNEL_DEPTH];
	const char *names[MAX_KERNEL_DEPTH];
};

/* kallsyms gives no sizes, so by itself it can vouch for only the start of a BPF program. */
static void measure_programs(struct kallsyms *symbols)
{
	for (u32 id = 0; !bpf_prog_get_next_id(id, &id);) {
		auto_close int fd = bpf_prog_get_fd_by_id(id);
		u64 starts[MAX_PROGRAM_FUNCTIONS] = { 0 };
		u32 sizes[MAX_PROGRAM_FUNCTIONS] = { 0 };
		struct bpf_prog_info info = {
			.nr_jited_ksyms = MAX_PROGRAM_FUNCTIONS,
			.nr_jited_func_lens = MAX_PROGRAM_FUNCTIONS,
			.jited_ksyms = (uintptr_t)starts,
			.jited_func_lens = (uintptr_t)sizes,
		};
		struct kernel_symbol symbol;

		bpf_obj_get_info_by_fd(fd, &info, &(u32){ sizeof(info) });
		for (size_t i = 0; i < MAX_PROGRAM_FUNCTIONS && starts[i]; i++)
			if (kallsyms_find(symbols, starts[i], &symbol) && symbol.start == starts[i])
				kallsyms_add_program(symbols, starts[i], sizes[i], symbol.name);
	}
}

static void *load_symbols(void *argument)
{
	struct kernel_stacks *stacks = argument;

	kallsyms_load(stacks->path ?: "/proc/kallsyms", &stacks->symbols, &stacks->error);
	if (stacks->symbols && !stacks->path)
		measure_programs(stacks->symbols);
	return NULL;
}

struct kernel_stacks *kernel_stacks_create(struct profile *profile, const char *path)
{
	struct kernel_stacks *stacks = xcalloc(1, sizeof(*stacks));

	stacks->profile = profile;
	stacks->path = path;
	stacks->loading = !pthread_create(&stacks->loader, NULL, load_symbols, stacks);
	if (!stacks->loading)
		load_symbols(stacks);
	return stacks;
}

static void wait_for_symbols(struct kernel_stacks *stacks)
{
	if (stacks->loading)
		pthread_join(stacks->loader, NULL);
	stacks->loading = false;
}

void kernel_stacks_destroy(struct kernel_stacks *stacks)
{
	if (!stacks)
		return;
	wait_for_symbols(stacks);
	kallsyms_destroy(stacks->symbols);
	intern_free(&stacks->seen);
	array_free(&stacks->resolved);
	free(stacks);
}

int kernel_stacks_ready(struct kernel_stacks *stacks, struct error *error)
{
	wait_for_symbols(stacks);

	bool named = stacks->symbols && !kallsyms_hidden(stacks->symbols);

	if (!stacks->symbols && stacks->path)
		return fail(error, EINVAL, "%s", stacks->error.message);
	if (!named)
		profile_warn(stacks->profile,
			     "Kernel frames have no names, since %s gives no addresses. That needs "
			     "root or CAP_SYSLOG, and kernel.kptr_restrict below 2.",
			     stacks->path ?: "/proc/kallsyms");
	profile_describe_file(stacks->profile, FILE_KERNEL,
			      (struct file_details){ .names = named ? FILE_NAMES_SYMBOLS :
								      FILE_NAMES_UNREADABLE });
	return 0;
}

static void forget_seen(struct kernel_stacks *stacks)
{
	intern_free(&stacks->seen);
	stacks->resolved.count = 0;
}

void kernel_stacks_note_program(struct kernel_stacks *stacks, const struct ksymbol_record *record)
{
	if (!stacks->symbols || kallsyms_hidden(stacks->symbols))
		return;
	if (!(record->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)) {
		kallsyms_add_program(stacks->symbols, record->start, record->size, record->name);
		return;
	}
	kallsyms_remove_program(stacks->symbols, record->start);
	stacks->programs_unloaded++;
	forget_seen(stacks);
}

static bool is_interrupt_entry(const char *name)
{
	return starts_with(name, "asm_sysvec_") || starts_with(name, "asm_common_interrupt") ||
	       starts_with(name, "fred_extint") || starts_with(name, "el1h_64_irq") ||
	       starts_with(name, "el0t_64_irq");
}

static bool is_tracing_glue(const char *name)
{
	return starts_with(name, "bpf_trace_run") || starts_with(name, "__bpf_trace_") ||
	       starts_with(name, "__traceiter_");
}

static void look_up(const struct kernel_stacks *stacks, const struct stack_record *record,
		    struct frames *frames)
{
	bool interrupted = record->header.kind == RECORD_SAMPLE;

	frames->first = 0;
	frames->depth = record->kernel_depth;
	for (size_t i = 0; i < frames->depth; i++) {
		struct kernel_symbol *symbol = &frames->symbols[i];
		u64 address = frames->addresses[i] = record->frames[i] - !interrupted;

		if (!stacks->symbols || !kallsyms_find(stacks->symbols, address, symbol))
			*symbol = (struct kernel_symbol){ .start = address, .name = "" };
		frames->names[i] = symbol->name;
		interrupted = starts_with(symbol->name, "asm_");
	}
}

/* Drops our programs with what they call and what calls them, but nobody else's. */
static void drop_own_frames(struct frames *frames)
{
	bool inside_another = false;

	for (size_t i = 0; i < frames->depth; i++) {
		const char *name = frames->names[i];

		if (starts_with(name, "bpf_prog_"))
			inside_another = !strstr(name, "_bprof_");
		if ((starts_with(name, "bpf_prog_") || is_tracing_glue(name)) && !inside_another)
			frames->first = i + 1;
	}
}

/* Which of these a wait's stack starts with depends on how it was taken. */
static void drop_scheduler_frames(struct frames *frames)
{
	while (frames->first + 1 < frames->depth &&
	       (starts_with(frames->names[frames->first], "finish_task_switch") ||
		starts_with(frames->names[frames->first], "__switch_to") ||
		!strcmp(frames->names[frames->first], "__schedule")))
		frames->first++;
}

static bool drop_interrupted_frames(struct frames *frames)
{
	for (size_t i = frames->first; i < frames->depth; i++) {
		if (is_interrupt_entry(frames->names[i])) {
			frames->depth = i + 1;
			return true;
		}
	}
	return false;
}

static file_id add_module(struct kernel_stacks *stacks, const char *module)
{
	auto_free char *path = xasprintf("[%s]", module);
	u32 count = stacks->profile->files.count;
	struct profile_file file = { profile_add_string(stacks->profile, path),
				     strcmp(module, "bpf") ? 0 : stacks->programs_unloaded };
	file_id id = profile_add_file(stacks->profile, file);

	if (id == count)
		profile_describe_file(stacks->profile, id,
				      (struct file_details){ .names = FILE_NAMES_SYMBOLS });
	return id;
}

static frame_id add_frame(struct kernel_stacks *stacks, u64 address,
			  const struct kernel_symbol *symbol)
{
	struct profile *profile = stacks->profile;
	file_id file = symbol->module ? add_module(stacks, symbol->module) : FILE_KERNEL;
	u64 offset = profile->merges_frames ? symbol->start : address;
	frame_id frame = profile_add_frame(profile, (struct frame){ offset, file, FRAME_KERNEL });

	if (!profile_frame_name(profile, frame)) {
		string_id name = profile_add_string(profile, symbol->name);

		profile_name_frame(profile, frame, symbol->start,
				   &(struct source_place){ name, name }, 1);
	}
	return frame;
}

static struct kernel_stack resolve(struct kernel_stacks *stacks, const struct stack_record *record)
{
	struct kernel_stack stack = { .whole = record->kernel_depth < MAX_KERNEL_DEPTH };
	enum record_kind kind = record->header.kind;
	frame_id ids[MAX_KERNEL_DEPTH + 2];
	struct frames frames;
	size_t depth = 0;

	look_up(stacks, record, &frames);
	/* The kernel's unwinder loses its way in a BPF program's first and last instructions. */
	if (frames.depth && starts_with(frames.names[frames.depth - 1], "bpf_prog_"))
		stack.whole = false;
	/* First, since what was interrupted may be another program of ours. */
	stack.in_interrupt = kind == RECORD_WAKER && drop_interrupted_frames(&frames);
	drop_own_frames(&frames);
	if (kind == RECORD_WAIT || kind == RECORD_OPEN_WAIT)
		drop_scheduler_frames(&frames);
	/* The kernel leaves the scheduler's functions out of another task's stack. */
	if (kind == RECORD_OPEN_WAIT && frames.depth && *frames.names[0])
		ids[depth++] = add_frame(stacks, 0, &(struct kernel_symbol){ .name = "schedule" });
	for (size_t i = frames.first; i < frames.depth; i++)
		ids[depth++] = add_frame(stacks, frames.addresses[i], &frames.symbols[i]);
	if (!stack.whole)
		ids[depth++] = FRAME_TRUNCATED;
	stack.id = profile_add_stack(stacks->profile, ids, depth);
	if (kind == RECORD_WAIT || kind == RECORD_OPEN_WAIT)
		stack.reason =
			reason_from_stack(frames.names + frames.first, frames.depth - frames.first);
	return stack;
}

struct kernel_stack kernel_stacks_resolve(struct kernel_stacks *stacks,
					  const struct stack_record *record)
{
	u64 key[1 + MAX_KERNEL_DEPTH];

	if (stacks->seen.count == MAX_SEEN)
		forget_seen(stacks);
	key[0] = record->header.kind;
	memcpy(key + 1, record->frames, record->kernel_depth * sizeof(u64));

	u32 index = intern_add(&stacks->seen, key, (1 + record->kernel_depth) * sizeof(u64));

	if (index == stacks->resolved.count)
		array_push(&stacks->resolved, resolve(stacks, record));
	return stacks->resolved.items[index];
}
