/* Made-up profiles that the graphical formats are all tested on. */
#pragma once

#include "support/recorded.h"

/*
 * A second of "shop". Its worker runs in parse for the first 400 ms, a quarter of it in the kernel;
 * then waits 500 ms for a lock in save, the last 100 of them runnable; then runs hash under save.
 * Its logger sleeps in nap for 800 ms, woken by the worker, and runs hash under flush.
 */
struct made_up *story_shop(void);

/* Every name in it tries to break out of its format. */
#define HOSTILE_NAME "</script><b>&amp]]><!--<script>\"'\\"
struct made_up *story_hostile(void);

/* One thread that runs 1 µs and sleeps 2 µs so many times, with one sample for each state. */
struct made_up *story_switching(size_t rounds);
