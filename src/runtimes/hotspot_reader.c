#include "runtimes/hotspot_reader.h"

#include <sys/uio.h>

#define LARGEST_READ (8 * MIB)

static bool fetch(const struct jvm_reader *reader, u64 address, void *out, size_t size)
{
	struct iovec to = { out, size }, from = { (void *)address, size };

	return process_vm_readv(reader->pid, &to, 1, &from, 1, 0) == (ssize_t)size;
}

void jvm_forget_memory(struct jvm_reader *reader)
{
	memset(reader->piece_ends, 0, sizeof(reader->piece_ends));
}

/* Returns how many bytes there were. */
static size_t read_pieces(struct jvm_reader *reader, u64 address, u8 *out, size_t size)
{
	size_t done = 0;

	while (done < size && address + done < INT64_MAX) {
		size_t offset = (address + done) % PIECE_SIZE;
		size_t part = MIN(size - done, PIECE_SIZE - offset);
		u64 start = address + done - offset, slot = start / PIECE_SIZE % PIECE_COUNT;

		if (reader->piece_ends[slot] != start + PIECE_SIZE) {
			reader->piece_ends[slot] = 0;
			if (!fetch(reader, start, reader->pieces[slot], PIECE_SIZE))
				break;
			reader->piece_ends[slot] = start + PIECE_SIZE;
		}
		memcpy(out + done, reader->pieces[slot] + offset, part);
		done += part;
	}
	return done;
}

bool jvm_peek(struct jvm_reader *reader, u64 address, void *out, size_t size)
{
	return size > PIECE_SIZE ? fetch(reader, address, out, size) :
				   read_pieces(reader, address, out, size) == size;
}

u64 jvm_number(struct jvm_reader *reader, u64 address, size_t size)
{
	u64 number = 0;

	return jvm_peek(reader, address, &number, size) ? number : 0;
}

void jvm_string(struct jvm_reader *reader, u64 address, char *out, size_t size)
{
	out[read_pieces(reader, address, (u8 *)out, size - 1)] = '\0';
}

struct cursor jvm_bytes(struct jvm_reader *reader, u64 address, u64 size)
{
	if (size > LARGEST_READ)
		return (struct cursor){ 0 };
	array_reserve(&reader->bytes, size);
	return cursor_over(reader->bytes.items,
			   jvm_peek(reader, address, reader->bytes.items, size) ? size : 0);
}

void jvm_forget_methods(struct jvm_reader *reader)
{
	table_for_each(slot, &reader->methods) {
		struct java_method *method = slot->value;

		free(method->function);
		free(method->symbol);
		free(method->source);
		array_free(&method->lines);
		free(method);
	}
	table_free(&reader->methods);
	table_free(&reader->inlined_methods);
	reader->method_bytes = 0;
}

void jvm_reader_destroy(void *job)
{
	struct jvm_reader *reader = job;

	if (!reader)
		return;
	jvm_forget_methods(reader);
	array_free(&reader->routines);
	array_free(&reader->frames);
	array_free(&reader->namings);
	array_free(&reader->places);
	array_free(&reader->bytes);
	free(reader);
}
