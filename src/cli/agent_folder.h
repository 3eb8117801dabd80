/*
 * The agent's folder of recordings, kept under a size and an age. It removes only files that are
 * named as windows are, and one agent at a time may use it.
 */
#pragma once

#include "base/error.h"

struct folder_limits {
	u64 size, age;
};

struct agent_folder;

/* Makes it if need be. The path is borrowed. */
int agent_folder_open(const char *path, struct folder_limits limits, struct agent_folder **out,
		      struct error *error);
void agent_folder_close(struct agent_folder *folder);

/* Makes room, and copies in the window that starts at that wall-clock time. */
int agent_folder_add(struct agent_folder *folder, u64 start, int fd, struct error *error);
