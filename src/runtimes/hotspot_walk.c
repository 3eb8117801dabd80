/* User space's side of walking through a HotSpot JVM's frames. */
#include "runtimes/hotspot_reader.h"

#include "bpf/hotspot_step.h"

static struct jvm_reader *reader_of(const struct jvm_walk *walk)
{
	return container_of(walk, struct jvm_reader, walk);
}

static bool read_jvm(const struct jvm_walk *walk, __u64 address, void *out, __u32 size)
{
	return jvm_peek(reader_of(walk), address, out, size);
}

static bool read_frames(const struct jvm_walk *walk, __u64 address, void *out, __u32 size)
{
	struct jvm_reader *reader = reader_of(walk);
	struct cursor stack = cursor_at(cursor_over(reader->window, reader->window_size),
					address - reader->window_start);

	reader->left_window |= !cursor_read(&stack, out, size);
	return !stack.failed;
}

void jvm_walk_frames(void *job)
{
	struct jvm_reader *reader = job;

	reader->frames.count = 0;
	reader->cut = false;
	while (!reader->cut && reader->frames.count < MAX_NOTES &&
	       in_code_cache(&reader->walk.lesson, lookup_address(&reader->registers))) {
		struct registers caller = reader->registers;

		reader->left_window = false;

		bool stepped = step_jvm(&reader->walk, &caller) == JVM_STEPPED;

		if (reader->left_window && reader->frames.count)
			return;
		array_push(&reader->frames,
			   { lookup_address(&reader->registers), reader->walk.note });
		reader->registers = caller;
		reader->cut = !stepped;
	}
}
