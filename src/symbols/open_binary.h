/* A binary that waits to be named, with where its debug files may be and who may read them. */
#pragma once

#include "base/file.h"
#include "base/identity.h"
#include "symbols/namer.h"

struct open_binary {
	int fd;
	char *path;
	char *build_id; /* that it must have, or "" */
	bool needs_code;
	struct file_stamp stamp;
	u64 mount;
	struct identity user;
	int root;	      /* its process's, or -1 if that is ours or unknown */
	bool root_is_unknown; /* the process was gone */
	u32 hung_sources;     /* a bit for each enum source that is not to be tried again */
};

/* Waits for no file system. */
struct open_binary *open_binary_create(const struct binary_origin *origin, int our_root);
void open_binary_destroy(struct open_binary *binary);

/* As whom to open the paths that it gives, under our root. Root in a container is nobody there. */
struct identity open_binary_user_here(struct open_binary *binary, int our_root, u64 deadline);
