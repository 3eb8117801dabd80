#include "base/identity.h"

#include <grp.h>
#include <linux/capability.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/parse.h"

static bool read_id(const char *variable, u32 *out)
{
	u64 id;

	if (parse_number(getenv(variable) ?: "", 0, UINT32_MAX - 1, &id, &(struct error){ 0 }))
		return false;
	*out = id;
	return true;
}

bool sudo_identity(struct identity *out)
{
	if (!read_id("SUDO_UID", &out->uid))
		return false;
	if (!read_id("SUDO_GID", &out->gid))
		out->gid = (gid_t)-1;
	return true;
}

static int drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return syscall(SYS_capset, &header, none) ? -errno : 0;
}

/* These are the raw calls, since glibc's would change every thread. */
int thread_become(struct identity user)
{
	if (!user.uid && !geteuid())
		return 0;
	if (!geteuid()) {
		if (syscall(SYS_setgroups, 0, NULL))
			return -errno;
		setfsgid(user.gid);
		setfsuid(user.uid);
		if ((uid_t)setfsuid(-1) != user.uid || (gid_t)setfsgid(-1) != user.gid)
			return -EPERM;
	}
	return drop_capabilities();
}

int process_become_nobody(void)
{
	uid_t uid = IDENTITY_NOBODY.uid;
	gid_t gid = IDENTITY_NOBODY.gid;

	if (!geteuid() &&
	    (setgroups(0, NULL) || setresgid(gid, gid, gid) || setresuid(uid, uid, uid)))
		return -errno;
	if (drop_capabilities() || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_DUMPABLE, 0))
		return -errno;
	return 0;
}
