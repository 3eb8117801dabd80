/*
 * The "what to show" half of a command: its options, and the path from the profile stream through
 * filters and the histogram engine to standard output and files.
 */
#pragma once

#include <argp.h>

#include "profile/stream.h"

struct outputs;

/* An option group whose input is a struct outputs. */
extern const struct argp outputs_argp;

struct outputs *outputs_create(void);
/* Removes whatever was not finished. */
void outputs_destroy(struct outputs *outputs);

/*
 * Before parsing: makes a recording the format of any file whose ending names none, and `path` the
 * output if none is given. The path is borrowed.
 */
void outputs_record_by_default(struct outputs *outputs, const char *path);

/* --symfs and --kallsyms, or NULL. */
const char *outputs_symfs(const struct outputs *outputs);
const char *outputs_kallsyms(const struct outputs *outputs);

/* Whether standard output carries a format other than text. */
bool outputs_need_clean_stdout(const struct outputs *outputs);

/* Whether an output follows the profile as it goes, and so wants to hear of unfinished waits. */
bool outputs_are_live(const struct outputs *outputs);

/* Whether no output or filter needs the ids of each short-lived thread. */
bool outputs_allow_crowds(const struct outputs *outputs);
/* Whether none of them shows a line or an inlined function. */
bool outputs_need_only_symbols(const struct outputs *outputs);

/*
 * Finds every mistake, such as an unwritable file, before profiling starts, and alters no older
 * file. The profile's `run` says what will be captured; its start is set before the sink is called.
 */
int outputs_open(struct outputs *outputs, struct profile *profile, struct sink **sink,
		 struct error *error);

/* After the stream's end: writes everything, then the warnings and the closing line. */
int outputs_finish(struct outputs *outputs, struct error *error);
