/* Tells which CPython a mapped file is, from its symbols alone. Used by one thread. */
#pragma once

#include "bpf/python.h"
#include "profile/profile.h"
#include "runtimes/exports.h"

struct python_build {
	struct python_lesson lesson;
	/* The function that runs Python frames, and its cold part, as offsets in the file. */
	u32 file; /* its number */
	struct {
		u64 start, size;
	} evaluator[2];
};

struct python_builds;

struct python_builds *python_builds_create(struct nursery *nursery, struct profile *profile);
void python_builds_destroy(struct python_builds *builds);

/*
 * Whether the space has a build that can be read. Warns of one that cannot. Cheap if it has
 * none.
 */
bool python_builds_find(struct python_builds *builds, const struct space *space,
			struct python_build *out);
