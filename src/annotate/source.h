/*
 * A source file that a recording names. Whoever wrote the recording or the binary chose the path,
 * so root reads it only as far as they could.
 */
#pragma once

#include "base/error.h"
#include "base/identity.h"
#include "base/text.h"

typedef ARRAY(uid_t) user_list;

struct source {
	text_buffer text;
	ARRAY(size_t) line_starts;
	char *path; /* where it was found */
	u64 modified;
};

/*
 * Reads the longest end of `path` that is found under `folder`, which may be NULL, or else `path`.
 * When run as root, each of `users` must be able to read the file, and if all of them are root its
 * mode must let anyone.
 */
int source_read(const char *path, const char *folder, const user_list *users, struct source *out,
		struct error *error);
void source_free(struct source *source);

/* Adds a line, counted from 1: clean, with its tabs as spaces, and cut if it is very long. */
void source_add_line(const struct source *source, u32 line, text_buffer *out);
