#include <criterion/criterion.h>

#include "base/intern.h"
#include "base/table.h"
#include "support/random.h"

Test(table, agrees_with_a_plain_array)
{
	static char marks[256];
	void *expected[500] = { 0 };
	struct table table = { 0 };
	u64 seed = 1;

	for (int i = 0; i < 100000; i++) {
		u64 key = random_below(&seed, COUNT_OF(expected));
		void *value = random_below(&seed, 2) ? &marks[random_below(&seed, 256)] : NULL;
		void *old = value ? table_put(&table, key << 20, value) :
				    table_remove(&table, key << 20);

		cr_assert(old == expected[key]);
		expected[key] = value;
	}
	for (u64 key = 0; key < COUNT_OF(expected); key++)
		cr_assert(table_get(&table, key << 20) == expected[key]);
	table_free(&table);
}

Test(intern, ids_are_dense_and_values_stay_put)
{
	struct intern table = { 0 };
	const void *empty = intern_get(&table, intern_add(&table, "", 0)).bytes;

	for (int round = 0; round < 2; round++)
		for (u32 i = 1; i < 20000; i++)
			cr_assert(intern_add(&table, &i, sizeof(i)) == i);
	cr_assert(intern_get(&table, 0).bytes == empty);
	cr_assert(*(const u32 *)intern_get(&table, 12345).bytes == 12345);
	cr_assert(intern_find(&table, "absent", 6) == INTERN_ABSENT);
	intern_free(&table);
}
