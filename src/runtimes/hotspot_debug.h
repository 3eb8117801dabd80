/* Decodes HotSpot's packed debug information: a method's lines, and compiled code's scopes. */
#pragma once

#include "base/array.h"
#include "base/cursor.h"

#define MAX_SCOPES 128

struct line_row {
	u32 bytecode_index, line;
};

typedef ARRAY(struct line_row) line_table;

/* `without_zeros` is the packing of JDK 20 and later. A table with no end gives no rows. */
line_table unpack_lines(struct cursor packed, bool without_zeros);
/* 0 if it is not known. */
u32 line_at(const line_table *table, u32 bytecode_index);

struct compiled_info {
	struct cursor metadata, scopes;
	struct cursor points; /* PcDescs */
	u32 point_size, point_pc, point_scope;
	bool without_zeros;
	bool describes_every_pc; /* each point then stands for the code that leads up to it */
};

struct java_scope {
	u64 method;
	u32 bytecode_index;
};

struct scopes {
	bool exact;			     /* the JVM describes this very pc */
	size_t count;			     /* 0 if nothing is known */
	struct java_scope items[MAX_SCOPES]; /* innermost first */
};

/*
 * By default the JVM describes only calls and polls. Between two of those, code is taken to belong
 * to the inlined calls that both lie in, and to the line of the later one. False if the data is
 * unsound.
 */
bool find_scopes(const struct compiled_info *info, u32 pc_offset, bool interrupted,
		 struct scopes *out);
