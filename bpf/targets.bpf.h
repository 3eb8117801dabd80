/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Who is profiled, and under which ids. Tasks are passed to the global functions as plain
 * addresses, so that the verifier checks each of them once.
 */
#pragma once

#include "thread.bpf.h"

#define MAX_ANCESTORS 256
#define MAX_CGROUP_DEPTH 64

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1); /* the number of targets */
	__type(key, struct target_key);
	__type(value, __u8);
} targets SEC(".maps");

/*
 * Learned from the first census, which bprof itself runs. Nothing is a target before that.
 * Volatile, or clang splits it into variables whose BTF older kernels refuse.
 */
static volatile struct {
	struct pid_namespace *pid_namespace;
	__u32 level;
	struct file *program; /* shared with what bprof forks, until that executes */
} self;

static __u64 last_serial;

static __always_inline struct upid id_at_level(struct pid *pid, __u64 level)
{
	struct upid id = {};

	bpf_probe_read_kernel(&id, sizeof(id),
			      (void *)pid + bpf_core_field_offset(pid->numbers) +
				      level * bpf_core_type_size(struct upid));
	return id;
}

static __always_inline void learn_self(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct pid *pid = BPF_CORE_READ(task, thread_pid);

	self.program = BPF_CORE_READ(task, mm, exe_file);
	self.level = BPF_CORE_READ(pid, level);
	self.pid_namespace = id_at_level(pid, self.level).ns;
}

/* The thread's id in bprof's pid namespace, or 0 if it is not visible there. */
__noinline int visible_tid(__u64 address)
{
	struct task_struct *task = (void *)address;
	struct pid *pid = BPF_CORE_READ(task, thread_pid);

	if (!pid || !self.pid_namespace || BPF_CORE_READ(pid, level) < self.level)
		return 0;

	struct upid id = id_at_level(pid, self.level);

	return id.ns == self.pid_namespace ? id.nr : 0;
}

static __always_inline __u32 visible_pid(struct task_struct *task)
{
	return visible_tid((__u64)BPF_CORE_READ(task, group_leader));
}

static __always_inline bool is_wanted(enum target_kind kind)
{
	return settings.target_kinds >> kind & 1;
}

static __always_inline bool is_listed(enum target_kind kind, __u64 id)
{
	struct target_key key = { .kind = kind };

	key.id = id;
	return is_wanted(kind) && bpf_map_lookup_elem(&targets, &key);
}

/* A listed id means the task that had it when profiling began, not one that reuses it. */
static __always_inline bool is_listed_task(enum target_kind kind, struct task_struct *task)
{
	return is_listed(kind, visible_tid((__u64)task)) &&
	       BPF_CORE_READ(task, start_time) <= settings.started_at;
}

struct search {
	void *at;
	bool found;
};

static long visit_ancestor(__u32 generation, struct search *search)
{
	struct task_struct *task = search->at;

	search->found = is_listed_task(TARGET_PROCESS, BPF_CORE_READ(task, group_leader));
	search->at = BPF_CORE_READ(task, real_parent);
	return search->found || search->at == task;
}

static long visit_cgroup(__u32 depth, struct search *search)
{
	struct cgroup *cgroup = search->at;

	search->found = is_listed(TARGET_CGROUP, BPF_CORE_READ(cgroup, kn, id));
	search->at = BPF_CORE_READ(cgroup, self.parent, cgroup);
	return search->found || !search->at;
}

/* Whether the task is a target by its ids or ancestry, which it then remains. */
__noinline int is_target_for_good(__u64 address)
{
	struct search search = { .at = (void *)address };

	if (settings.everything)
		return true;
	if (is_wanted(TARGET_THREAD) && is_listed_task(TARGET_THREAD, search.at))
		return true;
	if (is_wanted(TARGET_PROCESS))
		bpf_loop(settings.inherit ? MAX_ANCESTORS : 1, visit_ancestor, &search, 0);
	return search.found;
}

/* Whether the task is a target by its cgroup or its process's name, which may change. */
__noinline int is_target_for_now(__u64 address, const struct thread_record *record)
{
	struct task_struct *task = (void *)address;
	struct target_key key = { .kind = TARGET_NAME };
	struct search search = {};

	if (is_wanted(TARGET_NAME) && record) {
		__builtin_memcpy(key.name, record->process_name, NAME_SIZE);
		if (bpf_map_lookup_elem(&targets, &key))
			return true;
	}
	if (is_wanted(TARGET_CGROUP)) {
		search.at = BPF_CORE_READ(task, cgroups, dfl_cgrp);
		bpf_loop(MAX_CGROUP_DEPTH, visit_cgroup, &search, 0);
	}
	return search.found;
}

/* Every thread of a process arrives at the same number, and an exec adds one to it. */
static __always_inline __u64 image_of(struct task_struct *task)
{
	return BPF_CORE_READ(task, group_leader, start_time) * 0x9e3779b97f4a7c15ULL +
	       ((__u64)BPF_CORE_READ(task, tgid) << 32) + BPF_CORE_READ(task, self_exec_id);
}

/* Fills in all that the task itself says. False if bprof cannot see it. */
__noinline int describe_task(__u64 address, struct thread_record *record)
{
	struct task_struct *task = (void *)address;
	struct pid *pid = BPF_CORE_READ(task, thread_pid);

	if (!record)
		return false;
	record->header.kind = RECORD_THREAD;
	record->header.time = bpf_ktime_get_ns();
	record->image = image_of(task);
	record->cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp, kn, id);
	record->tid = visible_tid(address);
	record->pid = visible_pid(task);
	record->parent_pid = visible_pid(BPF_CORE_READ(task, real_parent));
	record->inner_tid = id_at_level(pid, BPF_CORE_READ(pid, level)).nr;
	record->uid = BPF_CORE_READ(task, real_cred, uid.val);
	record->gid = BPF_CORE_READ(task, real_cred, gid.val);
	record->own = BPF_CORE_READ(task, mm, exe_file) == self.program;
	record->has_user_space = !(BPF_CORE_READ(task, flags) & PF_KTHREAD);
	record->wait.cpu = BPF_CORE_READ(task, thread_info.cpu);
	BPF_CORE_READ_STR_INTO(&record->name, task, comm);
	BPF_CORE_READ_STR_INTO(&record->process_name, task, group_leader, comm);
	return record->tid != 0;
}

/*
 * Makes the task a target. It counts as waiting from now, until a switch says otherwise.
 * Not inlined, or its caller's deepest chain of calls would need more stack than BPF has.
 */
static __noinline struct thread *adopt(struct task_struct *task, const struct thread_record *record,
				       bool for_good)
{
	__u32 point = bpf_get_prandom_u32() % UNIT;
	struct thread initial = {
		.wait = { .left_at = record->header.time,
			  .cpu = record->wait.cpu,
			  .state = KERNEL_RUNNABLE },
		.serial = __sync_fetch_and_add(&last_serial, 1) % (BYSTANDER_SERIAL - 1) + 1,
		.own = record->own,
		.to_point = point,
		.after_point = UNIT - point,
		.for_good = for_good,
		.image = record->image,
	};
	struct thread *thread = create_thread(task, &initial);

	if (!thread)
		count_loss(-ENOMEM, 1);
	return thread;
}
