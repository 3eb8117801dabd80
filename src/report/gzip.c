#include "report/gzip.h"

#include <libdeflate.h>

/* Higher levels take several times as long to save a tenth. */
#define LEVEL 1

byte_array gzip_bytes(const byte_array *plain)
{
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(LEVEL);
	byte_array packed = { 0 };

	if (!compressor)
		abort();
	array_reserve(&packed, libdeflate_gzip_compress_bound(compressor, plain->count));
	packed.count = libdeflate_gzip_compress(compressor, plain->items, plain->count,
						packed.items, packed.capacity);
	libdeflate_free_compressor(compressor);
	return packed;
}
