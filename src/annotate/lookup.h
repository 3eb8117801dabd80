/* From a function's name as it was typed to the functions that were meant. */
#pragma once

#include "annotate/costs.h"

/*
 * Takes the name as reports show it, the linker's symbol, or the name without its scopes or
 * template arguments if only one function then fits. A failure lists what may have been meant.
 * The caller frees `out` either way.
 */
int look_up_function(const struct report *report, const char *typed, definition_list *out,
		     struct error *error);
