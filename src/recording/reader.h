/*
 * Reads a recording back as the profile stream. Opening checks the whole file and loads its
 * dictionary, so every name is known from the first sample; samples and intervals are then read a
 * block at a time. A recording and its playbacks are for one thread at a time.
 */
#pragma once

#include "recording/format.h"

struct recording;

/* A file that is cut or damaged opens up to its last good checkpoint, with a warning in its run. */
int recording_open(const char *path, struct recording **out, struct error *error);
void recording_close(struct recording *recording);

/* The recording's own, with `run` as it was at the end. */
struct profile *recording_profile(const struct recording *recording);
bool recording_is_whole(const struct recording *recording);

/* Sends the whole stream, and then one checkpoint. */
int recording_play(struct recording *recording, struct sink *sink, struct error *error);

/* A place in the stream. It skips samples or intervals if the sink has no function for them. */
struct playback;

struct playback *playback_create(struct recording *recording, struct sink *sink);
void playback_destroy(struct playback *playback);

/* Sends some more, with no checkpoint. Returns 1, or 0 at the end. */
int playback_step(struct playback *playback, struct error *error);

/* Hears of all that is stored, in stored order. Ids are those of the recording's profile. */
struct inspector {
	struct sink sink;
	void (*block)(struct inspector *inspector, u64 offset, u64 size, u32 kind, u32 rows);
	/* What a row of the dictionary added, named or described; for metadata, its key. */
	void (*entry)(struct inspector *inspector, enum block_kind kind, u32 id);
	void (*run)(struct inspector *inspector, const struct profile_run *run, bool finished);
};

int recording_inspect(struct recording *recording, struct inspector *inspector,
		      struct error *error);
