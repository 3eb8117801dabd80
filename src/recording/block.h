/*
 * A recording's one container: rows of one kind, stored as separately compressed columns under a
 * checksum. A column that is absent or has run out gives zeros, which is how members are added.
 * Each object here is for one thread at a time.
 */
#pragma once

#include <zstd.h>

#include "base/varint.h"
#include "recording/format.h"

/* A block being filled. A zeroed one is empty. */
struct draft {
	u32 kind, rows;
	byte_array columns[MAX_COLUMNS];
};

void draft_free(struct draft *draft);
size_t draft_size(const struct draft *draft);

/* Appends the block as it is stored. */
void draft_pack(const struct draft *draft, ZSTD_CCtx *compressor, byte_array *out);

static inline void draft_put(struct draft *draft, unsigned column, u64 value)
{
	put_varint(&draft->columns[column], value);
}

/* A block read from a file. A zeroed one is ready for block_read. */
struct block {
	u64 offset, end; /* in the file */
	u32 kind, rows;
	struct cursor columns[MAX_COLUMNS];

	byte_array stored, unpacked;
	ZSTD_DCtx *decompressor;
};

void block_free(struct block *block);

/*
 * Reads the header of the block at `offset`. Fails with -ENODATA if the block does not fit before
 * `limit`, and -EBADMSG if it is past the format's limits.
 */
int block_find(struct block *block, int fd, u64 offset, u64 limit);

/* Reads the rest, and fails with -EBADMSG on a wrong checksum. */
int block_read(struct block *block, int fd);

/* Makes the columns of a block that was read ready. */
int block_unpack(struct block *block);

/* Whether every number taken so far was well formed. */
bool block_is_sound(const struct block *block);

static inline __attribute__((always_inline)) u64 block_get(struct block *block, unsigned column)
{
	struct cursor *cursor = &block->columns[column];

	if (!cursor->left)
		return 0;
	return cursor->at[0] < 0x80 ? cursor_get(cursor, u8) : take_varint(cursor);
}
