/* Profiles programs whose stacks are known, under each kind of frame and from each kind of link. */
#include "support/measure.h"

#define FROM_MAIN "^[^;]*;_start;([^;]*;){1,2}main;"
#define IN_LIBC "([^;]*;){1,6}"
#define CUT "\\[truncated\\]"

static char *profile(const char *command)
{
	return shell_ok("$BPROF mixed --folded --no-inline -- %s", command);
}

/* All of the time in `leaf` that has the frame `among` is under `stack`, and there is some. */
static void expect_under(const char *folded, const char *name, const char *among, const char *stack,
			 const char *leaf)
{
	double all = folded_ms(folded, ";%s;(.*;)?%s(;|$)", among, leaf);

	cr_expect(all > 0 && folded_ms(folded, "%s%s(;|$)", stack, leaf) == all,
		  "%s: %s is not under %s in:\n%.6000s", name, leaf, stack, folded);
}

/* On the CPU and off it. */
static void expect_work(const char *folded, const char *name, const char *among, const char *stack)
{
	expect_under(folded, name, among, stack, "work;spin");
	expect_under(folded, name, among, stack, "work;nap");
}

static void expect_whole(const char *folded, const char *name, double least_share)
{
	cr_expect(1 - folded_share(folded, ".", CUT) >= least_share, "%s:\n%.6000s", name, folded);
}

enum {
	HAS_RULES = 1,
	HAS_GLIBC = 2
};

static void expect_every_frame(const char *variant, unsigned traits)
{
	auto_free char *command = xasprintf("$W/frames-%s 8", variant);
	char *folded = profile(command);

	expect_work(folded, variant, "variable_frame", FROM_MAIN "dispatch;variable_frame;");
	expect_work(folded, variant, "compare", FROM_MAIN "called_back;" IN_LIBC "compare;");
	expect_work(folded, variant, "finish", FROM_MAIN "ends_in_call;finish;");
	expect_work(folded, variant, "in_thread", "^[^;]*;([^;[]*;){2}in_thread;");
	expect_work(folded, variant, "inner_handler",
		    FROM_MAIN "(on_alternate_stack;)?signalled;" IN_LIBC "outer_handler;" IN_LIBC
			      "inner_handler;");
	cr_expect(folded_ms(folded, ";on_alternate_stack;.*;work;nap;") > 0, "%s", variant);
	if (traits & HAS_GLIBC) {
		expect_work(folded, variant, "in_context", "^[^;]*;[^;[]*;in_context;");
		cr_expect(folded_ms(folded, FROM_MAIN "vforks;_*vfork;") > 0, "%s", variant);
	}
	if (traits & HAS_RULES)
		expect_work(folded, variant, "realigned", FROM_MAIN "realigned;");
	else
		expect_work(folded, variant, "realigned", "(" FROM_MAIN "|" CUT ";)realigned;");
}

static void expect_every_link(const char *linker)
{
	static const char *const kinds[] = { "pie", "fixed", "static", "shared" };

	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		auto_free char *variant = xasprintf("%s-%s", linker, kinds[i]);

		expect_every_frame(variant, HAS_RULES | HAS_GLIBC);
	}
}

Test(unwind, programs_linked_by_bfd)
{
	expect_every_link("bfd");
}

Test(unwind, programs_linked_by_gold)
{
	expect_every_link("gold");
}

Test(unwind, programs_linked_by_lld)
{
	expect_every_link("lld");
}

Test(unwind, programs_linked_by_mold)
{
	expect_every_link("mold");
}

Test(unwind, musl)
{
	expect_every_frame("musl", HAS_RULES);
	expect_every_frame("musl-static", HAS_RULES);
}

Test(unwind, rules_only_in_debug_frame)
{
	expect_every_frame("debug-frame", HAS_RULES | HAS_GLIBC);
}

Test(unwind, no_rules_at_all)
{
	expect_every_frame("bare", HAS_GLIBC);
	expect_every_frame("bare-fp", HAS_GLIBC);
}

Test(unwind, plt_stubs_and_the_vdso)
{
	static const char *const linkers[] = { "bfd", "gold", "lld", "mold" };

	for (size_t i = 0; i < COUNT_OF(linkers); i++) {
		auto_free char *command = xasprintf("$W/frames-%s-pie 100 calls", linkers[i]);
		char *folded = profile(command);

		expect_under(folded, linkers[i], "calls_library", FROM_MAIN "calls_library;",
			     "pthread_getconcurrency@plt");
		expect_under(folded, linkers[i], "reads_clock",
			     FROM_MAIN "reads_clock;clock_gettime;", "[^;]*(vdso|__kernel_)[^;]*");
	}
}

Test(unwind, the_lazy_resolver)
{
	expect_under(profile("env LD_BIND_NOT=1 $W/frames-lld-pie 50 calls"), "lld",
		     "calls_library", FROM_MAIN "calls_library;_dl_runtime_resolve[^;]*;",
		     "_dl_fixup");
}

Test(unwind, threads_as_they_are_born)
{
	expect_whole(profile("$W/frames-bfd-pie 200 threads"), "glibc", 0.97);
	expect_whole(profile("$W/frames-musl-static 200 threads"), "musl", 0.97);
}

Test(unwind, openssls_assembly)
{
	char *folded = profile("$W/crypto 300");

	expect_whole(folded, "crypto", 0.99);
	cr_expect(folded_ms(folded, FROM_MAIN "hashes;SHA512_Update;") > 0);
	cr_expect(folded_ms(folded, FROM_MAIN "multiplies;BN_mod_mul_montgomery;") > 0);
}

#define FROM_GO_MAIN "^[^;]*;runtime.goexit[^;]*;runtime.main;main.main;"

/* Only the stack in use is copied, so a walk crosses to another once BPF has learned the way. */
static void expect_whole_up_to_a_switch(const char *folded, const char *name)
{
	double cut = folded_ms(folded, CUT);
	double at_switch = folded_ms(
		folded, CUT ";(runtime.(systemstack|asmcgocall|cgocallback|nanotime1)|time.now)");

	cr_expect(cut - at_switch < folded_ms(folded, ".") / 100, "%s:\n%.6000s", name, folded);
}

static void expect_go(const char *name)
{
	auto_free char *command = xasprintf("$W/%s", name);
	char *folded = profile(command);

	expect_whole_up_to_a_switch(folded, name);
	expect_under(folded, name, "main.computes", FROM_GO_MAIN "(.*;)?main.repeat;main.computes;",
		     "main.leaf");
	cr_expect(folded_ms(folded, FROM_GO_MAIN "main.sleepsInKernel;syscall.Nanosleep;") > 0,
		  "%s", name);
	cr_expect(folded_ms(folded, FROM_GO_MAIN "main.repeat;main.readsClock;.*(vdso|__kernel_)") >
			  0,
		  "%s", name);
	cr_expect(folded_ms(folded, FROM_GO_MAIN "main.repeat;main.signalled;.*;runtime.sigtramp") >
			  0,
		  "%s", name);
	cr_expect(folded_ms(folded, "runtime.goexit.*;runtime.systemstack[^;]*;runtime") > 0, "%s",
		  name);
	/* The thread of a parked goroutine waits in the scheduler, with none of its frames. */
	cr_expect(folded_ms(folded, "^[^;]*;runtime.mcall;runtime.park_m;runtime.schedule;") > 0,
		  "%s", name);
	assert_absent(folded, "main.parks.*runtime.schedule");
}

Test(unwind, go)
{
	expect_go("gopher");
	expect_go("gopher-stripped");
}

Test(unwind, go_calling_c_calling_go)
{
	const char *in_c =
		FROM_GO_MAIN "main.callsC;.*runtime.asmcgocall[^;]*;(_cgo_[^;]*;)?c_entry;";
	char *folded = profile("$W/gopher-cgo");

	expect_whole_up_to_a_switch(folded, "cgo");
	cr_expect(folded_ms(folded, "%sc_spins", in_c) > 0);
	cr_expect(folded_ms(folded, "%sc_sleeps;", in_c) > 0);
	cr_expect(folded_ms(folded, "%s.*;main.calledBack;main.repeat;", in_c) > 0);
	cr_expect(folded_ms(folded, "%s.*;main.calledBack;main.sleepsInKernel;", in_c) > 0);
	assert_at_least(
		folded_share(
			folded, ";c_after_move;c_spins",
			"^[^;]*;runtime.goexit.*;main.movesStack;[^;]*;runtime.cgocall;runtime.asmcgocall"),
		0.5);
}
