/* A process's executable mappings, as the kernel describes them. */
#pragma once

#include <sys/types.h>

#include "base/array.h"

struct mapping_report {
	u64 start, end, offset;
	dev_t device;
	u64 inode;
	u64 generation; /* 0 if not known */
	const char *path;
};

typedef ARRAY(struct mapping_report) mapping_reports;

/* Appends the executable mappings in the text of /proc/PID/maps. Their paths point into it. */
void maps_parse(char *text, mapping_reports *out);

/* The text of /proc/TID/maps, for the caller to free, or NULL. May block. */
char *maps_read(u32 tid);
