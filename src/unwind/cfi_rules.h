/* Rules from DWARF call-frame information. */
#pragma once

#include <elfutils/libdw.h>

#include "unwind/canvas.h"
#include "unwind/machine.h"

/*
 * `range` is one that `cfi`, which may be NULL, describes. What fits no rule gets RULE_NONE.
 * Returns whether it claims that the code never touches the stack.
 */
bool paint_cfi_rules(struct canvas *canvas, const struct machine *machine, Dwarf_CFI *cfi,
		     struct range range);
