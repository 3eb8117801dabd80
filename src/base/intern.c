#include "base/intern.h"

#include "base/hash.h"

#define CHUNK_SIZE (64 * KIB)

struct intern_slot {
	u32 hash;
	u32 id_plus_one;
};

void intern_free(struct intern *table)
{
	array_for_each(chunk, &table->chunks)
		free(*chunk);
	array_free(&table->chunks);
	column_free(&table->values);
	free(table->slots);
	*table = (struct intern){ 0 };
}

void intern_forget(struct intern *table)
{
	u32 count = table->count;

	intern_free(table);
	table->count = table->forgotten = count;
}

/* The slot that holds these bytes, or the empty one where they belong. */
static struct intern_slot *find_slot(const struct intern *table, u32 hash, const void *bytes,
				     size_t size)
{
	for (size_t i = hash;; i++) {
		struct intern_slot *slot = &table->slots[i & (table->slot_count - 1)];

		if (!slot->id_plus_one)
			return slot;
		if (slot->hash != hash)
			continue;

		struct intern_value value = intern_get(table, slot->id_plus_one - 1);

		if (value.size == size && (!size || !memcmp(value.bytes, bytes, size)))
			return slot;
	}
}

static void grow(struct intern *table)
{
	size_t count = MAX(2 * table->slot_count, 64);
	struct intern_slot *slots = xcalloc(count, sizeof(*slots));

	for (size_t old = 0; old < table->slot_count; old++) {
		size_t i = table->slots[old].hash & (count - 1);

		if (!table->slots[old].id_plus_one)
			continue;
		while (slots[i].id_plus_one)
			i = (i + 1) & (count - 1);
		slots[i] = table->slots[old];
	}
	free(table->slots);
	table->slots = slots;
	table->slot_count = count;
}

static const void *store(struct intern *table, const void *bytes, size_t size)
{
	size_t padded = roundup(size + 1, 8);

	if (padded > table->spare_size) {
		table->spare_size = MAX(padded, CHUNK_SIZE);
		table->spare = xcalloc(table->spare_size, 1);
		array_push(&table->chunks, table->spare);
	}

	char *copy = table->spare;

	table->spare += padded;
	table->spare_size -= padded;
	return size ? memcpy(copy, bytes, size) : copy;
}

u32 intern_add(struct intern *table, const void *bytes, size_t size)
{
	u32 kept = table->count - table->forgotten;

	if (kept >= table->slot_count / 4 * 3)
		grow(table);

	u32 hash = hash_bytes(bytes, size);
	struct intern_slot *slot = find_slot(table, hash, bytes, size);

	if (slot->id_plus_one)
		return slot->id_plus_one - 1;
	if (table->fixed_size)
		memcpy(column_item(&table->values, kept, size), bytes, size);
	else
		*column_at(&table->values, kept, struct intern_value) =
			(struct intern_value){ store(table, bytes, size), size };
	*slot = (struct intern_slot){ hash, table->count + 1 };
	return table->count++;
}

u32 intern_add_fixed(struct intern *table, const void *bytes, size_t size)
{
	if (!table->slot_count)
		table->fixed_size = size;
	return intern_add(table, bytes, size);
}

u32 intern_find(const struct intern *table, const void *bytes, size_t size)
{
	if (!table->slot_count)
		return INTERN_ABSENT;
	return find_slot(table, hash_bytes(bytes, size), bytes, size)->id_plus_one - 1;
}
