/* Some frames of one file, on their way to a worker and back. One thread has a job at a time. */
#pragma once

#include "symbols/downloads.h"
#include "symbols/open_binary.h"
#include "symbols/protocol.h"

struct job {
	struct open_binary *binary; /* the lane's alone while the job runs */
	struct question question;   /* the lane updates its effort and version */
	asked_list frames;

	byte_array answer;    /* sound, or empty if the frames go without names */
	download_id download; /* which may bring better names */
	bool file_changed;
};

typedef ARRAY(struct job) job_list;

void job_list_free(job_list *jobs);

/* Names each of its frames, if only as nameless, describes its file, and warns of what failed. */
void job_enter(const struct job *job, struct profile *profile);

/* Marks a frame as looked at, and keeps any name that it has. */
void leave_unnamed(struct profile *profile, frame_id id);

static inline const char *path_of(const struct profile *profile, file_id file)
{
	return profile_string(profile, profile_file(profile, file)->path);
}
