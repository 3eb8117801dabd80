/* Libraries that are loaded on first use, so that other commands start fast and do without them. */
#pragma once

#include <dlfcn.h>

#include "base/error.h"

#define library_function(library, name) ((__typeof__(name) *)dlsym(library, #name))

/* It stays loaded. The message says what needs it, and which package has it. */
int late_library_load(const char *soname, const char *package, const char *purpose, void **out,
		      struct error *error);

/* Such a program loads none of them. */
bool program_is_static(void);
