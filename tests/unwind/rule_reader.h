/* Looks rules up by address in any machine's file, with no worker in between. */
#pragma once

#include "binary/sample.h"
#include "unwind/file_rules.h"
#include "unwind/machine.h"

struct rule_reader {
	struct binary *binary;
	struct file_rules *rules;
	struct canvas canvas;
	row_array blocks[1024];
};

static inline struct rule_reader *reader_open(const char *path)
{
	struct rule_reader *reader = xcalloc(1, sizeof(*reader));

	reader->binary = open_path(path);
	reader->rules = file_rules_create(reader->binary);
	return reader;
}

static inline void reader_close(struct rule_reader *reader)
{
	for (size_t i = 0; i < COUNT_OF(reader->blocks); i++)
		array_free(&reader->blocks[i]);
	canvas_deinit(&reader->canvas);
	file_rules_destroy(reader->rules);
	binary_close(reader->binary);
	free(reader);
}

static inline struct rule rule_at(struct rule_reader *reader, u64 address)
{
	u64 offset;

	if (!binary_offset_of(reader->binary, address, &offset))
		return (struct rule){ RULE_NONE };

	row_array *rows = &reader->blocks[offset / RULE_BLOCK_SIZE];

	if (!rows->count) {
		file_rules_paint(reader->rules, offset / RULE_BLOCK_SIZE, &reader->canvas);
		canvas_take_rows(&reader->canvas, rows);
	}

	size_t low = 0;

	for (size_t stride = RULE_BLOCK_SIZE; stride; stride /= 2)
		if (low + stride < rows->count &&
		    rows->items[low + stride].start <= offset % RULE_BLOCK_SIZE)
			low += stride;
	return rows->items[low].rule;
}
