/* Judges stacks by the names of their functions. Used by one thread at a time. */
#pragma once

#include <stdatomic.h>

#include "base/id_map.h"
#include "view/filters.h"

struct function_judge {
	const pattern_list *patterns;	 /* borrowed; by enum side */
	const struct proguard *proguard; /* borrowed, or NULL */
	atomic_bool names_are_final;	 /* any thread may set it */
	struct column name_verdicts;	 /* by string */
	id_map frame_verdicts;		 /* once names are final */
};

bool function_judge_keeps(struct function_judge *judge, const struct profile *profile,
			  stack_id user, stack_id kernel);

/* Forgets the profile. */
void function_judge_clear(struct function_judge *judge);
