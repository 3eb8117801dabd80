/* Which files lack names, and how to get them. */
#pragma once

#include "report/report.h"

struct unnamed_file {
	file_id file; /* FILE_NONE stands for generated code */
	u64 weight;   /* each entry's weight is shared evenly among its frames */
};

typedef ARRAY(struct unnamed_file) unnamed_list;

/* Heaviest first. */
unnamed_list find_unnamed_files(const struct report *report);

/* "redis-server is stripped", with the file's whole path if asked. */
void describe_lack(text_buffer *text, const struct profile *profile, file_id file, bool whole_path);

/* What to do about it, as a sentence. */
void describe_remedy(text_buffer *text, const struct profile *profile, file_id file);
