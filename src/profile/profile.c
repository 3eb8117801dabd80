#include "profile/profile.h"

#include <stdarg.h>
#include <stdatomic.h>

#include "base/error.h"

typedef _Atomic(const struct frame_name *) name_slot;
typedef _Atomic(u64) details_slot;

static void add_mark(struct profile *profile, frame_id frame)
{
	profile_add_frame(profile, (struct frame){ .offset = frame, .kind = FRAME_MARK });
	profile_add_stack(profile, &frame, frame != FRAME_NONE);
}

struct profile *profile_create(void)
{
	struct profile *profile = xcalloc(1, sizeof(*profile));

	profile_add_string(profile, "");
	profile_add_thread(profile, (struct profile_thread){ 0 });
	profile_add_file(profile, (struct profile_file){ 0 });
	profile_add_file(profile, (struct profile_file){ profile_add_string(profile, "[kernel]") });
	add_mark(profile, FRAME_NONE);
	add_mark(profile, FRAME_TRUNCATED);
	add_mark(profile, FRAME_LOST);
	return profile;
}

void profile_destroy(struct profile *profile)
{
	if (!profile)
		return;
	intern_free(&profile->strings);
	intern_free(&profile->files);
	intern_free(&profile->frames);
	intern_free(&profile->stacks);
	intern_free(&profile->threads);
	intern_free(&profile->names);
	intern_free(&profile->crowd_names);
	intern_free(&profile->final_names);
	column_free(&profile->first_with_name);
	column_free(&profile->stand_in_of_frame);
	column_free(&profile->name_of_frame);
	column_free(&profile->details_of_file);
	column_free(&profile->crowds);
	column_free(&profile->cut_bits);
	array_free(&profile->named_frames);
	array_free(&profile->described_files);
	array_free(&profile->run.metadata);
	array_free(&profile->run.warnings);
	free(profile);
}

string_id profile_add_string(struct profile *profile, const char *text)
{
	return intern_add(&profile->strings, text, strlen(text));
}

file_id profile_add_file(struct profile *profile, struct profile_file file)
{
	file_id id = intern_add_fixed(&profile->files, &file, sizeof(file));

	column_at(&profile->details_of_file, id, details_slot); /* extends it for readers */
	return id;
}

frame_id profile_add_frame(struct profile *profile, struct frame frame)
{
	frame_id id = intern_add_fixed(&profile->frames, &frame, sizeof(frame));

	column_at(&profile->name_of_frame, id, name_slot); /* extends it for readers */
	return id;
}

stack_id profile_add_stack(struct profile *profile, const frame_id *frames, size_t depth)
{
	/* These three keep their ids even when they are forgotten. */
	if (profile->stacks.forgotten && (!depth || (depth == 1 && frames[0] <= FRAME_LOST)))
		return depth ? frames[0] : STACK_NONE;
	return intern_add(&profile->stacks, frames, depth * sizeof(*frames));
}

thread_id profile_add_thread(struct profile *profile, struct profile_thread thread)
{
	return intern_add_fixed(&profile->threads, &thread, sizeof(thread));
}

/* A crowd's serial counts down from the top, away from those of real threads. */
thread_id profile_add_crowd(struct profile *profile, string_id process_name, string_id name)
{
	string_id names[] = { process_name, name };
	u32 index = intern_add_fixed(&profile->crowd_names, names, sizeof(names));
	u32 serial = UINT32_MAX - index;

	column_at(&profile->crowds, index, struct crowd); /* extends it for readers */
	profile->crowd_count = profile->crowd_names.count;
	return profile_add_thread(
		profile, (struct profile_thread){ serial, serial, 0, 0, process_name, name });
}

struct crowd *profile_crowd(const struct profile *profile, thread_id thread)
{
	u32 index = UINT32_MAX - profile_thread(profile, thread)->serial;

	return index < profile->crowd_count ? column_at(&profile->crowds, index, struct crowd) :
					      NULL;
}

void profile_forget(struct profile *profile)
{
	for (stack_id id = profile->stacks.forgotten; id < profile->stacks.count; id++) {
		struct stack stack = profile_stack(profile, id);
		bool cut = stack.depth && stack.frames[stack.depth - 1] == FRAME_TRUNCATED;

		*column_at(&profile->cut_bits, id / 8, u8) |= cut << id % 8;
	}
	intern_forget(&profile->stacks);
	intern_forget(&profile->threads);
}

struct stack profile_forgotten_stack(const struct profile *profile, stack_id id)
{
	static const frame_id truncated = FRAME_TRUNCATED;

	return (struct stack){ &truncated,
			       *column_at(&profile->cut_bits, id / 8, u8) >> id % 8 & 1 };
}

void profile_name_frame(struct profile *profile, frame_id frame, u64 function_start,
			const struct source_place *places, size_t count)
{
	size_t size = sizeof(struct frame_name) + count * sizeof(*places);
	auto_free struct frame_name *name = xcalloc(1, size);

	name->function_start = function_start;
	name->count = count;
	memcpy(name->places, places, count * sizeof(*places));

	u32 id = intern_add(&profile->names, name, size);

	atomic_store_explicit(column_at(&profile->name_of_frame, frame, name_slot),
			      intern_get(&profile->names, id).bytes, memory_order_release);
	array_push(&profile->named_frames, frame);
}

const struct frame_name *profile_frame_name(const struct profile *profile, frame_id frame)
{
	return atomic_load_explicit(column_at(&profile->name_of_frame, frame, name_slot),
				    memory_order_acquire);
}

void profile_settle_frame(struct profile *profile, frame_id frame)
{
	const struct frame *where = profile_frame(profile, frame);

	if (!profile->merges_frames || where->kind != FRAME_USER)
		return;

	/* Names are interned, so equal ones have one address. */
	u64 key[] = { where->file, (uintptr_t)profile_frame_name(profile, frame) };
	u32 name = intern_add_fixed(&profile->final_names, key, sizeof(key));
	frame_id *first = column_at(&profile->first_with_name, name, frame_id);

	*first = *first ?: frame;
	*column_at(&profile->stand_in_of_frame, frame, frame_id) = *first;
}

void profile_describe_file(struct profile *profile, file_id file, struct file_details details)
{
	atomic_store_explicit(column_at(&profile->details_of_file, file, details_slot),
			      (u64)details.build_id << 32 | details.names, memory_order_release);
	array_push(&profile->described_files, file);
}

struct file_details profile_file_details(const struct profile *profile, file_id file)
{
	u64 packed = atomic_load_explicit(column_at(&profile->details_of_file, file, details_slot),
					  memory_order_acquire);

	return (struct file_details){ .build_id = packed >> 32, .names = (u32)packed };
}

static struct metadata *find_metadata(const struct profile *profile, const char *key)
{
	array_for_each(entry, &profile->run.metadata)
		if (!strcmp(profile_string(profile, entry->key), key))
			return entry;
	return NULL;
}

void profile_set_metadata(struct profile *profile, const char *key, const char *value)
{
	struct metadata *entry =
		find_metadata(profile, key) ?: array_extend(&profile->run.metadata, 1);

	entry->key = profile_add_string(profile, key);
	entry->value = profile_add_string(profile, value);
}

const char *profile_metadata(const struct profile *profile, const char *key)
{
	const struct metadata *entry = find_metadata(profile, key);

	return entry ? profile_string(profile, entry->value) : NULL;
}

void profile_warn(struct profile *profile, const char *format, ...)
{
	struct error text;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text.message, sizeof(text.message), format, arguments);
	va_end(arguments);

	string_id id = profile_add_string(profile, text.message);

	array_for_each(warning, &profile->run.warnings)
		if (*warning == id)
			return;
	array_push(&profile->run.warnings, id);
}
