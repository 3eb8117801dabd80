#include "unwind/machine.h"

const struct machine *machine_of(const struct binary *binary)
{
	static const struct machine machines[] = {
		{ EM_X86_64, .sp = 7, .fp = 6, .base = 3, .link = 16, .register_count = 16,
		  .call_pushes = 8 },
		{ EM_AARCH64, .sp = 31, .fp = 29, .base = 19, .link = 30, .register_count = 32 },
	};
	const GElf_Ehdr *header = &binary->header;

	for (size_t i = 0; i < COUNT_OF(machines); i++)
		if (header->e_machine == machines[i].elf_machine &&
		    header->e_ident[EI_CLASS] == ELFCLASS64 &&
		    header->e_ident[EI_DATA] == ELFDATA2LSB)
			return &machines[i];
	return NULL;
}

struct place place_at(enum place_kind kind, s64 offset)
{
	if (offset != (int16_t)offset)
		return (struct place){ .kind = PLACE_UNKNOWN };
	return (struct place){ offset, kind };
}

struct rule leaf_rule(const struct machine *machine, int32_t pushed)
{
	return (struct rule){
		.kind = RULE_CFA,
		.cfa_register = machine->sp,
		.cfa_offset = (u32)pushed + machine->call_pushes,
		.return_address = machine->call_pushes ?
					  place_at(PLACE_AT_CFA, -machine->call_pushes) :
					  place_at(PLACE_IN_REGISTER, machine->link),
	};
}
