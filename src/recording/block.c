#include "recording/block.h"

#include <libdeflate.h>

#define COMPRESSION_LEVEL 3

struct block_header {
	u32 checksum; /* of all that follows it */
	u32 kind, rows, size;
};

_Static_assert(sizeof(struct block_header) == BLOCK_HEADER_SIZE, "no padding");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "headers are copied as they are");

static u32 checksum(const u8 *block, size_t size)
{
	return libdeflate_crc32(0, block + sizeof(u32), size - sizeof(u32));
}

static size_t least_size(size_t rows, size_t unpacked)
{
	return howmany(rows * BLOCK_WORK_PER_ROW + unpacked, BLOCK_WORK_PER_BYTE);
}

void draft_free(struct draft *draft)
{
	for (size_t i = 0; i < MAX_COLUMNS; i++)
		array_free(&draft->columns[i]);
	draft->rows = 0;
}

size_t draft_size(const struct draft *draft)
{
	size_t size = 0;

	for (size_t i = 0; i < MAX_COLUMNS; i++)
		size += draft->columns[i].count;
	return size;
}

static u8 *add_column(byte_array *out, size_t id, size_t size, size_t stored_size)
{
	put_varint(out, id);
	put_varint(out, size);
	put_varint(out, stored_size);
	return array_extend(out, stored_size);
}

/* Returns the unpacked size. */
static size_t pack_column(const byte_array *column, size_t id, ZSTD_CCtx *compressor,
			  byte_array *out)
{
	size_t size = column->count;

	while (size && !column->items[size - 1])
		size--;
	if (!size)
		return 0;

	auto_free u8 *packed = xreallocarray(NULL, size, 1);
	/* It fails unless it saves something. */
	size_t packed_size = ZSTD_compressCCtx(compressor, packed, size - 1, column->items, size,
					       COMPRESSION_LEVEL);

	if (ZSTD_isError(packed_size))
		memcpy(add_column(out, id, size, size), column->items, size);
	else
		memcpy(add_column(out, id, size, packed_size), packed, packed_size);
	return size;
}

void draft_pack(const struct draft *draft, ZSTD_CCtx *compressor, byte_array *out)
{
	struct block_header header = { .kind = draft->kind, .rows = draft->rows };
	size_t start = out->count, unpacked = 0;

	array_extend(out, sizeof(header));
	for (size_t i = 1; i < MAX_COLUMNS; i++)
		unpacked += pack_column(&draft->columns[i], i, compressor, out);

	size_t least_end = start + least_size(draft->rows, unpacked);

	if (out->count < least_end) {
		size_t padding = least_end - out->count;

		memset(add_column(out, 0, padding, padding), 0, padding);
	}
	header.size = out->count - start - sizeof(header);
	memcpy(out->items + start, &header, sizeof(header));
	header.checksum = checksum(out->items + start, out->count - start);
	memcpy(out->items + start, &header, sizeof(header));
}

void block_free(struct block *block)
{
	array_free(&block->stored);
	array_free(&block->unpacked);
	ZSTD_freeDCtx(block->decompressor);
}

static int read_at(int fd, void *bytes, size_t size, u64 offset)
{
	ssize_t got = TEMP_FAILURE_RETRY(pread(fd, bytes, size, offset));

	return got < 0 ? -errno : (size_t)got < size ? -ENODATA : 0;
}

int block_find(struct block *block, int fd, u64 offset, u64 limit)
{
	struct block_header header;
	int result = read_at(fd, &header, sizeof(header), offset);

	block->offset = offset;
	if (result)
		return result;
	if (header.size > BLOCK_MAX_SIZE || header.rows > BLOCK_MAX_ROWS)
		return -EBADMSG;
	block->end = offset + sizeof(header) + header.size;
	block->kind = header.kind;
	block->rows = header.rows;
	block->stored.count = 0;
	array_append(&block->stored, (u8 *)&header, sizeof(header));
	return block->end > limit ? -ENODATA : 0;
}

int block_read(struct block *block, int fd)
{
	size_t size = block->end - block->offset - BLOCK_HEADER_SIZE;
	int result = read_at(fd, array_extend(&block->stored, size), size,
			     block->offset + BLOCK_HEADER_SIZE);
	struct cursor stored = cursor_over(block->stored.items, block->stored.count);

	if (result)
		return result;
	return cursor_get(&stored, u32) == checksum(block->stored.items, block->stored.count) ?
		       0 :
		       -EBADMSG;
}

/* Points the columns at their stored bytes. */
static int list_columns(struct block *block, size_t sizes[MAX_COLUMNS])
{
	struct cursor rest =
		cursor_at(cursor_over(block->stored.items, block->stored.count), BLOCK_HEADER_SIZE);
	size_t total = 0;

	memset(block->columns, 0, sizeof(block->columns));
	while (rest.left) {
		u64 id = cursor_varint(&rest);
		u64 size = cursor_varint(&rest);
		u64 stored_size = cursor_varint(&rest);
		const u8 *bytes = cursor_take(&rest, stored_size);

		if (rest.failed || size > BLOCK_MAX_SIZE || stored_size > size)
			return -EBADMSG;
		if (!id || id >= MAX_COLUMNS)
			continue;
		block->columns[id] = cursor_over(bytes, stored_size);
		sizes[id] = size;
		total += size;
	}
	if (total > BLOCK_MAX_SIZE || block->stored.count < least_size(block->rows, total))
		return -EBADMSG;
	array_reserve(&block->unpacked, total);
	return 0;
}

int block_unpack(struct block *block)
{
	size_t sizes[MAX_COLUMNS] = { 0 };

	if (list_columns(block, sizes))
		return -EBADMSG;
	if (!block->decompressor && !(block->decompressor = ZSTD_createDCtx()))
		return -ENOMEM;

	u8 *room = block->unpacked.items;

	for (size_t i = 0; i < MAX_COLUMNS; i++) {
		struct cursor *column = &block->columns[i], magic = *column;

		if (column->left == sizes[i])
			continue;
		/* The magic number keeps out the decoders of zstd's older formats. */
		if (cursor_get(&magic, u32) != ZSTD_MAGICNUMBER ||
		    ZSTD_findFrameCompressedSize(column->at, column->left) != column->left ||
		    ZSTD_decompressDCtx(block->decompressor, room, sizes[i], column->at,
					column->left) != sizes[i])
			return -EBADMSG;
		*column = cursor_over(room, sizes[i]);
		room += sizes[i];
	}
	return 0;
}

bool block_is_sound(const struct block *block)
{
	for (size_t i = 0; i < MAX_COLUMNS; i++)
		if (block->columns[i].failed)
			return false;
	return true;
}
