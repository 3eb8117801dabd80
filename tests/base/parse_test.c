#include <criterion/criterion.h>

#include "base/parse.h"

static u64 duration(const char *text)
{
	struct error error;
	u64 value;

	return parse_duration(text, &value, &error) ? UINT64_MAX : value;
}

Test(parse, durations_are_exact_and_strict)
{
	const char *wrong[] = {
		"", "s", "-1", "1..2", "nan", "0x10", "5 parsecs", "1e3", "9999999h"
	};

	cr_assert(duration("10") == 10000000000 && duration("2.5") == 2500000000);
	cr_assert(duration("500ms") == 500000000 && duration("2M") == 120000000000);
	cr_assert(duration("0.3") == 300000000 && duration(".05us") == 50);
	cr_assert(duration("2d") == 172800000000000);
	for (size_t i = 0; i < COUNT_OF(wrong); i++)
		cr_assert(duration(wrong[i]) == UINT64_MAX, "%s", wrong[i]);
}

Test(parse, lists_take_commas_spaces_and_for_cpus_ranges)
{
	auto_array number_list list = { 0 };
	struct error error;

	cr_assert(!parse_numbers("12 7,9\n", 100, &list, &error));
	cr_assert(!parse_cpus("0,2-4", &list, &error));
	cr_assert(list.count == 7);
	cr_assert_arr_eq(list.items, ((u32[]){ 12, 7, 9, 0, 2, 3, 4 }), 7 * sizeof(u32));
	cr_assert(parse_numbers("1-3", 100, &list, &error) &&
		  parse_numbers(" ", 100, &list, &error));
	cr_assert(parse_numbers("101", 100, &list, &error) && parse_cpus("3-1", &list, &error));
}

Test(parse, sizes_go_by_1024)
{
	struct error error;
	u64 size;

	cr_assert(!parse_size("500M", &size, &error) && size == 524288000);
	cr_assert(!parse_size("1.5gib", &size, &error) && size == 1610612736);
	cr_assert(parse_size("100", &size, &error) && parse_size("5X", &size, &error));
}
