/* Names for the vDSO, whose exported functions may be mere jumps to unnamed code. For workers. */
#pragma once

#include "binary/symbol_table.h"

/* The symbol that does nothing but jump to `start`, if there is exactly one. */
const struct symbol *vdso_entry_to(const struct binary *binary, const struct symbol_table *symbols,
				   u64 start);
