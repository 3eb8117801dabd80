/* The worker's side of symbols/protocol.h. */
#pragma once

/* A worker_main: answers questions until the channel is closed. */
void name_worker_run(int channel);
