/*
 * What the namer and its workers say to each other. The namer sends a question about some frames
 * of one file. The worker says which files it wants, one at a time, and gets for each an empty
 * message with a descriptor or without. Then it answers. Nothing that a worker says is trusted.
 */
#pragma once

#include "base/cursor.h"
#include "profile/profile.h"

#define MAX_PLACES 256		/* at one frame */
#define MAX_BUILD_ID_LENGTH 128 /* in hex */

/* How much of a file to read. Each worker that dies of a file moves it one step down. */
enum effort {
	EFFORT_DEBUG_INFO,
	EFFORT_SYMBOLS,
	EFFORT_OWN_SYMBOLS, /* none from a debug file */
	EFFORT_NONE,
};

/* Where a wanted file is. The first three take a path, and are searched in this order. */
enum source {
	SOURCE_SYMFS,
	SOURCE_PROCESS_ROOT,
	SOURCE_OUR_ROOT,
	SOURCE_SERVER, /* takes a build id */
	SOURCE_BINARY, /* the file that the question is about */
	SOURCE_COUNT,
};

/* Followed by the frames, the file's path, and the build id that it must have or "". */
struct question {
	file_id file;
	u32 version; /* changes when what the worker has read of the file is out of date */
	u32 effort;
	u32 sources;	  /* a bit for each that is worth asking */
	u16 needs_code;	  /* see struct binary_origin */
	u16 symbols_only; /* see struct namer_options */
	u32 frame_count;
};

_Static_assert(sizeof(struct question) % _Alignof(struct frame) == 0, "frames are read in place");

/*
 * A worker's message starts with a byte: the source of a wanted file, and then its name; or
 * this.
 */
#define MESSAGE_ANSWER SOURCE_COUNT

/* A struct source_place, before its strings are in a profile. Those that are unknown are NULL. */
struct place {
	const char *function, *symbol, *source;
	u32 line;
};

typedef ARRAY(struct place) place_list;

/* A zeroed one is ready for answer_begin. */
struct answer_writer {
	byte_array bytes;
	struct intern strings; /* each is sent once */
};

void answer_begin(struct answer_writer *writer, enum file_names names, const char *build_id);
void answer_add_frame(struct answer_writer *writer, u64 function_start, const place_list *places);
void answer_writer_free(struct answer_writer *writer);

/* A frame that was asked about. */
struct asked_frame {
	frame_id id;
	struct frame frame;
};

typedef ARRAY(struct asked_frame) asked_list;

/*
 * Tells whether an answer to a question on `frames` is sound. With a profile, also enters it there,
 * so check it without one first.
 */
bool answer_read(struct cursor answer, const asked_list *frames, struct profile *profile);

bool is_build_id(const char *text);
