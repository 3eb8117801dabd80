/* Writes Protocol Buffers: a message is its fields, appended in any order. */
#pragma once

#include "base/varint.h"

enum {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2,
};

/* Zero is what a missing field means. */
static inline void protobuf_number(byte_array *message, unsigned field, u64 value)
{
	if (!value)
		return;
	put_varint(message, field << 3 | WIRE_VARINT);
	put_varint(message, value);
}

static inline void protobuf_bytes(byte_array *message, unsigned field, const void *bytes,
				  size_t size)
{
	put_varint(message, field << 3 | WIRE_BYTES);
	put_varint(message, size);
	array_append(message, bytes, size);
}

/* Adds an inner message, or packed varints, and empties `inner` for its next use. */
static inline void protobuf_nest(byte_array *message, unsigned field, byte_array *inner)
{
	protobuf_bytes(message, field, inner->items, inner->count);
	inner->count = 0;
}
