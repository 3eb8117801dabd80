#include "symbols/protocol.h"

/* Above any name or path, and any symbol that is demangled. */
#define MAX_STRING_LENGTH (16 * KIB)

struct answer_reader {
	struct cursor cursor;
	struct profile *profile;
	ARRAY(string_id) strings;
};

bool is_build_id(const char *text)
{
	size_t length = strspn(text, "0123456789abcdef");

	return !text[length] && length >= 4 && length <= MAX_BUILD_ID_LENGTH && length % 2 == 0;
}

static void add_number(struct answer_writer *writer, u32 number)
{
	array_append(&writer->bytes, &number, sizeof(number));
}

/* Strings are numbered in order of first use, at which the text follows the number. */
static void add_string(struct answer_writer *writer, const char *text)
{
	size_t length = text ? strnlen(text, MAX_STRING_LENGTH) : 0;
	u32 known = writer->strings.count;
	u32 number = intern_add(&writer->strings, text ?: "", length);

	add_number(writer, number);
	if (number == known)
		array_append(&writer->bytes, intern_get(&writer->strings, number).bytes,
			     length + 1);
}

void answer_begin(struct answer_writer *writer, enum file_names names, const char *build_id)
{
	array_push(&writer->bytes, MESSAGE_ANSWER);
	add_number(writer, names);
	array_append(&writer->bytes, build_id, strlen(build_id) + 1);
}

void answer_add_frame(struct answer_writer *writer, u64 function_start, const place_list *places)
{
	array_append(&writer->bytes, &function_start, sizeof(function_start));
	add_number(writer, places->count);
	array_for_each(place, places) {
		add_string(writer, place->function);
		add_string(writer, place->symbol);
		add_string(writer, place->source);
		add_number(writer, place->line);
	}
}

void answer_writer_free(struct answer_writer *writer)
{
	array_free(&writer->bytes);
	intern_free(&writer->strings);
}

static string_id read_string(struct answer_reader *reader)
{
	u32 number = cursor_get(&reader->cursor, u32);

	if (number == reader->strings.count) {
		const char *text = cursor_string(&reader->cursor);

		reader->cursor.failed |= strlen(text) > MAX_STRING_LENGTH;
		array_push(&reader->strings,
			   reader->profile ? profile_add_string(reader->profile, text) : 0);
	}
	if (number < reader->strings.count)
		return reader->strings.items[number];
	reader->cursor.failed = true;
	return 0;
}

static bool read_frame(struct answer_reader *reader, const struct asked_frame *asked)
{
	u64 function_start = cursor_get(&reader->cursor, u64);
	u32 count = cursor_get(&reader->cursor, u32);
	struct source_place places[MAX_PLACES];

	if (!count || count > MAX_PLACES || function_start > asked->frame.offset)
		return false;
	for (u32 i = 0; i < count; i++) {
		places[i].function = read_string(reader);
		places[i].symbol = read_string(reader);
		places[i].source = read_string(reader);
		places[i].line = cursor_get(&reader->cursor, u32);
	}
	if (reader->profile)
		profile_name_frame(reader->profile, asked->id, function_start, places, count);
	return !reader->cursor.failed;
}

static void describe(struct profile *profile, file_id file, u32 names, const char *build_id)
{
	struct file_details known = profile_file_details(profile, file);
	struct file_details details = { profile_add_string(profile, build_id), names };

	if (details.names != known.names || details.build_id != known.build_id)
		profile_describe_file(profile, file, details);
}

bool answer_read(struct cursor answer, const asked_list *frames, struct profile *profile)
{
	u8 kind = cursor_get(&answer, u8);
	u32 names = cursor_get(&answer, u32);
	const char *build_id = cursor_string(&answer);
	struct answer_reader reader = { answer, profile };
	bool sound = kind == MESSAGE_ANSWER && names >= FILE_NAMES_UNREADABLE &&
		     names <= FILE_NAMES_DEBUG_INFO && (!*build_id || is_build_id(build_id));

	if (sound && profile && frames->count)
		describe(profile, frames->items[0].frame.file, names, build_id);
	array_for_each(asked, frames)
		sound = sound && read_frame(&reader, asked);
	array_free(&reader.strings);
	return sound && !reader.cursor.failed && !reader.cursor.left;
}
