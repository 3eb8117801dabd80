/* Libraries that are loaded on first use, so that other commands start fast and do without them. */
#pragma once

#include <dlfcn.h>

#include "base/error.h"

#define library_function(library, name) ((__typeof__(name) *)dlsym(library, #name))

enum late_library {
	LATE_CURL,
	LATE_DEBUGINFOD,
	LATE_CAPSTONE,
	LATE_LIBRARY_COUNT,
};

/* What it is needed for, in a few words. */
const char *late_library_purpose(enum late_library which);

/* NULL if it is not there. It stays loaded. */
void *late_library(enum late_library which);
/* The same, with a message that says how to get it. */
int late_library_load(enum late_library which, void **out, struct error *error);
