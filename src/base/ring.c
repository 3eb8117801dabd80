#include "base/ring.h"

#include <stdatomic.h>
#include <sys/mman.h>

/* Each record follows a word that holds its size, or this to skip the ring's unused end. */
#define SKIP UINT64_MAX
#define CHUNK MIB

/* Positions count all bytes ever written. Each side's are on a cache line of their own. */
struct ring {
	u8 *bytes;
	size_t capacity;
	char gap_before_writer[64];
	_Atomic u64 committed;
	u64 reserved;
	char gap_before_reader[64];
	_Atomic u64 released;
	u64 looked;
};

struct ring *ring_create(size_t capacity)
{
	struct ring *ring = xcalloc(1, sizeof(*ring));

	ring->bytes =
		mmap(NULL, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (ring->bytes == MAP_FAILED)
		abort(); /* as when any other memory runs out */
	ring->capacity = capacity;
	return ring;
}

void ring_destroy(struct ring *ring)
{
	if (ring)
		munmap(ring->bytes, ring->capacity);
	free(ring);
}

static u64 *word_at(const struct ring *ring, u64 position)
{
	return (u64 *)(ring->bytes + (position & (ring->capacity - 1)));
}

static size_t until_end(const struct ring *ring, u64 position)
{
	return ring->capacity - (position & (ring->capacity - 1));
}

static size_t footprint(size_t size)
{
	return sizeof(u64) + roundup(size, sizeof(u64));
}

/*
 * While little flows, the pages that the reader has left behind move ahead of the writer. So only
 * three chunks are resident, and the kernel has none to clear.
 */
static void recycle(struct ring *ring, u64 position, u64 released)
{
	u64 chunk = position - position % CHUNK;

	if (ring->capacity >= 4 * CHUNK && position - released < CHUNK)
		mremap(word_at(ring, chunk - 2 * CHUNK), CHUNK, CHUNK,
		       MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP,
		       word_at(ring, chunk + CHUNK));
}

void *ring_reserve(struct ring *ring, size_t size)
{
	u64 position = atomic_load_explicit(&ring->committed, memory_order_relaxed);
	u64 released = atomic_load_explicit(&ring->released, memory_order_acquire);
	size_t skipped =
		footprint(size) > until_end(ring, position) ? until_end(ring, position) : 0;

	if (position + skipped + footprint(size) - released > ring->capacity)
		return NULL;
	if (position % CHUNK + footprint(size) >= CHUNK)
		recycle(ring, position, released);
	if (skipped)
		*word_at(ring, position) = SKIP;
	position += skipped;
	*word_at(ring, position) = size;
	ring->reserved = position + footprint(size);
	return word_at(ring, position) + 1;
}

void ring_commit(struct ring *ring)
{
	atomic_store_explicit(&ring->committed, ring->reserved, memory_order_release);
}

size_t ring_used(const struct ring *ring)
{
	return atomic_load_explicit(&ring->committed, memory_order_relaxed) -
	       atomic_load_explicit(&ring->released, memory_order_relaxed);
}

const void *ring_look(struct ring *ring, size_t *size)
{
	if (ring->looked == atomic_load_explicit(&ring->committed, memory_order_acquire))
		return NULL;
	if (*word_at(ring, ring->looked) == SKIP)
		ring->looked += until_end(ring, ring->looked);

	const u64 *header = word_at(ring, ring->looked);

	*size = *header;
	ring->looked += footprint(*size);
	return header + 1;
}

u64 ring_position(const struct ring *ring)
{
	return ring->looked;
}

void ring_release(struct ring *ring, u64 position)
{
	atomic_store_explicit(&ring->released, position, memory_order_release);
}

size_t ring_held(const struct ring *ring)
{
	return ring->looked - atomic_load_explicit(&ring->released, memory_order_relaxed);
}

size_t ring_capacity(const struct ring *ring)
{
	return ring->capacity;
}
