/* What a kernel stack says about why its thread waits. */
#pragma once

#include "profile/stream.h"

/* `functions` are innermost first; an unknown one is "". */
enum wait_reason reason_from_stack(const char *const *functions, size_t depth);
