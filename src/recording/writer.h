/*
 * Saves the profile stream as a recording (docs/format.md). What has arrived by a checkpoint is
 * compressed and written by a thread of the writer's own, so a slow disk does not stall the source.
 * All calls come from the source's thread.
 */
#pragma once

#include "profile/stream.h"

struct recording_writer;

/*
 * `fd` stays the caller's, and may be a pipe; `path` is for messages. Nothing is written before
 * the sink is first called.
 */
int recording_writer_create(int fd, const char *path, const struct profile *profile,
			    struct recording_writer **out, struct error *error);

/* Without recording_writer_finish, what was written opens as a recording that was cut. */
void recording_writer_destroy(struct recording_writer *writer);

/* Its checkpoint fails once a write has. */
struct sink *recording_writer_sink(struct recording_writer *writer);

/* After the stream's end: marks the recording as whole, and waits until all of it is written. */
int recording_writer_finish(struct recording_writer *writer, struct error *error);
