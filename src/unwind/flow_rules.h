/*
 * Rules for code that has none, found by following its control flow and keeping track of the stack.
 * Where anything is in doubt it paints nothing.
 */
#pragma once

#include "binary/plt.h"
#include "binary/symbol_table.h"
#include "unwind/canvas.h"
#include "unwind/instructions.h"

/* The addresses that are read for a view: functions cross its edges. */
struct range flow_window(struct range view);

/* What is known of the file. The tables may be empty. */
struct flow_hints {
	const struct machine *machine;
	const struct binary *binary;
	const struct symbol_table *symbols;
	const struct plt *plt;
	struct decoder *decoder;
	u64 entry;	 /* where the kernel may start a process, or 0 */
	bool is_program; /* else that is the loader's entry, or a library's first function */
};

/*
 * `gap` is the whole stretch of code without rules, of which only the part near the view is
 * read.
 */
void paint_flow_rules(struct canvas *canvas, const struct flow_hints *hints, struct range gap);
