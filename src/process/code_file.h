/*
 * The files that targets have mapped as code, each opened once however many processes share it,
 * and kept open while any mapping of it remains. Used by one thread.
 */
#pragma once

#include "base/errand.h"
#include "base/intern.h"
#include "base/table.h"
#include "process/mapped_file.h"

/* One version of one file. It lasts as long as the set, open or not. */
struct code_file {
	u32 number; /* from 1 */
	int fd;	    /* -1 while idle, and for a file that could not be opened */
	char *path;
	u32 pid, uid, gid; /* of the process that it was last opened for */
	u32 mappings;
	u32 idle_rounds;
	struct stat status;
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
	struct intern identities;
	struct column files;
	struct table open_by_inode;
	ARRAY(struct code_file *) open;
	struct code_file *vdso;
};

void code_files_free(struct code_files *files);

/*
 * The file behind a mapping, with one more reference, or NULL for anonymous memory.
 * `mapped_at` is on CLOCK_REALTIME, or NEVER if the mapping is not a new one.
 */
struct code_file *code_files_get(struct code_files *files, struct errands *errands,
				 const struct mapping_report *mapping, struct code_user *user,
				 u64 mapped_at);

/* Closes the files that have had no mapping for a few calls, telling `closing` of each. */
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
