/* Tells real changes from noise, and puts them in order. */
#pragma once

#include "diff/diff.h"

/* Completes the diff's changes, which have their times and variances, and sorts them. */
void diff_rank(struct diff *diff, bool every_stack);
