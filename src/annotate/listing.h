/* A function's instructions as text. An unprivileged worker reads the binary. For one thread. */
#pragma once

#include "base/text.h"
#include "base/worker.h"

struct listed_instruction {
	u64 offset, address; /* in the file, and as its headers have it */
	u8 size;
	u32 text; /* in the listing's texts; clean */
};

struct listing {
	ARRAY(struct listed_instruction) instructions; /* by offset */
	text_buffer texts;
};

/* From the offset `start` to the function's end, and at least as far as the offset `last`. */
int listing_read(struct nursery *nursery, int binary, u64 start, u64 last, struct listing *out,
		 struct error *error);
void listing_free(struct listing *listing);

/* The instruction that holds the offset, or the count if none does. */
size_t listing_find(const struct listing *listing, u64 offset);
