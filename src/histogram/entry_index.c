#include "histogram/entry_index.h"

#include "base/hash.h"

struct entry_slot {
	u32 hash;
	u32 index_plus_one;
};

void entry_index_free(struct entry_index *index)
{
	free(index->slots);
	*index = (struct entry_index){ 0 };
}

/* The first from `at` on that is empty, or has that hash. */
static size_t next_candidate(const struct entry_index *index, u32 hash, size_t at)
{
	size_t mask = index->slot_count - 1;

	while (index->slots[at & mask].index_plus_one && index->slots[at & mask].hash != hash)
		at++;
	return at & mask;
}

static void grow(struct entry_index *index)
{
	size_t count = MAX(2 * index->slot_count, 4 * ENTRY_BATCH);
	struct entry_slot *slots = xcalloc(count, sizeof(*slots));

	for (const struct entry_slot *old = index->slots;
	     old && old < index->slots + index->slot_count; old++) {
		size_t at = old->hash & (count - 1);

		if (!old->index_plus_one)
			continue;
		while (slots[at].index_plus_one)
			at = (at + 1) & (count - 1);
		slots[at] = *old;
	}
	free(index->slots);
	index->slots = slots;
	index->slot_count = count;
}

static u32 find(struct entry_index *index, entry_list *list, const struct entry_key *key, u32 hash,
		size_t at)
{
	for (;; at++) {
		struct entry_slot *slot = &index->slots[at = next_candidate(index, hash, at)];

		if (!slot->index_plus_one) {
			array_push(list, (struct entry){ *key });
			*slot = (struct entry_slot){ hash, list->count };
		}
		if (!memcmp(&list->items[slot->index_plus_one - 1].key, key, sizeof(*key)))
			return slot->index_plus_one - 1;
	}
}

void entry_index_find(struct entry_index *index, entry_list *list, const struct entry_key *keys,
		      size_t count, u32 *indexes)
{
	u32 hashes[ENTRY_BATCH];

	if (list->count + count > index->slot_count / 2)
		grow(index);
	for (size_t i = 0; i < count; i++) {
		hashes[i] = hash_bytes(&keys[i], sizeof(*keys));
		__builtin_prefetch(&index->slots[hashes[i] & (index->slot_count - 1)]);
	}
	for (size_t i = 0; i < count; i++) {
		u32 number = index->slots[indexes[i] = next_candidate(index, hashes[i], hashes[i])]
				     .index_plus_one;

		if (number) {
			__builtin_prefetch(&list->items[number - 1].key);
			__builtin_prefetch(&list->items[number - 1].tally.estimated);
		}
	}
	for (size_t i = 0; i < count; i++)
		indexes[i] = find(index, list, &keys[i], hashes[i], indexes[i]);
}
