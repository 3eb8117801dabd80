/*
 * Finds the files that hold a binary's symbols and DWARF, by asking the namer for each place where
 * they could be. Only a file that belongs to this very build is taken. For workers only.
 */
#pragma once

#include "base/file.h"
#include "binary/binary.h"
#include "symbols/protocol.h"

struct search {
	int channel;
	u32 sources;	  /* see struct question */
	const char *path; /* of the binary */
};

/* An ELF file that is open. A zeroed one is none. */
struct found_file {
	struct binary *binary;
	int fd;
	struct file_stamp stamp;
	char *path;
	char build_id[MAX_BUILD_ID_LENGTH + 1]; /* "" if it has none */
};

void found_file_close(struct found_file *file);

static inline bool found_file_has_changed(const struct found_file *file)
{
	return file->binary && file_has_changed(file->fd, file->stamp);
}

bool has_dwarf(const struct found_file *file);

/* Each of these leaves `out`, which starts zeroed, as it was if there is no such file. */
void find_binary(const struct search *search, struct found_file *out);
/* By build id, by debug link, from a server, and last the MiniDebugInfo inside the binary. */
void find_debug_file(const struct search *search, const struct found_file *binary,
		     struct found_file *out);
/* The file that dwz has moved common DWARF to. */
void find_shared_debug_file(const struct search *search, const struct found_file *debug,
			    struct found_file *out);

/* A descriptor for a .dwo file, which libdw will check, or -1. `folder` may be NULL. */
int find_split_file(const struct search *search, const char *folder, const char *name);
