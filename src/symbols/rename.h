/*
 * Names, after the fact, what had no name when a profile was captured. Call these from the thread
 * that adds to the profile, once it holds the frames. Binaries are read in worker processes,
 * which are forked only if there is a file to read, and are gone on return.
 */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

struct name_sources {
	/*
	 * A folder of binaries or debug files, or NULL. A file is sought by its path under the
	 * folder, by its base name, and in .build-id/ and usr/lib/debug/. It must have the build id
	 * that was recorded; one that has another gives a warning in the profile.
	 */
	const char *symfs;
	/* A copy of /proc/kallsyms from the same boot, or NULL. */
	const char *kallsyms;
};

/*
 * Frames gain names, lines and inlined functions, and never lose any. Fails, with the profile as it
 * was, if a source cannot be read or the kallsyms file contradicts names in the profile.
 */
int profile_rename(struct profile *profile, const struct name_sources *sources,
		   struct error *error);

/*
 * Finds the binary itself, code and all, by its build id: under `symfs` unless that is NULL, and
 * then on this machine. Returns a descriptor, which the caller closes, or a negative errno.
 */
int profile_open_binary(const struct profile *profile, file_id file, const char *symfs,
			struct error *error);
