/*
 * V8's built-in functions are generated code that lies in the binary, with no rules. They move
 * their return addresses about, which defeats flow_rules.h, but they keep the chain of frame
 * pointers.
 */
#pragma once

#include "unwind/canvas.h"
#include "unwind/instructions.h"

/*
 * Paints nothing unless this stretch of code without rules is those functions. These go on
 * first.
 */
void paint_v8_rules(struct canvas *canvas, const struct machine *machine,
		    const struct binary *binary, struct decoder *decoder, struct range gap);
