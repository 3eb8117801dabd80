/* A hash table from integers to pointers, for things that come and go. A zeroed one is empty. */
#pragma once

#include "base/base.h"

struct table_slot {
	u64 key;
	void *value; /* NULL in an empty slot */
};

struct table {
	struct table_slot *slots;
	size_t slot_count, count;
};

/* Frees the table, not the values. */
void table_free(struct table *table);

/* Each returns the value that the key had, or NULL. */
void *table_put(struct table *table, u64 key, void *value);
void *table_remove(struct table *table, u64 key);

static inline size_t table_home(const struct table *table, u64 key)
{
	return (key * 0x9e3779b97f4a7c15) >> (__builtin_clzll(table->slot_count) + 1);
}

static inline struct table_slot *table_slot(const struct table *table, u64 key)
{
	size_t i = table_home(table, key);

	while (table->slots[i].value && table->slots[i].key != key)
		i = (i + 1) & (table->slot_count - 1);
	return &table->slots[i];
}

static inline void *table_get(const struct table *table, u64 key)
{
	return table->count ? table_slot(table, key)->value : NULL;
}

static inline void table_prefetch(const struct table *table, u64 key)
{
	if (table->count)
		__builtin_prefetch(&table->slots[table_home(table, key)]);
}

/* Visits each used slot. The table must not change meanwhile. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define table_for_each(slot, table)                                       \
	for (struct table_slot *slot = (table)->slots;                    \
	     slot && slot < (table)->slots + (table)->slot_count; slot++) \
		if (slot->value)
// NOLINTEND(bugprone-macro-parentheses)
