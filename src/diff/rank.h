/* Tells real changes from noise, and puts them in order. */
#pragma once

#include "diff/diff.h"

/* OLD's times are first multiplied by `scale`. */
void rank_changes(change_list *changes, double scale);

/*
 * A function's change shows as well in its callers, and in what it calls. Of the changes of about
 * one size, the function with the least time altogether is the nearest to the cause.
 */
void put_causes_first(change_list *ranked);
