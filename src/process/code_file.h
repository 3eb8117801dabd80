/*
 * The files that targets have mapped as code, each opened once however many processes share it,
 * and kept open while any mapping of it remains. Used by one thread.
 */
#pragma once

#include <sys/queue.h>

#include "base/errand.h"
#include "base/file.h"
#include "base/table.h"
#include "process/mapped_file.h"

/* ext4 reuses an inode at once, and cp keeps it. All 0 for a file known only by its path. */
struct file_version {
	u64 device, inode, generation, size, changed_at;
};

/* One version of one file. It may be freed once it is closed. */
struct code_file {
	struct file_version version;
	struct file_stamp stamp;
	u64 seen_unchanged_at;
	u32 number; /* from 1, and never used again */
	int fd;	    /* -1 while closed, and for a file that could not be opened */
	char *path;
	u32 pid, uid, gid; /* of the process that it was last opened for */
	u32 mappings;
	u32 idle_rounds;
	bool closed;
	TAILQ_ENTRY(code_file) link; /* while it is closed */
	/* For whoever names its frames. */
	u32 profile_file;
	bool namer_has_it;
};

/* The process behind a mapping. */
struct code_user {
	struct mapper mapper;
	u32 uid, gid;
	bool stuck; /* reading its /proc files has hung, so do not try again */
};

/* A zeroed set is empty. */
struct code_files {
	void *by_version; /* a tree of tsearch */
	u32 last_number;
	ARRAY(struct code_file *) in_use;
	struct table open_by_inode;
	TAILQ_HEAD(, code_file) closed; /* oldest first, in case they are mapped again */
	size_t closed_count;
	struct code_file *vdso;
};

void code_files_free(struct code_files *files);

/*
 * The file behind a mapping, with one more reference, or NULL for anonymous memory.
 * `mapped_at` is on CLOCK_MONOTONIC, or NEVER if the mapping is not a new one.
 */
struct code_file *code_files_get(struct code_files *files, struct errands *errands,
				 const struct mapping_report *mapping, struct code_user *user,
				 u64 mapped_at);

/*
 * Closes the files that have had no mapping for a few calls, telling `closing` of each. Those that
 * are deleted are forgotten, and of the rest a few thousand are remembered.
 */
void code_files_close_idle(struct code_files *files,
			   void (*closing)(void *context, struct code_file *file), void *context);

/* False once the file has been written to, as by cp: what is read from it is no longer its own. */
bool code_file_intact(const struct code_file *file);

static inline struct code_file *code_file_hold(struct code_file *file)
{
	if (file)
		file->mappings++;
	return file;
}

static inline void code_file_release(struct code_file *file)
{
	if (file)
		file->mappings--;
}
