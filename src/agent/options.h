/* What the agent is to do. Everything is borrowed, and its processes each get a copy by fork. */
#pragma once

#include "report/pprof.h"
#include "resolve/session.h"

/* In a recording's metadata. Recordings of one stretch have the same serials. */
#define METADATA_STRETCH "stretch"

#define CREDENTIALS_VARIABLE "BPROF_PUSH_CREDENTIALS"

struct push_options {
	const char *url; /* or NULL */
	const char *tenant, *credentials_path, *ca_path;
	size_t queue_size;
};

struct agent_options {
	struct session_options session; /* its duration is the agent's */
	const char *target;		/* in words */
	u64 window;			/* in whole milliseconds */
	u64 renewal;			/* the length of a stretch */
	struct push_options push;
	ARRAY(struct pprof_label) labels;
	/* Logs a line. Any of the agent's processes may call it. */
	void (*say)(const char *format, ...) printf_like(1);
	/* Saves a window's recording, which starts at that wall-clock time. May be NULL. */
	void (*keep)(void *keeper, u64 start, int fd);
	void *keeper;
};
