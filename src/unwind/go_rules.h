/* Rules for Go code, from the stack pointer deltas in its function table. */
#pragma once

#include "binary/go_table.h"
#include "unwind/canvas.h"
#include "unwind/instructions.h"

void paint_go_rules(struct canvas *canvas, const struct machine *machine,
		    const struct binary *binary, const struct go_table *table,
		    struct decoder *decoder);
