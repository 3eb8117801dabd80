/* A sink that hands the stream to two others, which it borrows. */
#pragma once

#include "profile/stream.h"

struct tee {
	struct sink sink;
	struct sink *first, *second;
};

struct sink *tee_init(struct tee *tee, struct sink *first, struct sink *second);
