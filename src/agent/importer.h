/*
 * Copies into one profile's dictionary just what some samples of another refer to.
 * Used by one thread, which is the source of both.
 */
#pragma once

#include "profile/stream.h"

struct importer {
	const struct profile *from;
	struct profile *to;
	/* Each is asked once for an id in `from`, and adds its counterpart to `to`. */
	frame_id (*add_frame)(struct importer *importer, frame_id frame);
	thread_id (*add_thread)(struct importer *importer, thread_id thread);

	struct column frames, stacks, threads;
	ARRAY(frame_id) stack;
	ARRAY(struct source_place) places;
};

void importer_deinit(struct importer *importer);

string_id import_string(struct importer *importer, string_id string);
frame_id import_frame(struct importer *importer, frame_id frame);
thread_id import_thread(struct importer *importer, thread_id thread);
void import_sample(struct importer *importer, struct sample *sample);

/* The thread with its names imported, and not yet added. */
struct profile_thread import_thread_names(struct importer *importer, thread_id thread);

/* Gives `copy` the name that `frame` has by now, if any. */
void import_name(struct importer *importer, frame_id frame, frame_id copy);
bool import_name_matches(struct importer *importer, frame_id frame, frame_id copy);
void import_file_details(struct importer *importer, file_id file, file_id copy);

void import_metadata(struct importer *importer);
void import_warnings(struct importer *importer);

/* Adds to `sum` how far `now` has come since `before`. */
void quality_add(struct quality *sum, const struct quality *now, const struct quality *before);
