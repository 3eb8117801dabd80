/* Values as users type them. Each fails with -EINVAL and a message that shows a right form. */
#pragma once

#include "base/array.h"
#include "base/error.h"

typedef ARRAY(u32) number_list;

/* A whole number from `low` to `high`. */
int parse_number(const char *text, u64 low, u64 high, u64 *out, struct error *error);

/* "10" and "2.5" are seconds; also ns, us, ms, s, m, h and d. */
int parse_duration(const char *text, u64 *out, struct error *error);

/* Bytes, from 4K up: "500M", "2GiB". The units go by 1024. */
int parse_size(const char *text, u64 *out, struct error *error);

/* Appends numbers up to `high`, separated by commas or spaces. */
int parse_numbers(const char *text, u32 high, number_list *out, struct error *error);

/* Appends CPU numbers: as parse_numbers, and also ranges such as 0-3. */
int parse_cpus(const char *text, number_list *out, struct error *error);
