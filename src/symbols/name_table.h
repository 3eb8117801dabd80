/* All that can name the addresses of one binary, put together. For workers only. */
#pragma once

#include "symbols/debug_files.h"

struct name_table;

/* Never fails: a file that cannot be read, or is not the wanted one, names nothing. */
struct name_table *name_table_open(const struct search *search, enum effort effort,
				   const char *wanted_build_id, bool needs_code);
void name_table_close(struct name_table *table);

/* Whether a debug file that it reads has been overwritten. */
bool name_table_is_stale(const struct name_table *table);

/* `frames` are of kind FRAME_USER or FRAME_DATA. */
void name_table_answer(struct name_table *table, const struct search *search,
		       const struct frame *frames, size_t count, struct answer_writer *answer);
