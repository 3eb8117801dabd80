/* Finds where a JVM that has started keeps its code, and how its interpreter is laid out. */
#include "runtimes/hotspot_reader.h"

#define MAX_CODELETS 1024
#define MAX_FLAGS 4096
/* Above any address, so that the searches in a lesson pass over what is not in use. */
#define UNUSED ((u64)INT64_MAX)

/* pop rax; lea r14, [rsp + rcx * 8 - 8] */
static const u8 pop_return_address[] = { 0x58, 0x4c, 0x8d, 0x74, 0xcc, 0xf8 };
/* push rax; push rbp; mov rbp, rsp; push r13 */
static const u8 enter_frame[] = { 0x50, 0x55, 0x48, 0x8b, 0xec, 0x41, 0x55 };
/* mov [rsp], rsp */
static const u8 finish_frame[] = { 0x48, 0x89, 0x24, 0x24 };

static int by_start(const void *left, const void *right)
{
	return COMPARE(((const struct jvm_heap *)left)->start,
		       ((const struct jvm_heap *)right)->start);
}

static bool read_heaps(struct jvm_reader *reader)
{
	const struct jvm_layout *layout = &reader->layout;
	struct jvm_lesson *lesson = &reader->walk.lesson;
	struct jvm_heap *heaps = lesson->heaps;
	u64 list = jvm_number(reader, layout->heaps, 8);
	u64 count = jvm_number(reader, list + layout->array_length, 4);
	u64 items = jvm_number(reader, list + layout->array_data, 8);

	for (u64 i = 0; i < MAX_CODE_HEAPS; i++) {
		heaps[i] = (struct jvm_heap){ UNUSED };
		if (i >= count)
			continue;

		u64 heap = jvm_number(reader, items + 8 * i, 8);
		u64 memory = heap + layout->heap_memory, map = heap + layout->heap_segment_map;

		heaps[i].start = jvm_number(reader, memory + layout->space_start, 8);
		heaps[i].size = jvm_number(reader, memory + layout->space_end, 8) - heaps[i].start;
		heaps[i].segment_map = jvm_number(reader, map + layout->space_start, 8);
		heaps[i].segment_bits = jvm_number(reader, heap + layout->heap_segment_bits, 4);
	}
	qsort(heaps, MAX_CODE_HEAPS, sizeof(*heaps), by_start);
	if (!count || count > MAX_CODE_HEAPS)
		return false;
	lesson->code_cache = heaps[0].start;
	lesson->code_cache_size = heaps[count - 1].start + heaps[count - 1].size - heaps[0].start;
	return true;
}

/* False if this entry builds no frame. */
static bool read_entry(struct jvm_reader *reader, u64 start, u64 size, struct jvm_method_entry *out)
{
	struct cursor code = jvm_bytes(reader, start, size);

	if (!code.left)
		return false;

	const u8 *end = code.at + code.left;
	const u8 *pops = memmem(code.at, code.left, pop_return_address, sizeof(pop_return_address));
	const u8 *enters = pops ? memmem(pops, end - pops, enter_frame, sizeof(enter_frame)) : NULL;
	const u8 *finishes =
		enters ? memmem(enters, end - enters, finish_frame, sizeof(finish_frame)) : NULL;

	if (!finishes)
		return false;
	*out = (struct jvm_method_entry){
		.start = start,
		.pops_return_address = start + (pops - code.at),
		.sets_frame_pointer = start + (enters - code.at) + 2,
		.has_frame = start + (finishes - code.at) + sizeof(finish_frame),
		.end = start + size,
	};
	return true;
}

/* The interpreter is a row of codelets, each with a size and a description. */
static bool read_interpreter(struct jvm_reader *reader)
{
	const struct jvm_layout *layout = &reader->layout;
	struct jvm_lesson *lesson = &reader->walk.lesson;
	size_t entries = 0;
	u64 at = lesson->interpreter;

	for (size_t i = 0; i < MAX_METHOD_ENTRIES; i++)
		lesson->entries[i].start = UNUSED;
	for (size_t i = 0; i < MAX_CODELETS && at < lesson->interpreter_end; i++) {
		u64 size = jvm_number(reader, at + layout->codelet_size, 4);
		char description[32];

		jvm_string(reader, jvm_number(reader, at + layout->codelet_description, 8),
			   description, sizeof(description));
		if (strstr(description, "return entry points"))
			lesson->returns_end = at + size;
		if (strstr(description, "method entry point")) {
			lesson->entries_start = lesson->entries_start ?: at;
			lesson->entries_end = at + size;
			if (entries < MAX_METHOD_ENTRIES && size < 64 * KIB)
				entries += read_entry(reader, at, size, &lesson->entries[entries]);
		}
		at += size;
	}
	return entries && lesson->returns_end && lesson->returns_end <= lesson->entries_start;
}

static bool is_on(struct jvm_reader *reader, u64 flag)
{
	return jvm_number(reader, jvm_number(reader, flag + reader->layout.flag_address, 8), 1);
}

static void read_flags(struct jvm_reader *reader)
{
	const struct jvm_layout *layout = &reader->layout;
	u64 flags = jvm_number(reader, layout->flags, 8);
	u64 count = jvm_number(reader, layout->flag_count, 8);

	reader->walk.lesson.counts_collections = true;
	for (u64 i = 0; i < MIN(count, MAX_FLAGS); i++) {
		u64 flag = flags + i * layout->flag_size;
		char name[32];

		jvm_string(reader, jvm_number(reader, flag + layout->flag_name, 8), name,
			   sizeof(name));
		if (!strcmp(name, "DebugNonSafepoints"))
			reader->describes_every_pc = is_on(reader, flag);
		else if (!strcmp(name, "UseShenandoahGC"))
			reader->walk.lesson.counts_collections = !is_on(reader, flag);
	}
}

void jvm_read_lesson(void *job)
{
	struct jvm_reader *reader = job;
	const struct jvm_layout *layout = &reader->layout;
	struct jvm_lesson *lesson = &reader->walk.lesson;
	u64 queue = jvm_number(reader, layout->interpreter, 8);
	u64 size = jvm_number(reader, queue + layout->queue_end, 4);

	/* The interpreter is generated last, and then gives back the room that it did not use. */
	if (!size || size != jvm_number(reader, queue + layout->queue_limit, 4))
		return;
	lesson->interpreter = jvm_number(reader, queue + layout->queue_buffer, 8);
	lesson->interpreter_end = lesson->interpreter + size;
	lesson->call_stub_return = jvm_number(reader, layout->call_stub_return, 8);
	lesson->archive = jvm_number(reader, layout->archive_start, 8);
	lesson->archive_size = jvm_number(reader, layout->archive_end, 8) - lesson->archive;
	lesson->collections = jvm_number(reader, layout->java_heap, 8) + layout->collections;
	read_flags(reader);
	if (read_heaps(reader) && read_interpreter(reader))
		reader->verdict = JVM_READY;
	else
		reader->verdict =
			jvm_number(reader, layout->interpreter, 8) ? JVM_UNSUPPORTED : JVM_GONE;
}
