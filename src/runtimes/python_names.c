#include "runtimes/python_names.h"

#include <bpf/libbpf.h>
#include <sys/mman.h>

#include "base/clock.h"

#define MAX_SIZE (64 * MIB)
#define MAX_READ_AT_ONCE 256

struct known_code {
	string_id function, source; /* no function if it could not be read */
	bool hidden;
	bool was_read; /* else it has no lines */
	u32 first_line;
	python_lines lines;
	u64 failed_in; /* the image in which it was last looked for in vain */
	/* The last lease that BPF did not check again in time, and what was found instead. */
	u32 lease;
	bool is_replaced;
	u64 checked_at;
};

static void forget_codes(struct python_names *names)
{
	table_for_each(slot, &names->codes) {
		array_free(&((struct known_code *)slot->value)->lines);
		free(slot->value);
	}
	table_free(&names->codes);
	names->size = 0;
}

void python_names_init(struct python_names *names, const struct runtime_host *host)
{
	int map = bpf_object__find_map_fd_by_name(host->bpf, "python_leases");

	*names = (struct python_names){
		.leases = mmap(NULL, PYTHON_LEASES * sizeof(u64), PROT_READ, MAP_SHARED, map, 0),
	};
	if (names->leases == MAP_FAILED)
		abort();
}

void python_names_free(struct python_names *names)
{
	munmap((void *)names->leases, PYTHON_LEASES * sizeof(u64));
	forget_codes(names);
	array_free(&names->wanted);
}

static struct known_code *entry_for(struct python_names *names, const struct process *process,
				    const struct python_lesson *lesson,
				    const struct python_frame *frame)
{
	u64 key = mix(python_code_key(lesson, frame), process->user.uid);
	struct known_code *known = table_get(&names->codes, key);

	if (!known) {
		known = xcalloc(1, sizeof(*known));
		table_put(&names->codes, key, known);
		names->size += 2 * sizeof(*known);
	}
	return known;
}

static void name(struct profile *profile, struct known_code *known, const char *function,
		 const char *source)
{
	known->function = profile_add_string(profile, function);
	known->source = profile_add_string(profile, source);
	/* From 3.13, a stub of this name and source checks what a constructor returns. */
	known->hidden = known->function == known->source && !strcmp(function, "__init__");
}

static void take_texts(struct profile *profile, struct known_code *known, struct python_texts texts)
{
	texts.name[sizeof(texts.name) - 1] = texts.source[sizeof(texts.source) - 1] = '\0';
	if (!known->function)
		name(profile, known, texts.name, texts.source);
}

static void learn(struct python_names *names, struct profile *profile, struct known_code *known,
		  struct python_code *code)
{
	name(profile, known, code->name, code->source ?: "");
	known->was_read = true;
	known->first_line = code->first_line;
	known->lines = code->lines;
	names->size += code->lines.capacity * sizeof(*code->lines.items);
	code->lines = (python_lines){ 0 };
}

/* Whether the frame's code was what its identity says, at the time of its stack. */
static enum python_verdict verdict_on(const struct python_names *names,
				      const struct known_code *known,
				      const struct python_frame *frame, u64 time)
{
	if (!frame->lease)
		return PYTHON_CONFIRMED;

	const u64 *state = &names->leases[python_lease_slot(frame->lease)];
	enum python_verdict verdict =
		python_lease_verdict(__atomic_load_n(state, __ATOMIC_RELAXED), frame->lease, time);

	if (verdict != PYTHON_UNCHECKED || known->lease != frame->lease || known->checked_at < time)
		return verdict;
	return known->is_replaced ? PYTHON_REPLACED : PYTHON_CONFIRMED;
}

static void want(struct python_names *names, const struct process *process,
		 struct known_code *known, const struct python_frame *frame, u64 time)
{
	if (!known->was_read && known->failed_in != process->image) {
		known->failed_in = process->image;
		array_push(&names->wanted, { *frame });
	}
	if (verdict_on(names, known, frame, time) == PYTHON_UNCHECKED) {
		known->lease = frame->lease;
		known->is_replaced = true; /* unless the process can be read */
		known->checked_at = clock_now();
		array_push(&names->wanted, { *frame, .only_check = true });
	}
}

static void read_wanted(struct python_names *names, const struct runtime_host *host,
			struct process *process, const struct python_lesson *lesson)
{
	python_read_codes(host->errands, process, lesson, &names->wanted);
	array_for_each(code, &names->wanted) {
		struct known_code *known = entry_for(names, process, lesson, &code->frame);

		if (code->only_check)
			known->is_replaced = code->is_replaced;
		else if (code->name)
			learn(names, host->profile, known, code);
	}
	python_codes_clear(&names->wanted);
}

/* The source stands as the frame's file, which keeps like-named functions apart. */
static frame_id add_frame(struct profile *profile, string_id function, string_id source, u32 line)
{
	if (!function)
		return profile_add_frame(profile, (struct frame){ .kind = FRAME_JIT });

	frame_id unseen = profile->frames.count;
	file_id file = profile_add_file(profile, (struct profile_file){ source });
	u64 start = (u64)function << 32;
	frame_id frame =
		profile_add_frame(profile, (struct frame){ start | line, file, FRAME_JIT });

	if (frame == unseen)
		profile_name_frame(profile, frame, start,
				   &(struct source_place){ function, 0, source, line }, 1);
	return frame;
}

static frame_id frame_in(const struct python_names *names, struct profile *profile,
			 const struct known_code *code, const struct python_frame *frame, u64 time)
{
	if (verdict_on(names, code, frame, time) != PYTHON_CONFIRMED)
		return add_frame(profile, 0, 0, 0);
	return code->hidden ?
		       FRAME_NONE :
		       add_frame(profile, code->function, code->source,
				 python_line_at(&code->lines, code->first_line, frame->position));
}

void python_names_resolve(struct python_names *names, const struct runtime_host *host,
			  struct process *process, const struct python_lesson *lesson,
			  struct noted noted, u64 time, frame_list *out)
{
	const struct python_frame *frames = noted.frames;

	if (names->size > MAX_SIZE)
		forget_codes(names);
	for (size_t i = 0; i < noted.count && names->wanted.count < MAX_READ_AT_ONCE; i++)
		if (frames[i].code)
			want(names, process, entry_for(names, process, lesson, &frames[i]),
			     &frames[i], time);
	if (names->wanted.count)
		read_wanted(names, host, process, lesson);
	for (size_t i = 0; i < noted.text_count; i++)
		if (noted.texts[i].frame < noted.count)
			take_texts(host->profile,
				   entry_for(names, process, lesson, &frames[noted.texts[i].frame]),
				   noted.texts[i]);
	out->count = 0;
	for (const struct python_frame *frame = frames; frame < frames + noted.count; frame++)
		array_push(out, frame->code ? frame_in(names, host->profile,
						       entry_for(names, process, lesson, frame),
						       frame, time) :
					      FRAME_NONE);
}
