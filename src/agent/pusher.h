/*
 * The process that sends windows to Pyroscope. It alone holds the credentials and reaches the
 * network, and it does so as nobody. When its channel ends, it sends what it can and says how
 * many it could not.
 */
#pragma once

#include "agent/child.h"

/* Takes a struct agent_options. */
child_main pusher_main;
