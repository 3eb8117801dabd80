/* Seeded random numbers, so that a property test fails the same way each time. */
#pragma once

#include "base/base.h"

/* From 0 to bound - 1. `state` starts as the seed. */
static inline u64 random_below(u64 *state, u64 bound)
{
	*state = *state * 6364136223846793005 + 1442695040888963407;
	return (unsigned __int128)*state * bound >> 64;
}
