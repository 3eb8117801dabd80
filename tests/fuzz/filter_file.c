#include "view/filter_file.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	auto_free char *text = memcpy(xcalloc(size + 1, 1), data, size);
	auto_array time_rules rules = { 0 };
	struct error error;

	if (filter_file_parse(text, size, &rules, &error) && rules.count)
		abort();
	array_for_each(rule, &rules)
		if (rule->from > rule->to)
			abort();
	return 0;
}
