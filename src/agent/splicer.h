/*
 * Joins the streams of several recordings, one after another, into one profile. A thread stays one
 * thread, and a wait one wait, from each to the next if no time lies between them. For one thread.
 */
#pragma once

#include "agent/importer.h"

struct splice {
	s64 shift;   /* is added to its times */
	u32 host;    /* recordings of one host have the same pids */
	u32 stretch; /* and those of one stretch the same serials */
};

struct splicer;

/* What lies outside the profile's run is left out. */
struct splicer *splicer_create(struct profile *profile, struct sink *next);
void splicer_destroy(struct splicer *splicer);

/* The sink for the next recording, all of whose names are in. Checkpoints are not passed on. */
struct sink *splicer_begin(struct splicer *splicer, const struct profile *recorded,
			   struct splice splice);
