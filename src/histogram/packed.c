#include "histogram/packed.h"

#include "base/varint.h"

#define CHUNK_SIZE (32 * KIB)
#define LARGEST_ENTRY ((size_t)(1 + PACKED_FIELDS) * 10)

/* An entry as numbers. Those that change most come first, where a change is marked in one byte. */
union row {
	u64 fields[PACKED_FIELDS];
	struct {
		u64 user, kernel, weight, last, thread, state_and_flags, waits;
		u64 longest, wait_kind, cpu, waker, waker_user, waker_kernel, lock, lock_owner;
		u64 open_for;
	};
};

union number {
	double real;
	u64 bits;
};

_Static_assert(sizeof(struct entry) == 88, "a new member of an entry needs a place in a row");

static union row row_of(const struct entry *entry)
{
	const struct entry_key *key = &entry->key;
	const struct tally *tally = &entry->tally;

	return (union row){
		.user = key->user,
		.kernel = key->kernel,
		.weight = tally->weight,
		.last = tally->last,
		.thread = key->thread,
		.state_and_flags = (key->flags * STATE_COUNT + key->state) * 2 + tally->estimated,
		/* A whole number ends in zeros, so it is short when turned round. */
		.waits = __builtin_bswap64((union number){ tally->waits }.bits),
		.longest = tally->longest,
		.wait_kind = key->reason * LENGTH_CLASSES + key->length_class,
		.cpu = key->cpu,
		.waker = key->waker,
		.waker_user = key->waker_user,
		.waker_kernel = key->waker_kernel,
		.lock = key->lock,
		.lock_owner = key->lock_owner,
		.open_for = tally->open_for,
	};
}

static struct entry entry_of(const union row *row)
{
	return (struct entry){
		.key.user = row->user,
		.key.kernel = row->kernel,
		.key.thread = row->thread,
		.key.waker = row->waker,
		.key.waker_user = row->waker_user,
		.key.waker_kernel = row->waker_kernel,
		.key.lock = row->lock,
		.key.lock_owner = row->lock_owner,
		.key.cpu = row->cpu,
		.key.state = row->state_and_flags / 2 % STATE_COUNT,
		.key.reason = row->wait_kind / LENGTH_CLASSES,
		.key.length_class = row->wait_kind % LENGTH_CLASSES,
		.key.flags = row->state_and_flags / 2 / STATE_COUNT,
		.tally.weight = row->weight,
		.tally.waits = (union number){ .bits = __builtin_bswap64(row->waits) }.real,
		.tally.longest = row->longest,
		.tally.last = row->last,
		.tally.open_for = row->open_for,
		.tally.estimated = row->state_and_flags % 2,
	};
}

void packed_free(struct packed_entries *packed)
{
	array_for_each(chunk, &packed->chunks)
		array_free(chunk);
	array_free(&packed->chunks);
	*packed = (struct packed_entries){ 0 };
}

static byte_array *chunk_with_room(struct packed_entries *packed)
{
	size_t count = packed->chunks.count;

	if (count && packed->chunks.items[count - 1].count + LARGEST_ENTRY <= CHUNK_SIZE)
		return &packed->chunks.items[count - 1];
	array_push(&packed->chunks, (byte_array){ 0 });
	array_reserve(&packed->chunks.items[count], CHUNK_SIZE);
	return &packed->chunks.items[count];
}

void packed_append(struct packed_entries *packed, const struct entry *entry)
{
	byte_array *chunk = chunk_with_room(packed);
	union row row = row_of(entry);
	u32 changed = 0;

	for (unsigned i = 0; i < PACKED_FIELDS; i++)
		changed |= (row.fields[i] != packed->fields[i]) << i;
	put_varint(chunk, changed);
	for (; changed; changed &= changed - 1) {
		unsigned i = __builtin_ctz(changed);

		put_varint(chunk, zigzag(row.fields[i] - packed->fields[i]));
		packed->fields[i] = row.fields[i];
	}
	packed->count++;
}

size_t packed_size(const struct packed_entries *packed)
{
	size_t size = 0;

	array_for_each(chunk, &packed->chunks)
		size += chunk->count;
	return size;
}

bool packed_read(struct packed_reader *reader, struct entry *out)
{
	if (reader->chunk == reader->from->chunks.count)
		return false;

	byte_array *chunk = &reader->from->chunks.items[reader->chunk];
	struct cursor bytes = cursor_at(cursor_over(chunk->items, chunk->count), reader->offset);
	union row row;

	for (u32 changed = cursor_varint(&bytes); changed; changed &= changed - 1)
		reader->fields[__builtin_ctz(changed)] += unzigzag(cursor_varint(&bytes));
	memcpy(&row, reader->fields, sizeof(row));
	*out = entry_of(&row);
	reader->offset = bytes.left ? chunk->count - bytes.left : 0;
	reader->chunk += !bytes.left;
	if (!bytes.left && reader->consumes)
		array_free(chunk);
	return true;
}
