/* xxHash, inlined so that it is fitted to sizes that are known. */
#pragma once

#include "base/base.h"

#ifndef __clang_analyzer__ /* it is not ours to analyse */
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

static inline u64 hash_bytes(const void *bytes, size_t size)
{
	return XXH3_64bits(bytes, size);
}
