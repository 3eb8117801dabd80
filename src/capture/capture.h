/*
 * The kernel's side of a profile, and the reader thread that moves its records into a ring as
 * parcels (see parcel.h). One other thread makes these calls and reads the ring.
 */
#pragma once

#include "base/ring.h"
#include "capture/programs.h"

struct capture;

/* Finds what can be found wrong without touching the kernel. */
int capture_check(const struct capture_options *options, struct error *error);

/* Opens the buffers. From here on no mapping or BPF program goes unheard. */
int capture_create(const struct capture_options *options, struct capture **out,
		   struct error *error);
/* Loads BPF and starts the reader. Threads become targets with the first census. */
int capture_start(struct capture *capture, struct error *error);
/* Ends the reader, and takes the hooks and timers off the machine. */
void capture_stop(struct capture *capture);
void capture_destroy(struct capture *capture);

/* The time on the clock that records use. */
u64 capture_now(const struct capture *capture);
/* CLOCK_MONOTONIC less that clock. */
s64 capture_clock_offset(const struct capture *capture);
u64 capture_period(const struct capture *capture);
struct programs *capture_programs(struct capture *capture);
u64 capture_lost_records(const struct capture *capture);

struct ring *capture_ring(struct capture *capture);
/* An eventfd that the reader adds to after each pass. */
int capture_news_fd(const struct capture *capture);
/* Asks for a pass now. */
void capture_hurry(struct capture *capture);
/* Has an unhurried reader keep the usual pace for a while. */
void capture_keep_pace(struct capture *capture);
