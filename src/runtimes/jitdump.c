#include "runtimes/jitdump.h"

#include "runtimes/perf_map_text.h"

#define MAGIC 0x4a695444
#define TIMES_ARE_CYCLES 1
/* The rest of a larger record is skipped unread. */
#define READ_OF_A_RECORD MIB
/* V8 gives its lines as addresses in the ELF file that perf would make of the code. */
#define V8_LINE_BIAS 0x40
#define SAME_SOURCE "\xff"

struct file_header {
	u32 magic, version, size, machine, padding, pid;
	u64 time, flags;
};

enum {
	CODE_LOAD,
	CODE_MOVE,
	CODE_DEBUG_INFO
};

struct record_header {
	u32 kind, size;
	u64 time;
};

struct code_load {
	u32 pid, tid;
	u64 mapped_at, start, size, serial;
};

struct code_move {
	u32 pid, tid;
	u64 mapped_at, old_start, start, size, serial;
};

struct debug_entry {
	u64 address;
	u32 line, discriminator;
};

static u32 add_text(struct jit_index *index, const char *text)
{
	return jit_index_add_text(index, text, strnlen(text, LONGEST_JIT_NAME));
}

static void take_lines(struct jitdump *dump, struct jit_index *index, struct cursor body)
{
	u32 source = 0;

	dump->lines_address = cursor_get(&body, u64);
	dump->first_line = index->lines.count;
	dump->line_count = 0;
	for (u64 left = cursor_get(&body, u64); left; left--) {
		struct debug_entry entry = cursor_get(&body, struct debug_entry);
		const char *path = cursor_string(&body);

		if (body.failed)
			break;
		if (!dump->line_count++ || strcmp(path, SAME_SOURCE) != 0)
			source = add_text(index, path);
		array_push(&index->lines, { entry.address, source, entry.line });
	}
}

static void take_load(struct jitdump *dump, struct jit_index *index, struct cursor body,
		      struct time_span made)
{
	struct code_load load = cursor_get(&body, struct code_load);
	const char *name = cursor_string(&body);
	u32 line_count = dump->lines_address == load.start ? dump->line_count : 0;

	dump->line_count = 0;
	if (body.failed || load.size > UINT32_MAX)
		return;
	for (u32 i = 0; i < line_count && is_v8_function(name); i++)
		index->lines.items[dump->first_line + i].address -= V8_LINE_BIAS;
	jit_index_add(index, (struct jit_piece){ load.start, made, load.size, add_text(index, name),
						 dump->first_line, line_count });
}

/* The lines stay behind. Code that was never named still covers what was there before. */
static void take_move(struct jit_index *index, struct cursor body, struct time_span made)
{
	struct code_move move = cursor_get(&body, struct code_move);
	const struct jit_piece *moved = jit_index_find(
		index, move.old_start, (struct time_span){ made.to, made.to }, &(bool){ false });

	if (!body.failed && move.size <= UINT32_MAX)
		jit_index_add(index,
			      (struct jit_piece){ move.start, made, move.size,
						  moved ? moved->name : add_text(index, "") });
}

static s64 take_header(struct jitdump *dump, struct cursor bytes)
{
	struct file_header header = cursor_get(&bytes, struct file_header);

	if (bytes.failed)
		return 0;
	if (header.magic != MAGIC || header.size < sizeof(header))
		return -EBADMSG;
	dump->has_begun = true;
	dump->has_times = !(header.flags & TIMES_ARE_CYCLES);
	return header.size;
}

static s64 take_record(struct jitdump *dump, struct jit_index *index, struct cursor body,
		       struct time_span made)
{
	struct record_header header = cursor_get(&body, struct record_header);

	if (body.failed)
		return 0;
	if (header.size < sizeof(header))
		return -EBADMSG;

	size_t size = MIN(header.size - sizeof(header), READ_OF_A_RECORD);

	if (body.left < size)
		return 0;
	body.left = size;
	if (dump->has_times && header.time && header.time <= made.to)
		made = (struct time_span){ header.time, header.time };
	if (header.kind == CODE_LOAD)
		take_load(dump, index, body, made);
	else if (header.kind == CODE_MOVE)
		take_move(index, body, made);
	else if (header.kind == CODE_DEBUG_INFO)
		take_lines(dump, index, body);
	return header.size;
}

s64 jitdump_parse(struct jitdump *dump, struct jit_index *index, struct cursor bytes,
		  struct time_span made)
{
	for (s64 used = 0;;) {
		struct cursor rest = cursor_at(bytes, used);
		s64 size = dump->has_begun ? take_record(dump, index, rest, made) :
					     take_header(dump, rest);

		if (size <= 0)
			return size ?: used;
		used += size;
	}
}
