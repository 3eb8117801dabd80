/*
 * The one way to read untrusted bytes. A read past the end yields zeros and sets `failed`, which
 * stays set, so a parser checks once after a group of reads. Integers are little-endian.
 */
#pragma once

#include "base/base.h"

struct cursor {
	const u8 *at;
	size_t left;
	bool failed;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
	return (struct cursor){ .at = data, .left = size };
}

/* The next `size` bytes in place, or NULL. */
static inline const void *cursor_take(struct cursor *cursor, size_t size)
{
	const u8 *taken = cursor->at;

	if (size > cursor->left || !taken) {
		cursor->failed = true;
		cursor->left = 0;
		return NULL;
	}
	cursor->at += size;
	cursor->left -= size;
	return taken;
}

/* A copy that starts `offset` bytes further on. */
static inline struct cursor cursor_at(struct cursor cursor, size_t offset)
{
	cursor_take(&cursor, offset);
	return cursor;
}

static inline bool cursor_read(struct cursor *cursor, void *out, size_t size)
{
	const void *bytes = cursor_take(cursor, size);

	if (bytes)
		memcpy(out, bytes, size);
	else
		memset(out, 0, size);
	return bytes;
}

#define cursor_get(cursor, type)                              \
	({                                                    \
		type value_;                                  \
		cursor_read(cursor, &value_, sizeof(value_)); \
		value_;                                       \
	})

/* Unsigned LEB128. */
static inline u64 cursor_varint(struct cursor *cursor)
{
	u64 value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		u8 byte = cursor_get(cursor, u8);

		value |= (u64)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	cursor->failed = true;
	return 0;
}

/* A NUL-terminated string in place, or "". */
static inline const char *cursor_string(struct cursor *cursor)
{
	size_t length = cursor->left ? strnlen((const char *)cursor->at, cursor->left) : 0;

	return cursor_take(cursor, length + 1) ?: "";
}
