/*
 * Single-steps programs, and checks at each instruction that the rules lead through the calls that
 * are really open. This reaches the prologues, stubs and start-up code that samples miss.
 */
#include <link.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "bpf/step.h"
#include "unwind/instructions.h"
#include "unwind/rule_reader.h"

struct code {
	struct range range;
	u64 offset;
	char path[256];
	struct rule_reader *reader;
};

/* What a return must restore. */
struct caller {
	u64 pc, sp;
};

struct tracee {
	pid_t pid;
	bool is_from_start;
	ARRAY(struct code) code;
	ARRAY(struct caller) callers;
	size_t steps, cut;
};

static bool read_stack(void *memory, __u64 address, __u64 *word)
{
	const struct tracee *tracee = memory;

	return process_vm_readv(tracee->pid, &(struct iovec){ word, sizeof(*word) }, 1,
				&(struct iovec){ (void *)address, sizeof(*word) }, 1, 0) > 0;
}

static struct registers registers_of(const struct tracee *tracee)
{
	struct user_regs_struct r;

	ptrace(PTRACE_GETREGSET, tracee->pid, NT_PRSTATUS, &(struct iovec){ &r, sizeof(r) });
#ifdef ARCH_X86_64
	struct registers registers = { .pc = r.rip,
				       .values = { r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp,
						   r.rsp, r.r8, r.r9, r.r10, r.r11, r.r12, r.r13,
						   r.r14, r.r15 } };
#else
	struct registers registers = { .pc = r.pc, .values[REG_SP] = r.sp };

	memcpy(registers.values, r.regs, sizeof(r.regs));
#endif
	registers.known = ALL_REGISTERS;
	registers.interrupted = true;
	return registers;
}

static struct caller caller_from(struct registers registers)
{
	return (struct caller){ registers.pc, registers.values[REG_SP] };
}

static const struct code *code_at(struct tracee *tracee, u64 pc)
{
	array_for_each(known, &tracee->code)
		if (range_has(known->range, pc))
			return known;
	for (char *text = shell_ok("cat /proc/%d/maps", tracee->pid), *line;
	     (line = next_line(&text));) {
		struct code code = { 0 };

		sscanf(line, "%lx-%lx %*s %lx %*s %*s %255s", &code.range.start, &code.range.end,
		       &code.offset, code.path);
		if (!range_has(code.range, pc))
			continue;
		code.reader = reader_open(
			code.path[0] == '/' ?
				code.path :
				shell_ok(
					"dd if=/proc/%d/mem of=vdso iflag=skip_bytes,count_bytes skip=%lu "
					"count=%lu && echo -n $PWD/vdso",
					tracee->pid, code.range.start, range_size(code.range)));
		array_push(&tracee->code, code);
		return code_at(tracee, pc);
	}
	cr_assert_fail("nothing is mapped at %#lx", pc);
	return NULL;
}

static u64 offset_in(const struct code *code, u64 pc)
{
	return pc - code->range.start + code->offset;
}

static u64 address_in(const struct code *code, u64 pc)
{
	u64 address = 0;

	binary_address_of(code->reader->binary, offset_in(code, pc), &address);
	return address;
}

static bool is_same(struct caller a, struct caller b)
{
	return a.pc == b.pc && a.sp == b.sp;
}

static void check_walk(struct tracee *tracee, struct registers registers)
{
	tracee->steps++;
	for (size_t depth = tracee->callers.count; depth || tracee->is_from_start; depth--) {
		const struct code *code = code_at(tracee, lookup_address(&registers));
		u64 address = address_in(code, lookup_address(&registers));
		struct rule rule = rule_at(code->reader, address);
		enum walk_end end = step(&registers, &rule, tracee);

		if (end == WALK_CUT || !depth) {
			tracee->cut += end != WALK_WHOLE;
			return;
		}
		if (end == WALK_WHOLE ||
		    !is_same(caller_from(registers), tracee->callers.items[depth - 1]))
			cr_assert_fail("a wrong step from %#lx in %s", address, code->path);
	}
}

/* Returns the signal that stopped it, or 0 when it has ended. */
static int resume(const struct tracee *tracee, int request, long signal)
{
	int status;

	ptrace(request, tracee->pid, NULL, signal);
	waitpid(tracee->pid, &status, 0);
	return WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
}

/* A handler is entered as if the signal trampoline had called it. */
static void enter_handler(struct tracee *tracee, const struct machine *machine, int signal)
{
	struct rule rule = leaf_rule(machine, 0);

	array_push(&tracee->callers, caller_from(registers_of(tracee)));
	resume(tracee, PTRACE_SINGLESTEP, signal);

	struct registers registers = registers_of(tracee);

	step(&registers, &rule, tracee);
	array_push(&tracee->callers, caller_from(registers));
}

static void step_to_the_end(struct tracee *tracee)
{
	const struct machine *machine =
		machine_of(code_at(tracee, registers_of(tracee).pc)->reader->binary);
	struct decoder *decoder = decoder_create(machine);

	for (int signal = SIGTRAP; signal; signal = resume(tracee, PTRACE_SINGLESTEP, 0)) {
		if (signal == SIGUSR1 || signal == SIGUSR2)
			enter_handler(tracee, machine, signal);
		else if (signal != SIGTRAP)
			continue;

		struct registers registers = registers_of(tracee);
		struct caller here = caller_from(registers);
		const struct code *code = code_at(tracee, here.pc);
		struct cursor bytes =
			cursor_at(code->reader->binary->image, offset_in(code, here.pc));
		struct instruction instruction = decoder_take(decoder, &bytes, here.pc);
		size_t depth = tracee->callers.count;

		if (depth && is_same(here, tracee->callers.items[depth - 1]))
			tracee->callers.count--;
		/* musl's loader jumps to the program, and leaves its own calls open. */
		if (address_in(code, here.pc) == code->reader->binary->header.e_entry)
			tracee->callers.count = 0;
		check_walk(tracee, registers);
		here.pc += instruction.size;
		if (instruction.control == CALLS)
			array_push(&tracee->callers, here);
	}
	decoder_destroy(decoder);
}

static void expect_right_at_every_step(const char *workload, bool is_from_start, double most_cut)
{
	auto_free char *path = xasprintf(WORKLOADS "/%s", workload);
	struct tracee tracee = { fork(), is_from_start };

	if (!tracee.pid) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execve(path, (char *[]){ path, "0", NULL }, (char *[]){ NULL });
		_exit(127);
	}
	waitpid(tracee.pid, NULL, 0);
	ptrace(PTRACE_SETOPTIONS, tracee.pid, NULL, PTRACE_O_EXITKILL);
	if (!is_from_start)
		cr_assert(resume(&tracee, PTRACE_CONT, 0) == SIGURG);
	step_to_the_end(&tracee);
	cr_expect(tracee.steps > 1000 && tracee.cut <= tracee.steps * most_cut,
		  "%s: %zu of %zu steps are cut", workload, tracee.cut, tracee.steps);
	array_for_each(code, &tracee.code)
		reader_close(code->reader);
	array_free(&tracee.code);
	array_free(&tracee.callers);
}

Test(every_step, through_the_loader_and_the_start_files)
{
	expect_right_at_every_step("frames-lld-pie", true, 0.001);
	expect_right_at_every_step("frames-mold-static", true, 0.001);
}

Test(every_step, through_each_linkers_stubs_and_the_lazy_resolver)
{
	expect_right_at_every_step("frames-bfd-fixed", false, 0.001);
	expect_right_at_every_step("frames-gold-static", false, 0.001);
	expect_right_at_every_step("frames-mold-shared", false, 0.001);
}

Test(every_step, through_code_without_rules)
{
	expect_right_at_every_step("frames-bare", false, 0.02);
	expect_right_at_every_step("frames-bare-stripped", false, 0.01);
	expect_right_at_every_step("frames-musl-static", true, 0.02);
	expect_right_at_every_step("frames-musl", true, 0.02);
}

Test(every_step, through_openssls_assembly)
{
	expect_right_at_every_step("crypto", false, 0.001);
}
