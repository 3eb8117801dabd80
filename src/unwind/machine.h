/*
 * What reading rules needs to know of an architecture. It is chosen by the file and not by the
 * build, so that either one's rules can be tested anywhere.
 */
#pragma once

#include "binary/binary.h"
#include "bpf/rule.h"

struct machine {
	u16 elf_machine;
	u8 sp, fp, base, link; /* DWARF numbers; `link` is the return address's column */
	u8 register_count;
	u8 call_pushes; /* the bytes that a call puts on the stack */
};

/* NULL for a file that has no rules on any machine that bprof runs on. */
const struct machine *machine_of(const struct binary *binary);

static inline bool is_x86(const struct machine *machine)
{
	return machine->elf_machine == EM_X86_64;
}

/* PLACE_UNKNOWN if the offset does not fit. */
struct place place_at(enum place_kind kind, s64 offset);

/* For code that has saved nothing, and has put `pushed` bytes on the stack since it was called. */
struct rule leaf_rule(const struct machine *machine, int32_t pushed);
