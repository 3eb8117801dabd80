/*
 * Where one output goes. A regular file is written beside its name, and takes the name when it is
 * published. A device, a FIFO or a descriptor (/dev/stdout, /dev/fd/3, "-") is written in place.
 *
 * Root may be writing in a user's folder: files are created exclusively, no link of the user's is
 * followed, and the file is given to the user who ran sudo.
 */
#pragma once

#include "base/error.h"

struct output_file;

/* Checks that it can be written, and leaves no trace. Opening a FIFO waits for its reader. */
int output_file_open(const char *path, struct output_file **out, struct error *error);
/* Removes what was not published. */
void output_file_destroy(struct output_file *file);

bool output_file_in_place(const struct output_file *file);
bool output_file_same(const struct output_file *a, const struct output_file *b);

/* Returns a descriptor to write to, which stays the file's. A private file has mode 0600. */
int output_file_begin(struct output_file *file, bool private, struct error *error);

/* Gives it its name. With `keep_old`, the file that had the name becomes NAME.old. */
int output_file_publish(struct output_file *file, bool keep_old, struct error *error);

/* Begins, writes and publishes. A pipe whose reader has left is no failure. */
int output_file_write(struct output_file *file, void (*writer)(FILE *out, int fd, void *context),
		      void *context, struct error *error);

/* The descriptor that a path such as /dev/stdout stands for, or -1. */
int output_path_descriptor(const char *path);
