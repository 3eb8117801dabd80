/* What the commands that read recordings share. */
#pragma once

#include <argp.h>

#include "cli/commands.h"
#include "recording/reader.h"
#include "symbols/rename.h"

/* For an argp parser: takes the one FILE argument into `path`, which starts as NULL. */
error_t parse_recording_path(int key, char *value, struct argp_state *state, const char **path);

/* Opens a recording, and names what it can from `sources`. */
int open_named_recording(const char *path, struct name_sources sources, struct recording **out,
			 struct error *error);

static inline void recording_close_at(struct recording **recording)
{
	recording_close(*recording);
}

/* Prints them on standard error, after the file's name. */
void print_recording_warnings(const char *path, const struct profile *profile);

/* Flushes standard output, prints any failure, and gives the exit status. */
int finish_command(int result, struct error *error);
