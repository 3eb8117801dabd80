/* How far a profile can be trusted, in words. */
#pragma once

#include "report/report.h"

/* "815 samples, 99.8% whole stacks", and whatever was summed or lost. */
void describe_quality(text_buffer *text, const struct quality *quality);

/* What was profiled, as the user named it. */
void describe_target(text_buffer *text, const struct report *report);

/* "Wall-clock time, filtered". */
void describe_measure(text_buffer *text, const struct report *report);

/* Why the report has no entries, as a sentence. */
void describe_emptiness(text_buffer *text, const struct report *report);
