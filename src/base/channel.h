/*
 * Messages over a stream socket, each with at most one descriptor. The other end may be hostile,
 * so sizes are capped and every call has a deadline (NEVER for none).
 */
#pragma once

#include "base/array.h"

#define CHANNEL_MAX_MESSAGE (64 * MIB)

/* `fd` is -1 for none, and stays the caller's. */
int channel_send(int channel, const void *bytes, size_t size, int fd, u64 deadline);

/*
 * Replaces `message`. Stores the descriptor that came with it, or -1, in `fd`; with a NULL `fd`
 * it is closed. Fails with -EPIPE when the other end is gone, or -ETIMEDOUT.
 */
int channel_receive(int channel, byte_array *message, int *fd, u64 deadline);
