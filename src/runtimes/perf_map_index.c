#include "runtimes/perf_map_index.h"

#include "binary/binary.h"

/*
 * A piece goes in the bucket of its start, among buckets at least as large as itself. So at each
 * level only two buckets can hold the piece for an address.
 */
#define LEVELS 7
#define MAX_VISITS 4096

static unsigned bucket_bits(unsigned level)
{
	return 8 + 4 * level;
}

static u64 bucket_key(unsigned level, u64 number)
{
	return number << 3 | level;
}

void jit_index_free(struct jit_index *index)
{
	array_free(&index->pieces);
	array_free(&index->lines);
	intern_free(&index->texts);
	table_free(&index->buckets);
	*index = (struct jit_index){ 0 };
}

size_t jit_index_size(const struct jit_index *index)
{
	return index->pieces.count * sizeof(struct jit_piece) +
	       index->lines.count * sizeof(struct jit_line) +
	       index->buckets.slot_count * sizeof(struct table_slot) + index->text_size +
	       index->texts.count * 2 * sizeof(struct intern_value);
}

u32 jit_index_add_text(struct jit_index *index, const char *text, size_t length)
{
	u32 unseen = index->texts.count, id = intern_add(&index->texts, text, length);

	index->text_size += id == unseen ? length : 0;
	return id;
}

void jit_index_add(struct jit_index *index, struct jit_piece piece)
{
	unsigned level = 0;

	while ((u64)piece.size >> bucket_bits(level))
		level++;
	index->levels |= 1 << level;
	piece.older = (uintptr_t)table_put(&index->buckets,
					   bucket_key(level, piece.start >> bucket_bits(level)),
					   (void *)(index->pieces.count + 1));
	array_push(&index->pieces, piece);
}

/* Goes through several buckets at once, newest piece first. */
struct search {
	u32 heads[2 * LEVELS];
	size_t count;
};

static struct search begin_search(const struct jit_index *index, u64 address)
{
	struct search search = { 0 };

	for (unsigned level = 0; level < LEVELS; level++) {
		for (int back = 0; back < 2 && index->levels >> level & 1; back++) {
			u64 key = bucket_key(level, (address >> bucket_bits(level)) - back);

			search.heads[search.count++] = (uintptr_t)table_get(&index->buckets, key);
		}
	}
	return search;
}

static const struct jit_piece *next_piece(const struct jit_index *index, struct search *search)
{
	u32 *newest = search->heads;

	for (size_t i = 1; i < search->count; i++)
		if (search->heads[i] > *newest)
			newest = &search->heads[i];
	if (!*newest)
		return NULL;

	const struct jit_piece *piece = &index->pieces.items[*newest - 1];

	*newest = piece->older;
	return piece;
}

const struct jit_piece *jit_index_find(const struct jit_index *index, u64 address,
				       struct time_span when, bool *in_doubt)
{
	struct search search = begin_search(index, address);
	const struct jit_piece *found = NULL, *piece;

	*in_doubt = false;
	for (int visits = 1; (piece = next_piece(index, &search)); visits++) {
		bool may_be_it =
			address - piece->start < piece->size && piece->made.from <= when.to;

		*in_doubt =
			visits > MAX_VISITS || (may_be_it && found && found->name != piece->name);
		if (*in_doubt)
			return NULL;
		if (!may_be_it)
			continue;
		found = piece;
		if (piece->made.to <= when.from)
			break;
	}
	return found;
}

const struct jit_line *jit_index_line(const struct jit_index *index, const struct jit_piece *piece,
				      u64 address)
{
	if (!piece->line_count)
		return NULL;

	const struct jit_line *lines = &index->lines.items[piece->first_line];
	size_t count = count_up_to(lines, piece->line_count, sizeof(*lines), address);

	return count ? &lines[count - 1] : NULL;
}
