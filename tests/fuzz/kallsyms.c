#include "symbols/kallsyms.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct kallsyms *kallsyms;
	struct kernel_symbol symbol;

	if (kallsyms_parse(data, size, &kallsyms))
		return 0;
	for (u64 address = 0xffffffff81000000; address;
	     address += address & 0x1000 ? 0x1000000 - 0x1000 : 0x200)
		if (kallsyms_find(kallsyms, address, &symbol) &&
		    (symbol.start > address || !*symbol.name))
			abort();
	kallsyms_destroy(kallsyms);
	return 0;
}
