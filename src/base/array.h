/* A growing array of any type. A zeroed one is empty. Growth moves the items. */
#pragma once

#include "base/base.h"

#define ARRAY(type)                                                   \
	struct {                                                      \
		type *items; /* NOLINT(bugprone-macro-parentheses) */ \
		size_t count, capacity;                               \
	}

/* Makes room for `more` items beyond the count. */
#define array_reserve(array, more)                                                        \
	do {                                                                              \
		size_t needed_ = (array)->count + (more);                                 \
		if (needed_ > (array)->capacity || !(array)->items) {                     \
			(array)->capacity = MAX(needed_, 2 * (array)->capacity + 4);      \
			(array)->items = xreallocarray((array)->items, (array)->capacity, \
						       sizeof(*(array)->items));          \
		}                                                                         \
	} while (0)

/* Adds `more` uninitialised items, and yields the first. */
#define array_extend(array, more)                        \
	({                                               \
		size_t more_ = (more);                   \
		array_reserve(array, more_);             \
		(array)->count += more_;                 \
		(array)->items + (array)->count - more_; \
	})

#define array_push(array, ...)                                   \
	do {                                                     \
		__typeof__(*(array)->items) item_ = __VA_ARGS__; \
		*array_extend(array, 1) = item_;                 \
	} while (0)

#define array_append(array, source, length)                          \
	do {                                                         \
		size_t length_ = (length);                           \
		if (length_)                                         \
			memcpy(array_extend(array, length_), source, \
			       length_ * sizeof(*(array)->items));   \
	} while (0)

#define array_sort(array, compare)                                                               \
	do {                                                                                     \
		if ((array)->count)                                                              \
			qsort((array)->items, (array)->count, sizeof(*(array)->items), compare); \
	} while (0)

#define array_free(array) (free((array)->items), memset(array, 0, sizeof(*(array))))

// NOLINTBEGIN(bugprone-macro-parentheses)
#define array_for_each(item, array)                              \
	for (__typeof__(*(array)->items) *item = (array)->items; \
	     item && item < (array)->items + (array)->count; item++)
// NOLINTEND(bugprone-macro-parentheses)

/* For an array on the stack: the items come first, so freeing the first member frees it. */
#define auto_array cleanup(free_at)

typedef ARRAY(u8) byte_array;
