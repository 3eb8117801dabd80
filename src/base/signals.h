/* The signals that ask a profile to end: SIGINT, SIGTERM, and SIGHUP except under nohup. */
#pragma once

#include "base/error.h"

/* Blocks them, and returns a signalfd for them or a negative errno. Call it before any thread. */
int ending_signals_catch(struct error *error);
