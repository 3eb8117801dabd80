#include <criterion/criterion.h>

#include "histogram/entry_index.h"
#include "support/random.h"

/* Enough for some to share a hash. */
#define KEYS 200000

Test(entry_index, each_key_has_one_entry)
{
	cleanup(entry_index_free) struct entry_index index = { 0 };
	auto_free u32 *first_answer = xcalloc(KEYS, sizeof(u32)); /* plus one */
	auto_array entry_list list = { 0 };
	u64 seed = 1, distinct = 0;

	for (size_t round = 0; round < 2 * KEYS / ENTRY_BATCH; round++) {
		struct entry_key keys[ENTRY_BATCH] = { 0 };
		u32 found[ENTRY_BATCH];

		for (size_t i = 0; i < ENTRY_BATCH; i++)
			keys[i].lock = i == 9 ? keys[3].lock : random_below(&seed, KEYS);
		entry_index_find(&index, &list, keys, ENTRY_BATCH, found);
		for (size_t i = 0; i < ENTRY_BATCH; i++) {
			u32 *first = &first_answer[keys[i].lock];

			*first = *first ?: ++distinct;
			if (found[i] != *first - 1 || list.items[found[i]].key.lock != keys[i].lock)
				cr_assert_fail("key %u is at %u", keys[i].lock, found[i]);
		}
	}
	cr_assert_eq(list.count, distinct);
}
