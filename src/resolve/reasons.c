#include "resolve/reasons.h"

#define MAX_CLUES 12

/* Parts of function names, since whole ones change from one kernel to the next. */
static const char *const clues[REASON_COUNT][MAX_CLUES] = {
	[REASON_LOCK] = { "futex", "mutex_lock", "rwsem_", "down_read", "down_write", "semtimedop",
			  "sys_flock", "fcntl_setlk" },
	[REASON_DISK] = { "io_schedule", "folio_wait", "folio_lock", "_on_buffer", "jbd2_", "blk_",
			  "submit_bio", "balance_dirty", "fsync", "fdatasync", "writeback",
			  "xlog_" },
	[REASON_POLL] = { "ep_poll", "epoll_", "sys_select", "sys_pselect", "sys_poll", "sys_ppoll",
			  "io_cqring_wait", "io_getevents" },
	[REASON_NETWORK] = { "sk_wait", "sk_stream", "sock_", "tcp_", "udp_", "inet_", "unix_",
			     "skb_wait", "netlink_", "rpc_wait" },
	[REASON_PIPE] = { "pipe_", "fifo_open" },
	[REASON_SLEEP] = { "nanosleep", "sigsuspend", "sigtimedwait", "sys_pause" },
	[REASON_CHILD] = { "kernel_wait", "sys_wait", "vfork", "kernel_clone" },
	[REASON_PAGE_FAULT] = { "handle_mm_fault", "page_fault", "do_mem_abort" },
};

static bool points_to(const char *function, enum wait_reason reason)
{
	for (size_t i = 0; i < MAX_CLUES && clues[reason][i]; i++)
		if (strstr(function, clues[reason][i]))
			return true;
	return false;
}

enum wait_reason reason_from_stack(const char *const *functions, size_t depth)
{
	/* A fault waits for a disk or a lock, but the program asked for neither. */
	for (size_t i = 0; i < depth; i++)
		if (points_to(functions[i], REASON_PAGE_FAULT))
			return REASON_PAGE_FAULT;
	for (size_t i = 0; i < depth; i++)
		for (int reason = 0; reason < REASON_COUNT; reason++)
			if (points_to(functions[i], reason))
				return reason;
	return REASON_OTHER;
}
