/*
 * A lock-free queue of variable-size records, for one writing thread and one reading thread.
 * Records are contiguous and 8-aligned. The reader may look well ahead of what it has released.
 */
#pragma once

#include "base/base.h"

struct ring;

/* `capacity` is a power of two. An empty ring has room for any record under half of it. */
struct ring *ring_create(size_t capacity);
void ring_destroy(struct ring *ring);

/* Room for a record, or NULL if the ring is too full. The reader sees it after the commit. */
void *ring_reserve(struct ring *ring, size_t size);
void ring_commit(struct ring *ring);
/* Bytes that have been committed and not released. */
size_t ring_used(const struct ring *ring);

/* The next record not yet looked at, or NULL. It stays valid until it is released. */
const void *ring_look(struct ring *ring, size_t *size);
/* The place just after the last record looked at. */
u64 ring_position(const struct ring *ring);
/* Gives back the records before that place. */
void ring_release(struct ring *ring, u64 position);
/* The bytes looked at and not yet released. */
size_t ring_held(const struct ring *ring);
size_t ring_capacity(const struct ring *ring);
