/* Rules for the small pieces of code that linkers and C libraries describe badly or not at all. */
#pragma once

#include "binary/plt.h"
#include "unwind/canvas.h"
#include "unwind/machine.h"

void paint_plt_rules(struct canvas *canvas, const struct machine *machine, const struct plt *plt);

/* Signal returns and the starts of threads and contexts, known by their bytes. These go on last. */
void paint_idiom_rules(struct canvas *canvas, const struct machine *machine,
		       const struct binary *binary);
