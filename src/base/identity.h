/* Giving up root, for good, in one thread or in the whole process. */
#pragma once

#include "base/base.h"

struct identity {
	uid_t uid;
	gid_t gid;
};

#define IDENTITY_NOBODY ((struct identity){ 65534, 65534 })

static inline struct identity our_identity(void)
{
	return (struct identity){ geteuid(), getegid() };
}

/* Who ran sudo, if its variables say. The group is -1 if they lack it. */
bool sudo_identity(struct identity *out);

/*
 * Leaves the calling thread only that user's access to files. Without the right to be another
 * user, it keeps our own, less any capability.
 */
int thread_become(struct identity user);

/* Leaves the process no capability and no way to gain one, and makes root nobody. */
int process_become_nobody(void);
