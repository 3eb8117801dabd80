/* The terminal on standard input and output, through ncurses. There is one, for one thread. */
#pragma once

#include <signal.h>

#include "base/error.h"

struct terminal_size {
	size_t lines, columns;
};

/* Fails unless there is a terminal that can be drawn on. It changes nothing. */
int terminal_check(struct error *error);

/* Takes the screen over. It is given back even if the program crashes. */
int terminal_open(struct error *error);
void terminal_close(void);

/* Gives the screen back, lets a blocked signal have its usual effect, and returns if it may. */
void terminal_yield_to(int number);
/* After a resize, or whatever else may have spoilt the screen. */
void terminal_refit(void);

struct terminal_size terminal_size(void);

/* Clean lines with SGR sequences, which are cut at the edge. Colours follow NO_COLOR. */
void terminal_paint(const char *screen);

/* See top/keys.h. 0 if no key is waiting. */
u32 terminal_read_key(void);
