/* Takes the input as a JVM's memory, at a fixed address in this process, and as what BPF noted. */
#include <sys/mman.h>

#include "runtimes/hotspot_reader.h"

#define MEMORY 0x10000
#define MEMORY_SIZE (64 * KIB)

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static void decode(struct cursor input)
{
	auto_array line_table lines = unpack_lines(input, input.left & 1);
	struct compiled_info info = { input, input, input, 8, 0, 4, input.left & 1 };
	struct scopes scopes;

	line_at(&lines, input.left);
	find_scopes(&info, input.left, input.left & 2, &scopes);
}

/* Small numbers, so that they point into the input or are offsets within it. */
static void take_words(struct cursor *input, void *out, size_t size, u64 base)
{
	for (u64 *word = out; size; size -= sizeof(*word))
		*word++ = base + 8 * (u64)cursor_get(input, u8);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct cursor input = cursor_over(data, MIN(size, STACK_WINDOW));
	struct jvm_reader *reader = xcalloc(1, sizeof(*reader));
	u8 *memory = mmap((void *)MEMORY, MEMORY_SIZE, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);

	if (memory == MAP_FAILED)
		abort();
	decode(input);
	memcpy(memory, data, input.left);
	memcpy(reader->window, data, input.left);
	reader->window_size = input.left;
	reader->pid = getpid();
	take_words(&input, reader->exports, sizeof(reader->exports), MEMORY);
	jvm_read_tables(reader);

	take_words(&input, &reader->layout, sizeof(reader->layout), 0);
	reader->layout.interpreter += MEMORY;
	reader->layout.heaps += MEMORY;
	jvm_read_lesson(reader);

	cursor_read(&input, &reader->walk.lesson, sizeof(reader->walk.lesson));
	cursor_read(&input, &reader->registers, sizeof(reader->registers));
	jvm_walk_frames(reader);
	for (int kind = 0; kind <= JVM_UNKNOWN; kind++)
		array_push(&reader->namings,
			   { { MEMORY + cursor_get(&input, u16), .kind = kind } });
	array_for_each(frame, &reader->frames)
		array_push(&reader->namings, { frame->note });
	jvm_name_frames(reader);
	jvm_reader_destroy(reader);
	return 0;
}
