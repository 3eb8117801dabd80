/*
 * Reads many recordings, such as an agent's folder, as one stream. Only one of them is open at a
 * time. Times in these calls are on CLOCK_REALTIME, and the recordings are lined up by it.
 * For one thread.
 */
#pragma once

#include "capture/options.h"
#include "profile/stream.h"
#include "view/ranges.h"

struct archive;

/* A path is a recording, or a folder of them. One in a folder that cannot be read is a warning. */
int archive_open(const word_list *paths, struct archive **out, struct error *error);
void archive_close(struct archive *archive);

/* From the first recording's start to the last one's end. */
struct range archive_span(const struct archive *archive);

/*
 * Chooses the time to play, once, and sets up the profile's `run` for it. Returns how many
 * recordings it touches.
 */
size_t archive_select(struct archive *archive, struct range wanted);

struct profile *archive_profile(const struct archive *archive);

/* Sends the stream, with no checkpoint. */
int archive_play(struct archive *archive, struct sink *sink, struct error *error);
