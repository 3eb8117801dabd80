#include "symbols/open_binary.h"

#include <fcntl.h>

#include "symbols/user_files.h"

struct location {
	u64 mount, inode;
};

static struct location location_of(int fd)
{
	struct statx status;

	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &status))
		return (struct location){ 0 };
	return (struct location){ status.stx_mnt_id, status.stx_ino };
}

static bool is_same_file(int fd, int other_fd)
{
	struct location one = location_of(fd), other = location_of(other_fd);

	return one.inode && one.inode == other.inode && one.mount == other.mount;
}

struct open_binary *open_binary_create(const struct binary_origin *origin, int our_root)
{
	struct open_binary *binary = xcalloc(1, sizeof(*binary));
	auto_free char *root_link = xasprintf("/proc/%d/root", origin->pid);

	*binary = (struct open_binary){
		.fd = fcntl(origin->fd, F_DUPFD_CLOEXEC, 0),
		.path = xstrdup(origin->path),
		.build_id = xstrdup(origin->build_id ?: ""),
		.needs_code = origin->needs_code,
		.mount = location_of(origin->fd).mount,
		.user = { origin->uid, origin->gid },
		.root = origin->pid ? open(root_link, O_PATH | O_CLOEXEC) : -1,
	};
	binary->stamp = file_stamp(binary->fd);
	binary->root_is_unknown = binary->root < 0;
	if (binary->root >= 0 && is_same_file(binary->root, our_root))
		close_at(&binary->root);
	return binary;
}

void open_binary_destroy(struct open_binary *binary)
{
	if (!binary)
		return;
	close_at(&binary->fd);
	close_at(&binary->root);
	free(binary->path);
	free(binary->build_id);
	free(binary);
}

struct identity open_binary_user_here(struct open_binary *binary, int our_root, u64 deadline)
{
	if (binary->root >= 0)
		return IDENTITY_NOBODY;
	/* The process was one of ours if its binary is where it said, through the same mount. */
	if (binary->root_is_unknown) {
		auto_close int fd = open_elf_as(binary->user, our_root, binary->path, deadline);

		binary->root_is_unknown = fd < 0 || !is_same_file(fd, binary->fd);
	}
	return binary->root_is_unknown ? IDENTITY_NOBODY : binary->user;
}
