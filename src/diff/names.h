/*
 * The names of both recordings in one table, and which of them mean the same. Builds differ in what
 * they inline and copy, in the offsets of unnamed code, and perhaps in the program's name.
 */
#pragma once

#include "diff/side.h"

/* A zeroed one is empty. */
struct diff_names {
	struct intern texts;
	id_map key_of_text; /* the text by which a frame's is matched */
};

void diff_names_free(struct diff_names *names);

static inline const char *diff_name(const struct diff_names *names, u32 id)
{
	return intern_get(&names->texts, id).bytes;
}

/* Turns the texts of one side's labeler into the table's. */
struct translator {
	struct diff_names *names;
	struct labeler *labeler;
	id_map frames; /* by text, plus one */
	text_id gone;  /* the process name that became `come`, or 0 */
	u32 come;
	text_buffer scratch;
};

void translator_init(struct translator *translator, struct diff_names *names,
		     struct diff_side sides[2], int side);
void translator_deinit(struct translator *translator);

/* In place: a process and then its frames. */
void translate_path(struct translator *translator, u32 *steps, size_t depth);

bool is_kernel_name(const char *name);
