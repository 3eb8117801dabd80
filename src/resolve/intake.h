/*
 * Takes parcels from the ring and yields their records in order, in place. On the way it lets the
 * tracker hear of threads and mappings, well before their turn. Used by one thread.
 */
#pragma once

#include "base/clock.h"
#include "capture/capture.h"
#include "order/merge.h"
#include "process/tracker.h"

/* A record may reach its buffer this long after its timestamp. */
#define INTAKE_MARGIN (10 * MILLISECOND)

/* Memory that the merge points into: a stretch of the ring, or a census. */
struct holding {
	u64 latest; /* of its records' times */
	u64 ring_position;
	void *census;
};

struct census_end {
	struct record header;
	u64 began_at;
};

struct intake {
	struct ring *ring;
	struct tracker *tracker;
	struct merge early; /* side-band records, on their way to the tracker */
	struct merge records;
	ARRAY(struct holding) parcels, censuses;
	u64 heard_until; /* when the last whole pass began */
	u64 horizon;	 /* records up to here may leave */
	u64 gap_since;	 /* or NEVER */
	u64 lost_records;
	bool wants_census; /* some targets may be unaccounted for */
};

void intake_init(struct intake *intake, struct ring *ring, struct tracker *tracker);
void intake_deinit(struct intake *intake);

/*
 * Takes what the ring holds, up to the end of one pass, and moves the horizon. False if there was
 * nothing. All records up to the old horizon must have been taken by then, and are then given up.
 */
bool intake_refill(struct intake *intake);

/* Takes a census, whose records then leave in their turn. Stores when it ended. */
int intake_take_census(struct intake *intake, struct capture *capture, u64 waits_before,
		       u64 *ended_at);

/*
 * The next records up to the horizon, or NULL. A RECORD_SWITCHES is a single struct
 * switch_event.
 */
static inline const merge_batch *intake_next(struct intake *intake)
{
	return merge_pop(&intake->records, intake->horizon);
}
