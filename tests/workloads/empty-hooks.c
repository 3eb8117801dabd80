/* Holds an empty BPF program on each scheduler hook that bprof uses: the floor for its cost. */
#include <linux/bpf.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "workload.h"

int main(void)
{
	const char *hooks[] = { "sched_switch", "sched_waking", "sched_exit_tp" };
	const struct bpf_insn return_zero[] = { { BPF_ALU64 | BPF_MOV | BPF_K },
						{ BPF_JMP | BPF_EXIT } };
	static union bpf_attr load, attach;

	load.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
	load.insns = (uintptr_t)return_zero;
	load.insn_cnt = 2;
	load.license = (uintptr_t) "Dual BSD/GPL";
	for (int i = 0; i < 3; i++) {
		attach.raw_tracepoint.name = (uintptr_t)hooks[i];
		attach.raw_tracepoint.prog_fd =
			syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
		if (syscall(SYS_bpf, BPF_RAW_TRACEPOINT_OPEN, &attach, sizeof(attach)) < 0)
			return perror(hooks[i]), 1;
	}
	return pause();
}
