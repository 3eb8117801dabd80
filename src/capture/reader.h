/*
 * Moves all that the CPUs' buffers hold into the ring, as parcels (see parcel.h), and gives each
 * CPU the credit for its next switch events. One that runs out sums them instead: see events.bpf.h.
 */
#pragma once

#include "base/ring.h"
#include "capture/cpu_events.h"
#include "capture/programs.h"

struct reader_cpu {
	struct cpu_events events;
	u64 drained_at; /* its side-band */
	bool has_gap;	/* in its side-band, and not yet reported */
};

struct reader {
	struct ring *ring;
	const struct programs *programs;
	struct reader_cpu *cpus; /* one for each possible CPU */
	bool sheds;		 /* the ring's reader is behind, so no CPU gets credit */
};

/* A ring that suits this many online CPUs. */
struct ring *reader_create_ring(size_t cpus);

/* False if the ring had no room for it all; the rest then waits in the buffers. */
bool reader_pass(struct reader *reader, u64 now);
