/*
 * What one process's JIT has said of its code: which piece lay where, and when. Addresses are
 * reused, and the times may be known only roughly. A zeroed index is empty.
 */
#pragma once

#include "base/intern.h"
#include "base/table.h"

struct time_span {
	u64 from, to;
};

/* It holds up to the next one's address. */
struct jit_line {
	u64 address;
	u32 source; /* in `texts` */
	u32 line;
};

struct jit_piece {
	u64 start;
	struct time_span made; /* it was put there at some time in this span */
	u32 size;
	u32 name; /* in `texts` */
	u32 first_line, line_count;
	u32 older; /* 1 + the index of the previous piece of its bucket, or 0 */
};

struct jit_index {
	ARRAY(struct jit_piece) pieces; /* in the order in which they were told */
	ARRAY(struct jit_line) lines;
	struct intern texts;
	struct table buckets; /* 1 + the index of the newest piece */
	u32 levels;	      /* a bit for each size of bucket in use */
	size_t text_size;
};

void jit_index_free(struct jit_index *index);
/* Roughly, in bytes. */
size_t jit_index_size(const struct jit_index *index);

u32 jit_index_add_text(struct jit_index *index, const char *text, size_t length);
void jit_index_add(struct jit_index *index, struct jit_piece piece);

static inline const char *jit_index_text(const struct jit_index *index, u32 text)
{
	return intern_get(&index->texts, text).bytes;
}

/*
 * The piece at an address throughout a span of time. NULL if there is none, or if it may have been
 * either of two with different names, which sets `in_doubt`. Valid until the next addition.
 */
const struct jit_piece *jit_index_find(const struct jit_index *index, u64 address,
				       struct time_span when, bool *in_doubt);

/* NULL if the piece has no line there. */
const struct jit_line *jit_index_line(const struct jit_index *index, const struct jit_piece *piece,
				      u64 address);
