#include "base/table.h"

void table_free(struct table *table)
{
	free(table->slots);
	*table = (struct table){ 0 };
}

static void grow(struct table *table)
{
	struct table bigger = { .slot_count = MAX(2 * table->slot_count, 16),
				.count = table->count };

	bigger.slots = xcalloc(bigger.slot_count, sizeof(*bigger.slots));
	table_for_each(slot, table)
		*table_slot(&bigger, slot->key) = *slot;
	free(table->slots);
	*table = bigger;
}

void *table_put(struct table *table, u64 key, void *value)
{
	if (table->count >= table->slot_count / 2)
		grow(table);

	struct table_slot *slot = table_slot(table, key);
	void *old = slot->value;

	*slot = (struct table_slot){ key, value };
	table->count += !old;
	return old;
}

void *table_remove(struct table *table, u64 key)
{
	void *old = table_get(table, key);

	if (!old)
		return NULL;

	size_t mask = table->slot_count - 1, hole = table_slot(table, key) - table->slots;

	/* Pull back each follower that the hole would cut off from its home. */
	for (size_t i = (hole + 1) & mask; table->slots[i].value; i = (i + 1) & mask) {
		if (((i - table_home(table, table->slots[i].key)) & mask) >= ((i - hole) & mask)) {
			table->slots[hole] = table->slots[i];
			hole = i;
		}
	}
	table->slots[hole].value = NULL;
	table->count--;
	return old;
}
