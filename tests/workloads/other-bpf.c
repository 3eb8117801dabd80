/* Loads a BPF program of its own, and has the kernel run it for a while. */
#include <linux/bpf.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "workload.h"

#define LENGTH 2000

int main(int argc, char **argv)
{
	static struct bpf_insn code[LENGTH] = { { BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1 } };
	static union bpf_attr load, run;
	static char packet[64];

	for (int i = 1; i < LENGTH - 1; i++)
		code[i] = (struct bpf_insn){ BPF_ALU64 | BPF_MUL | BPF_K, .imm = 12345 };
	code[LENGTH - 1].code = BPF_JMP | BPF_EXIT;
	load.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	load.insns = (uintptr_t)code;
	load.insn_cnt = LENGTH;
	load.license = (uintptr_t) "Dual BSD/GPL";
	strncpy(load.prog_name, argv[1], sizeof(load.prog_name) - 1);
	run.test.prog_fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	run.test.data_in = (uintptr_t)packet;
	run.test.data_size_in = sizeof(packet);
	run.test.repeat = 1000;
	say_ready();
	for (double end = now_ms() + atof(argv[2]); now_ms() < end;)
		if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)))
			return perror("bpf"), 1;
	return 0;
}
