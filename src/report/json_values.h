/* What the formats that hold JSON share. The caller owns each value that is returned. */
#pragma once

#include <jansson.h>

#include "report/report.h"

json_t *json_printable(const char *raw);
json_t *json_name(const struct report *report, string_id name);
json_t *json_metadata(const struct report *report);
json_t *json_warnings(const struct profile *profile);

/* Writes `lead`, then the value, which it takes. */
void json_write(FILE *out, const char *lead, json_t *value);
