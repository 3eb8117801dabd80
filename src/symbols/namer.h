/*
 * Names the frames of binaries while the profile runs. Threads of its own talk to unprivileged
 * workers, so no call here waits but namer_finish. All calls come from the thread that adds to the
 * profile, and only namer_deliver and namer_finish touch it.
 */
#pragma once

#include <sys/types.h>

#include "base/worker.h"
#include "profile/profile.h"

struct namer_options {
	const char *symfs; /* a folder to search for debug files as if it were the root, or NULL */
	/* Called now and then from namer_finish, with a line on what it waits for. May be NULL. */
	void (*progress)(const char *line);
	u64 patience;	   /* how long a worker may take over a few frames; 0 for the default */
	bool no_servers;   /* ignores DEBUGINFOD_URLS */
	bool symbols_only; /* no line or inlined function will be shown, so DWARF is not read */
};

/* A binary, and where its debug files may be. The namer copies what it keeps. */
struct binary_origin {
	int fd;
	const char *path; /* under the process's root */
	pid_t pid;	  /* a process that mapped it, and may be gone; or 0 */
	uid_t uid;	  /* that process's: paths that the binary gives are opened as this user */
	gid_t gid;
	const char *build_id; /* NULL, or the one that the file must have to count as readable */
	bool needs_code;      /* and nothing else: a debug file neither counts nor is read */
};

struct namer;

int namer_create(struct nursery *nursery, struct profile *profile,
		 const struct namer_options *options, struct namer **out, struct error *error);
void namer_destroy(struct namer *namer);

/* A file may be opened again after it was closed. Requests made before the close are answered. */
void namer_open_file(struct namer *namer, file_id file, const struct binary_origin *origin);
void namer_close_file(struct namer *namer, file_id file);

/*
 * Asks for the name of a FRAME_USER or FRAME_DATA frame in an open file. The offset of a variable
 * is the one that it would have if the mapping of the file's code went on that far.
 */
void namer_request(struct namer *namer, frame_id frame);

/* Passes on the requests so far, and enters the names and file details that are ready. */
void namer_deliver(struct namer *namer);

/* Waits for the rest. `interrupt_fd`, unless it is -1, ends the wait when it becomes readable. */
void namer_finish(struct namer *namer, int interrupt_fd);
