/* A report as gzipped pprof, in memory. It reads the profile's `run`: see profile/profile.h. */
#pragma once

#include "report/report.h"

struct pprof_label {
	const char *key, *value;
};

struct pprof_options {
	u64 start; /* of the time that the snapshot covers; the report has the duration */
	/* Whether to label threads and pids, which needs a histogram that keeps threads apart. */
	bool threads;
	const struct pprof_label *labels; /* for every sample */
	size_t label_count;
};

/*
 * Uses the report's profile, labeler, snapshot, on_cpu, off_cpu, two_events and duration. The
 * sample types are "cpu", "off_cpu", both of those, or "wall". The caller frees the bytes.
 */
byte_array pprof_encode(const struct report *report, const struct pprof_options *options);
