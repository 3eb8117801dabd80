/* A window's file is named for its start in UTC: 20270102T031200.000Z.bprof. */
#pragma once

#include "base/base.h"

/* Times are on CLOCK_REALTIME. The caller frees the name. */
char *window_name(u64 start);

/* 0 for any other name. */
u64 window_name_start(const char *name);
