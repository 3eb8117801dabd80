/* Reads the line tables of CPython's code objects, which may be hostile. */
#pragma once

#include "base/array.h"
#include "base/cursor.h"

/* It holds up to the next one's start. */
struct python_line {
	u64 start; /* in bytes of code */
	u32 line;  /* 0 for code that belongs to none */
};

typedef ARRAY(struct python_line) python_lines;

/* `minor` is 9 for Python 3.9. */
python_lines python_lines_parse(u16 minor, u32 first_line, struct cursor table);

/* A frame that has not begun has a negative position, and is on the first line. */
u32 python_line_at(const python_lines *lines, u32 first_line, int32_t position);
