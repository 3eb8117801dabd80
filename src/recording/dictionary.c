#include "recording/dictionary.h"

#define FULL_DRAFT_SIZE MIB

/* Each kind has its writing and its reading side by side. */
struct writing {
	const struct profile *profile;
	struct draft *draft;
	u64 previous;
};

struct reading {
	struct dictionary *dictionary;
	struct profile *profile;
	struct block *block;
	u64 *previous;
};

static void put_change(struct writing *out, unsigned column, u64 value)
{
	draft_put(out->draft, column, zigzag(value - out->previous));
	out->previous = value;
}

static u64 get_change(const struct reading *in, unsigned column)
{
	return *in->previous += unzigzag(block_get(in->block, column));
}

static u32 get_id(const struct reading *in, unsigned column, enum block_kind kind)
{
	return dictionary_id(in->dictionary, kind, block_get(in->block, column));
}

static u64 get_at_most(const struct reading *in, unsigned column, u64 most)
{
	u64 value = block_get(in->block, column);

	in->dictionary->failed |= value > most;
	return value > most ? 0 : value;
}

static void put_string(struct writing *out, size_t row)
{
	const char *text = profile_string(out->profile, row);
	size_t size = strnlen(text, MAX_STRING_SIZE);

	draft_put(out->draft, STRING_SIZE, size);
	array_append(&out->draft->columns[STRING_TEXT], text, size);
}

static u32 get_string(const struct reading *in)
{
	size_t size = get_at_most(in, STRING_SIZE, MAX_STRING_SIZE);
	const char *text = size ? cursor_take(&in->block->columns[STRING_TEXT], size) : "";

	if (!text || memchr(text, '\0', size)) {
		in->dictionary->failed = true;
		return 0;
	}
	return intern_add(&in->profile->strings, text, size);
}

static void put_file(struct writing *out, size_t row)
{
	const struct profile_file *file = profile_file(out->profile, row);

	draft_put(out->draft, FILE_PATH, file->path);
	draft_put(out->draft, FILE_SERIAL, file->serial);
}

static u32 get_file(const struct reading *in)
{
	string_id path = get_id(in, FILE_PATH, BLOCK_STRINGS);
	struct intern_value text = intern_get(&in->profile->strings, path);

	if (text.size > MAX_PATH_SIZE) /* each unnamed frame's label is a copy of it */
		path = intern_add(&in->profile->strings, text.bytes, MAX_PATH_SIZE);
	return profile_add_file(in->profile,
				(struct profile_file){ path, block_get(in->block, FILE_SERIAL) });
}

static void put_frame(struct writing *out, size_t row)
{
	const struct frame *frame = profile_frame(out->profile, row);

	draft_put(out->draft, FRAME_KIND, frame->kind);
	draft_put(out->draft, FRAME_FILE, frame->file);
	put_change(out, FRAME_OFFSET, frame->offset);
}

static u32 get_frame(const struct reading *in)
{
	u64 kind = block_get(in->block, FRAME_KIND);
	struct frame frame = {
		.offset = get_change(in, FRAME_OFFSET),
		.file = get_id(in, FRAME_FILE, BLOCK_FILES),
		.kind = kind,
	};

	/* A later version's frame still has its name. */
	if (kind > FRAME_DATA || (kind == FRAME_MARK && (frame.offset > FRAME_LOST || frame.file)))
		frame.kind = FRAME_JIT;
	return profile_add_frame(in->profile, frame);
}

static void put_stack(struct writing *out, size_t row)
{
	struct stack stack = profile_stack(out->profile, row);
	size_t depth = MIN(stack.depth, MAX_STACK_DEPTH);

	draft_put(out->draft, STACK_DEPTH, depth);
	for (size_t i = 0; i < depth; i++) {
		bool cut = i + 1 == depth && depth < stack.depth;

		/* Never zero, so that each frame is paid for by a byte. Lines are the same. */
		draft_put(out->draft, STACK_FRAMES,
			  (cut ? FRAME_TRUNCATED : stack.frames[i]) + 1ULL);
	}
}

static u32 get_stack(const struct reading *in)
{
	size_t most = MIN(in->block->columns[STACK_FRAMES].left, MAX_STACK_DEPTH);
	size_t depth = get_at_most(in, STACK_DEPTH, most);
	auto_free frame_id *frames = xreallocarray(NULL, depth, sizeof(*frames));

	for (size_t i = 0; i < depth; i++)
		frames[i] = dictionary_id(in->dictionary, BLOCK_FRAMES,
					  block_get(in->block, STACK_FRAMES) - 1);
	return profile_add_stack(in->profile, frames, depth);
}

static void put_thread(struct writing *out, size_t row)
{
	const struct profile_thread *thread = profile_thread(out->profile, row);

	draft_put(out->draft, THREAD_SERIAL, thread->serial);
	draft_put(out->draft, THREAD_PROCESS_SERIAL, thread->process_serial);
	draft_put(out->draft, THREAD_PID, thread->pid);
	put_change(out, THREAD_TID, thread->tid);
	draft_put(out->draft, THREAD_PROCESS_NAME, thread->process_name);
	draft_put(out->draft, THREAD_NAME, thread->name);
}

static u32 get_thread(const struct reading *in)
{
	struct profile_thread thread = {
		.serial = block_get(in->block, THREAD_SERIAL),
		.process_serial = block_get(in->block, THREAD_PROCESS_SERIAL),
		.pid = block_get(in->block, THREAD_PID),
		.tid = get_change(in, THREAD_TID),
		.process_name = get_id(in, THREAD_PROCESS_NAME, BLOCK_STRINGS),
		.name = get_id(in, THREAD_NAME, BLOCK_STRINGS),
	};

	return profile_add_thread(in->profile, thread);
}

static void put_name(struct writing *out, size_t row)
{
	frame_id frame = out->profile->named_frames.items[row];
	const struct frame_name *name = profile_frame_name(out->profile, frame);
	size_t count = MIN(name->count, MAX_PLACES);

	put_change(out, NAME_FRAME, frame);
	draft_put(out->draft, NAME_START,
		  profile_frame(out->profile, frame)->offset - name->function_start);
	draft_put(out->draft, NAME_PLACES, count);
	for (size_t i = 0; i < count; i++) {
		/* Whatever is left out, the last is the function that was not inlined. */
		const struct source_place *place =
			&name->places[i + 1 < count ? i : name->count - 1];

		draft_put(out->draft, NAME_FUNCTION, place->function);
		draft_put(out->draft, NAME_SYMBOL, zigzag((u64)place->symbol - place->function));
		draft_put(out->draft, NAME_SOURCE, place->source);
		draft_put(out->draft, NAME_LINE, place->line + 1ULL);
	}
}

static u32 get_name(const struct reading *in)
{
	frame_id frame = dictionary_id(in->dictionary, BLOCK_FRAMES, get_change(in, NAME_FRAME));
	u64 start = profile_frame(in->profile, frame)->offset - block_get(in->block, NAME_START);
	size_t most = MIN(in->block->columns[NAME_LINE].left, MAX_PLACES);
	size_t count = get_at_most(in, NAME_PLACES, most);
	struct source_place places[MAX_PLACES];

	for (size_t i = 0; i < count; i++) {
		u64 function = block_get(in->block, NAME_FUNCTION);
		u64 symbol = function + unzigzag(block_get(in->block, NAME_SYMBOL));

		places[i] = (struct source_place){
			.function = dictionary_id(in->dictionary, BLOCK_STRINGS, function),
			.symbol = dictionary_id(in->dictionary, BLOCK_STRINGS, symbol),
			.source = get_id(in, NAME_SOURCE, BLOCK_STRINGS),
			.line = block_get(in->block, NAME_LINE) - 1,
		};
	}
	in->dictionary->failed |= !count;
	if (!in->dictionary->failed)
		profile_name_frame(in->profile, frame, start, places, count);
	return frame;
}

static void put_details(struct writing *out, size_t row)
{
	file_id file = out->profile->described_files.items[row];
	struct file_details details = profile_file_details(out->profile, file);

	draft_put(out->draft, DETAILS_FILE, file);
	draft_put(out->draft, DETAILS_BUILD_ID, details.build_id);
	draft_put(out->draft, DETAILS_NAMES, details.names);
}

static u32 get_details(const struct reading *in)
{
	file_id file = get_id(in, DETAILS_FILE, BLOCK_FILES);
	string_id build_id = get_id(in, DETAILS_BUILD_ID, BLOCK_STRINGS);
	u64 names = block_get(in->block, DETAILS_NAMES);

	if (!in->dictionary->failed)
		profile_describe_file(
			in->profile, file,
			(struct file_details){ build_id, MIN(names, FILE_NAMES_DEBUG_INFO) });
	return file;
}

static void put_metadata(struct writing *out, size_t row)
{
	const struct metadata *entry = &out->profile->run.metadata.items[row];

	draft_put(out->draft, METADATA_KEY, entry->key);
	draft_put(out->draft, METADATA_VALUE, entry->value);
}

/* By id, since comparing long keys row after row would take too long. */
static u32 get_metadata(const struct reading *in)
{
	struct profile_run *run = &in->profile->run;
	struct metadata entry = { get_id(in, METADATA_KEY, BLOCK_STRINGS),
				  get_id(in, METADATA_VALUE, BLOCK_STRINGS) };
	size_t at = 0;

	while (at < run->metadata.count && run->metadata.items[at].key != entry.key)
		at++;
	in->dictionary->failed |= at == MAX_REMARKS;
	if (in->dictionary->failed)
		return 0;
	if (at == run->metadata.count)
		array_extend(&run->metadata, 1);
	run->metadata.items[at] = entry;
	return entry.key;
}

static void put_warning(struct writing *out, size_t row)
{
	draft_put(out->draft, WARNING_TEXT, out->profile->run.warnings.items[row]);
}

static u32 get_warning(const struct reading *in)
{
	string_id text = get_id(in, WARNING_TEXT, BLOCK_STRINGS);

	if (text && in->profile->run.warnings.count < MAX_REMARKS)
		profile_warn(in->profile, "%.1000s", profile_string(in->profile, text));
	return text;
}

static const struct {
	void (*put)(struct writing *out, size_t row);
	u32 (*get)(const struct reading *in);
} codecs[] = {
	[BLOCK_STRINGS] = { put_string, get_string },
	[BLOCK_FILES] = { put_file, get_file },
	[BLOCK_FRAMES] = { put_frame, get_frame },
	[BLOCK_STACKS] = { put_stack, get_stack },
	[BLOCK_THREADS] = { put_thread, get_thread },
	[BLOCK_NAMES] = { put_name, get_name },
	[BLOCK_FILE_DETAILS] = { put_details, get_details },
	[BLOCK_METADATA] = { put_metadata, get_metadata },
	[BLOCK_WARNINGS] = { put_warning, get_warning },
};

/* Metadata changes in place, so it is written again from the first entry that did. */
static void rewind_metadata(struct dictionary_progress *progress, const struct profile_run *run)
{
	for (size_t i = 0; i < MIN(run->metadata.count, MAX_REMARKS); i++) {
		if (progress->metadata_values[i] != run->metadata.items[i].value)
			progress->rows[BLOCK_METADATA] = MIN(progress->rows[BLOCK_METADATA], i);
		progress->metadata_values[i] = run->metadata.items[i].value;
	}
}

bool dictionary_draft(struct dictionary_progress *progress, const struct profile *profile,
		      struct draft *draft)
{
	const size_t totals[] = {
		[BLOCK_STRINGS] = profile->strings.count,
		[BLOCK_FILES] = profile->files.count,
		[BLOCK_FRAMES] = profile->frames.count,
		[BLOCK_STACKS] = profile->stacks.count,
		[BLOCK_THREADS] = profile->threads.count,
		[BLOCK_NAMES] = profile->named_frames.count,
		[BLOCK_FILE_DETAILS] = profile->described_files.count,
		[BLOCK_METADATA] = MIN(profile->run.metadata.count, MAX_REMARKS),
		[BLOCK_WARNINGS] = MIN(profile->run.warnings.count, MAX_REMARKS),
	};
	struct writing out = { profile, draft };

	rewind_metadata(progress, &profile->run);
	for (u32 kind = BLOCK_STRINGS; is_dictionary_block(kind) && !draft->rows; kind++) {
		size_t *row = &progress->rows[kind];

		draft->kind = kind;
		for (; *row < totals[kind] && draft->rows < BLOCK_MAX_ROWS &&
		       draft_size(draft) < FULL_DRAFT_SIZE;
		     draft->rows++)
			codecs[kind].put(&out, (*row)++);
	}
	return draft->rows;
}

u32 dictionary_read_row(struct dictionary *dictionary, struct block *block, u64 *previous)
{
	u32 id = codecs[block->kind].get(
		&(struct reading){ dictionary, dictionary->profile, block, previous });

	if (block->kind < COUNT_OF(dictionary->ids))
		array_push(&dictionary->ids[block->kind], id);
	return id;
}

void dictionary_deinit(struct dictionary *dictionary)
{
	for (size_t i = 0; i < COUNT_OF(dictionary->ids); i++)
		array_free(&dictionary->ids[i]);
}

void run_draft(const struct profile_run *run, bool finished, struct draft *draft)
{
	draft->kind = BLOCK_RUN;
	draft->rows = 1;
	draft_put(draft, RUN_FLAGS,
		  RUN_ON_CPU * run->on_cpu | RUN_OFF_CPU * run->off_cpu |
			  RUN_EVERY_WAIT * run->every_wait | RUN_WAKERS * run->wakers |
			  RUN_FINISHED * finished);
	draft_put(draft, RUN_PERIOD, run->period);
	draft_put(draft, RUN_START, run->start);
	draft_put(draft, RUN_END, MAX(run->end, run->start));
	draft_put(draft, RUN_REALTIME_OFFSET, zigzag(run->realtime_offset));
	draft_put(draft, RUN_SAMPLES, run->quality.samples);
	draft_put(draft, RUN_WHOLE_STACKS, run->quality.whole_stacks);
	draft_put(draft, RUN_UNWOUND_IN_KERNEL, run->quality.unwound_in_kernel);
	draft_put(draft, RUN_LOST_RECORDS, run->quality.lost_records);
	draft_put(draft, RUN_LATE_RECORDS, run->quality.late_records);
	draft_put(draft, RUN_SUMMED_SWITCHES, run->quality.summed_switches);
}

int run_read(struct block *block, struct profile_run *run, bool *finished)
{
	struct profile_run read = *run;
	u64 flags = block_get(block, RUN_FLAGS);

	read.on_cpu = flags & RUN_ON_CPU;
	read.off_cpu = flags & RUN_OFF_CPU;
	read.every_wait = flags & RUN_EVERY_WAIT;
	read.wakers = flags & RUN_WAKERS;
	read.period = block_get(block, RUN_PERIOD);
	read.start = block_get(block, RUN_START);
	read.end = block_get(block, RUN_END);
	read.realtime_offset = unzigzag(block_get(block, RUN_REALTIME_OFFSET));
	read.quality.samples = block_get(block, RUN_SAMPLES);
	read.quality.whole_stacks = block_get(block, RUN_WHOLE_STACKS);
	read.quality.unwound_in_kernel = block_get(block, RUN_UNWOUND_IN_KERNEL);
	read.quality.lost_records = block_get(block, RUN_LOST_RECORDS);
	read.quality.late_records = block_get(block, RUN_LATE_RECORDS);
	read.quality.summed_switches = block_get(block, RUN_SUMMED_SWITCHES);
	if (!block_is_sound(block) || !(read.on_cpu || read.off_cpu) || read.start > read.end ||
	    read.end > MAX_TIME || read.period > MAX_TIME)
		return -EBADMSG;
	*run = read;
	*finished = flags & RUN_FINISHED;
	return 0;
}
