#include "runtimes/python_names.h"

#define MAX_SIZE (64 * MIB)
#define MAX_READ_AT_ONCE 256

struct known_code {
	string_id function, source; /* no function if it could not be read */
	bool hidden;
	bool was_read; /* else it has no lines */
	u32 first_line;
	python_lines lines;
	u64 failed_in; /* the image in which it was last looked for in vain */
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

void python_names_free(struct python_names *names)
{
	forget_codes(names);
	array_free(&names->wanted);
}

static struct known_code *entry_for(struct python_names *names, const struct process *process,
				    const struct python_lesson *lesson,
				    const struct python_frame *frame)
{
	u64 key = python_mix(python_code_key(lesson, frame), process->user.uid);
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

static void read_unknown(struct python_names *names, const struct runtime_host *host,
			 struct process *process, const struct python_lesson *lesson,
			 const struct python_frame *frames, size_t count)
{
	for (size_t i = 0; i < count && names->wanted.count < MAX_READ_AT_ONCE; i++) {
		if (!frames[i].code)
			continue;

		struct known_code *known = entry_for(names, process, lesson, &frames[i]);

		if (known->was_read || known->failed_in == process->image)
			continue;
		known->failed_in = process->image;
		array_push(&names->wanted, { frames[i] });
	}
	if (!names->wanted.count)
		return;
	python_read_codes(host->errands, process, lesson, &names->wanted);
	array_for_each(code, &names->wanted)
		if (code->name)
			learn(names, host->profile, entry_for(names, process, lesson, &code->frame),
			      code);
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

static frame_id frame_in(struct profile *profile, const struct known_code *code, int32_t position)
{
	return code->hidden ? FRAME_NONE :
			      add_frame(profile, code->function, code->source,
					python_line_at(&code->lines, code->first_line, position));
}

void python_names_resolve(struct python_names *names, const struct runtime_host *host,
			  struct process *process, const struct python_lesson *lesson,
			  struct noted noted, frame_list *out)
{
	const struct python_frame *frames = noted.frames;

	if (names->size > MAX_SIZE)
		forget_codes(names);
	read_unknown(names, host, process, lesson, frames, noted.count);
	for (size_t i = 0; i < noted.text_count; i++)
		if (noted.texts[i].frame < noted.count)
			take_texts(host->profile,
				   entry_for(names, process, lesson, &frames[noted.texts[i].frame]),
				   noted.texts[i]);
	out->count = 0;
	for (const struct python_frame *frame = frames; frame < frames + noted.count; frame++)
		array_push(out, frame->code ? frame_in(host->profile,
						       entry_for(names, process, lesson, frame),
						       frame->position) :
					      FRAME_NONE);
}
