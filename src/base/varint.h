/* Numbers in as few bytes as they need: unsigned LEB128, seven bits a byte from the lowest. */
#pragma once

#include "base/array.h"
#include "base/cursor.h"

static inline void put_varint(byte_array *bytes, u64 value)
{
	array_reserve(bytes, 10);

	u8 *at = bytes->items + bytes->count;

	for (; value >= 0x80; value >>= 7)
		*at++ = value | 0x80;
	*at++ = value;
	bytes->count = at - bytes->items;
}

/* For ids, whose sizes vary too much to guess, so that this has no branch on them. */
static inline void put_varints(byte_array *bytes, const u32 *values, size_t count)
{
	array_reserve(bytes, 5 * count + sizeof(u64));

	u8 *at = bytes->items + bytes->count;

	for (size_t i = 0; i < count; i++) {
		u64 value = values[i], spread = value;
		unsigned more = (31 - __builtin_clz(value | 1)) * 37 >> 8; /* divides by 7 */

		for (unsigned byte = 1; byte < 5; byte++)
			spread += value >> 7 * byte << (8 * byte - 1);
		spread |= 0x80808080 & ((1ULL << 8 * more) - 1);
		memcpy(at, &(u64){ htole64(spread) }, sizeof(u64));
		at += more + 1;
	}
	bytes->count = at - bytes->items;
}

/* As cursor_varint, but with no branch on the size of any number under 2^56. */
static inline __attribute__((always_inline)) u64 take_varint(struct cursor *cursor)
{
	u64 word = ~0ULL;

	if (cursor->left >= sizeof(word))
		memcpy(&word, cursor->at, sizeof(word));
	word = le64toh(word);

	u64 ends = ~word & 0x8080808080808080;

	if (!ends)
		return cursor_varint(cursor);

	unsigned size = __builtin_ctzll(ends) / 8 + 1;

	cursor->at += size;
	cursor->left -= size;
	word &= ends ^ (ends - 1);
	word = (word & 0x007f007f007f007f) | (word & 0x7f007f007f007f00) >> 1;
	word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2;
	return (word & 0x0fffffff) | (word & 0x0fffffff00000000) >> 4;
}

/* Differences wrap round, so that any two values have one. Small ones of either sign stay small. */
static inline u64 zigzag(u64 difference)
{
	return difference << 1 ^ -(difference >> 63);
}

static inline u64 unzigzag(u64 stored)
{
	return stored >> 1 ^ -(stored & 1);
}
