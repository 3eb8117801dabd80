/*
 * Fetches debug files from the servers in DEBUGINFOD_URLS into debuginfod's cache, on threads of
 * its own. Nothing here parses what arrives. Any thread may call these.
 */
#pragma once

#include "base/base.h"

struct downloads;

/* Stands for one build id. 0 is none. */
typedef u32 download_id;

enum download_state {
	DOWNLOAD_WAITING,
	DOWNLOAD_DONE,
	DOWNLOAD_NOT_FOUND,
	DOWNLOAD_FAILED, /* worth another try later */
};

struct download_status {
	enum download_state state;
	int error;	     /* why it failed */
	u64 received, total; /* in bytes, or 0 */
};

/* NULL if no server is set. Writes to the eventfd `ended` whenever a download has. */
struct downloads *downloads_create(int ended);
void downloads_destroy(struct downloads *downloads);

/*
 * Returns a descriptor if the file is here, or else a negative errno. If it may yet come, also
 * sets `started`. Only so many downloads wait at once, since each holds a binary open.
 */
int downloads_open(struct downloads *downloads, const char *build_id, u64 deadline,
		   download_id *started);

struct download_status downloads_status(struct downloads *downloads, download_id id);
