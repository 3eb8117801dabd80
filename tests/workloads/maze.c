/*
 * Takes a random path of calls again and again, so that nearly every sample has a stack of its own.
 *   maze CPU_MS
 */
#include "workload.h"

#define DEPTH 24

typedef void room(unsigned depth, unsigned long path);

static inline void wander(unsigned depth, unsigned long path);

// clang-format off
#define ROOM(name) FRAME void name(unsigned depth, unsigned long path) { wander(depth, path); }
#define EIGHT(each, stem) each(stem##0) each(stem##1) each(stem##2) each(stem##3) \
	each(stem##4) each(stem##5) each(stem##6) each(stem##7)
#define ROOMS(each) EIGHT(each, hall_) EIGHT(each, cellar_) EIGHT(each, attic_) EIGHT(each, tower_)
#define LISTED(name) name,

ROOMS(ROOM)
static room *const rooms[] = { ROOMS(LISTED) };
// clang-format on

/* Each room has two doors, and which rooms they lead to depends on the depth. */
static inline __attribute__((always_inline)) void wander(unsigned depth, unsigned long path)
{
	if (depth < DEPTH)
		rooms[(depth * 5 + (path >> (63 - depth)) % 4) % 32](depth + 1, path);
	else
		spin(0.05);
}

int main(int argc, char **argv)
{
	double end = argc > 1 ? atof(argv[1]) : 1000;

	for (unsigned long path = 1; ms_on(CLOCK_PROCESS_CPUTIME_ID) < end;)
		wander(0, path = path * 6364136223846793005UL + 1442695040888963407UL);
}
