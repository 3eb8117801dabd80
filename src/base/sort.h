/*
 * Sorts items that are too many and too scattered to compare in pairs. An item's key is a sequence
 * of words, which are fetched for many items at once, and only while those items still tie.
 */
#pragma once

#include "base/base.h"

struct sort_item {
	u64 word;
	u32 index;
};

/* Sets word number `level` of items that agree in all before it. False if they have no more. */
typedef bool sort_words(struct sort_item *items, size_t count, size_t level, const void *context);

/* The indexes from 0 to `count`, lowest key first. Equal keys stay in order. The caller frees. */
u32 *sort_order(size_t count, sort_words *fetch, const void *context);

/* The other way round: where each index comes in that order. */
u32 *sort_ranks(size_t count, sort_words *fetch, const void *context);

/* Moves the items of an array into an order, which is used up. */
void sort_arrange(void *items, size_t count, size_t size, u32 *order);

/* For the strings of a struct intern. */
sort_words sort_texts;

/* Word number `level` of some bytes, such that they sort as by memcmp, with zeros after the end. */
static inline u64 sort_word_of_bytes(const void *bytes, size_t size, size_t level)
{
	size_t start = MIN(level * sizeof(u64), size);
	u64 word = 0;

	memcpy(&word, (const u8 *)bytes + start, MIN(size - start, sizeof(word)));
	return be64toh(word);
}
