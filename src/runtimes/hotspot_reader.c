#include "runtimes/hotspot_reader.h"

#include <sys/uio.h>

#define LARGEST_READ (8 * MIB)

static ssize_t read_some(const struct jvm_reader *reader, u64 address, void *out, size_t size)
{
	struct iovec to = { out, size }, from = { (void *)address, size };

	return process_vm_readv(reader->pid, &to, 1, &from, 1, 0);
}

bool jvm_peek(const struct jvm_reader *reader, u64 address, void *out, size_t size)
{
	return read_some(reader, address, out, size) == (ssize_t)size;
}

u64 jvm_number(const struct jvm_reader *reader, u64 address, size_t size)
{
	u64 number = 0;

	return jvm_peek(reader, address, &number, size) ? number : 0;
}

void jvm_string(const struct jvm_reader *reader, u64 address, char *out, size_t size)
{
	ssize_t length = read_some(reader, address, out, size - 1);

	out[MAX(length, 0)] = '\0';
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
