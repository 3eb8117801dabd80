#include <criterion/criterion.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

#include "base/ring.h"
#include "support/random.h"

#define CAPACITY 4096

/* Record number n has a size and contents that follow from n alone. */
static size_t size_of(u64 number)
{
	u64 seed = number * 0x9e3779b97f4a7c15;

	return random_below(&seed, number % 8 ? 100 : CAPACITY / 2 - 16);
}

static bool write_record(struct ring *ring, u64 number)
{
	u8 *bytes = ring_reserve(ring, size_of(number));

	if (!bytes)
		return false;
	for (size_t i = 0; i < size_of(number); i++)
		bytes[i] = number + i;
	ring_commit(ring);
	return true;
}

static bool is_record(const u8 *bytes, size_t size, u64 number)
{
	for (size_t i = 0; i < size; i++)
		if (bytes[i] != (u8)(number + i))
			return false;
	return size == size_of(number) && (uintptr_t)bytes % 8 == 0;
}

Test(ring, held_records_stay_whole_through_wraps_and_fills)
{
	struct ring *ring = ring_create(CAPACITY);
	struct {
		const u8 *bytes;
		size_t size;
		u64 position;
	} held[CAPACITY];
	u64 seed = 7, written = 0, looked = 0, released = 0, refusals = 0;

	for (int step = 0; step < 100000; step++) {
		u64 action = random_below(&seed, 3);

		if (action == 0 && write_record(ring, written)) {
			written++;
		} else if (action == 0) {
			cr_assert(released < written, "an empty ring refused a record");
			refusals++;
		} else if (action == 1) {
			size_t slot = looked % CAPACITY;

			held[slot].bytes = ring_look(ring, &held[slot].size);
			held[slot].position = ring_position(ring);
			cr_assert(!held[slot].bytes == (looked == written));
			looked += !!held[slot].bytes;
		} else if (released < looked) {
			size_t slot = released % CAPACITY;

			cr_assert(is_record(held[slot].bytes, held[slot].size, released++));
			ring_release(ring, held[slot].position);
		}
	}
	cr_assert(refusals > 100 && released > 10000);
	ring_destroy(ring);
}

Test(ring, holds_exactly_its_capacity_and_hides_what_is_not_committed)
{
	struct ring *ring = ring_create(CAPACITY);
	size_t size, count = 0;

	cr_assert(ring_reserve(ring, 8) && !ring_look(ring, &size));
	for (; ring_reserve(ring, 24); count++)
		ring_commit(ring);
	cr_assert(count == CAPACITY / (8 + 24));
	while (ring_look(ring, &size))
		count--;
	cr_assert(!count && ring_held(ring) == CAPACITY && !ring_reserve(ring, 0));
	ring_destroy(ring);
}

#define THREADED_RECORDS 30000

static void *write_all(void *ring)
{
	for (u64 number = 0; number < THREADED_RECORDS; number++)
		while (!write_record(ring, number))
			sched_yield();
	return NULL;
}

Test(ring, carries_every_record_between_two_threads)
{
	struct ring *ring = ring_create(16 * CAPACITY);
	pthread_t writer;

	pthread_create(&writer, NULL, write_all, ring);
	for (u64 number = 0; number < THREADED_RECORDS; number++) {
		const u8 *bytes;
		size_t size;

		while (!(bytes = ring_look(ring, &size)))
			sched_yield();
		cr_assert(is_record(bytes, size, number));
		ring_release(ring, ring_position(ring));
	}
	pthread_join(writer, NULL);
	ring_destroy(ring);
}

Test(ring, a_trickle_through_a_large_ring_stays_whole_in_a_few_pages)
{
	const size_t capacity = 16 * MIB, page = getpagesize();
	struct ring *ring = ring_create(capacity);
	auto_free u8 *resident = xcalloc(capacity / page, 1);
	u8 *start = (u8 *)ring_reserve(ring, 0) - sizeof(u64);
	size_t size, pages = 0;

	/* The reader stays most of a megabyte behind, for more than two laps. */
	for (u64 number = 0; number < 600; number++) {
		memset(ring_reserve(ring, 60000), (u8)number, 60000);
		ring_commit(ring);
		if (number < 15)
			continue;

		const u8 *bytes = ring_look(ring, &size);

		cr_assert(bytes[0] == (u8)(number - 15) && !memcmp(bytes, bytes + 1, size - 1));
		ring_release(ring, ring_position(ring));
	}
	cr_assert_eq(mincore(start, capacity, resident), 0);
	for (size_t i = 0; i < capacity / page; i++)
		pages += resident[i] & 1;
	cr_assert_leq(pages * page, capacity / 2);
	ring_destroy(ring);
}
