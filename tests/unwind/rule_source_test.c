#include "unwind/rule_source.h"

#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "binary/sample.h"

static struct nursery *nursery;
static struct rule_source *source;

static void start(void)
{
	struct error error;

	cr_assert(!nursery_create(&nursery, &error), "%s", error.message);
	source = rule_source_create(nursery);
}

static void stop(void)
{
	rule_source_destroy(source);
	nursery_destroy(nursery);
}

TestSuite(rule_source, .init = start, .fini = stop);

static bool has_rules(u32 file, int fd, u32 block)
{
	const struct rule_row *rows;
	size_t count = rule_source_read(source, file, fd, block, &rows);

	cr_assert(count && !rows[0].start);
	return count > 1 || rows[0].rule.kind != RULE_NONE;
}

static int open_made(const char *command)
{
	return open(shell_ok("rm -f made; %s; echo -n $PWD/made", command), O_RDWR);
}

static int open_sample(void)
{
	return open_made("cp " SAMPLES "/bfd-static made");
}

/* The worker is this process's only grandchild, but for the command that looks for it. */
static void signal_worker(int number)
{
	pid_t worker = atoi(shell_ok("pgrep -x bprof-worker -P $(pgrep -d, -P %d)", getpid()));

	cr_assert(worker > 0 && !kill(worker, number));
}

Test(rule_source, a_closed_file_can_be_read_again)
{
	auto_close int fd = open_sample();

	cr_assert(has_rules(1, fd, 1));
	rule_source_close(source, 1);
	cr_assert(has_rules(1, fd, 2));
	cr_assert(!has_rules(1, fd, UINT32_MAX));
}

Test(rule_source, reads_the_vdso_from_its_image)
{
	const Elf64_Ehdr *image = (void *)getauxval(AT_SYSINFO_EHDR);
	auto_close int fd = memfd_create("vdso", 0);

	cr_assert(write(fd, image, image->e_shoff + image->e_shnum * sizeof(Elf64_Shdr)) > 0);
	cr_assert(has_rules(1, fd, 0));
}

Test(rule_source, what_is_not_a_native_binary_has_none)
{
	static const char *const commands[] = {
		"touch made",
		"echo text >made",
		"truncate -s 100G made",
		"head -c 100 /bin/bash >made",
		"echo 'int f(void) { return 1; }' | clang --target=i386-linux-gnu -fuse-ld=lld -shared -nostdlib -xc - -o made",
	};

	for (u32 i = 0; i < COUNT_OF(commands); i++) {
		auto_close int fd = open_made(commands[i]);

		cr_assert(fd >= 0 && !has_rules(i, fd, 0), "%s", commands[i]);
	}
}

Test(rule_source, a_huge_sparse_binary_has_its_rules)
{
	auto_close int fd = open_sample();

	cr_assert(!ftruncate(fd, 100 * KIB * MIB));
	cr_assert(has_rules(1, fd, 1));
}

Test(rule_source, a_file_cut_short_while_open_costs_only_its_own_rules)
{
	auto_close int sound = open_sample(), cut = open_sample();

	cr_assert(has_rules(1, sound, 1) && has_rules(2, cut, 1));
	cr_assert(!ftruncate(cut, 0));
	cr_assert(!has_rules(2, cut, 2));
	cr_assert(has_rules(1, sound, 2));
}

Test(rule_source, no_file_is_blamed_for_a_worker_that_died_idle)
{
	auto_close int fd = open_sample();

	cr_assert(has_rules(1, fd, 1));
	signal_worker(SIGKILL);
	cr_assert(has_rules(1, fd, 2));
}

Test(rule_source, a_file_that_stalls_the_worker_is_not_tried_again)
{
	auto_close int fd = open_sample();

	cr_assert(has_rules(1, fd, 1));
	signal_worker(SIGSTOP);
	cr_assert(!has_rules(2, fd, 1));
	cr_assert(has_rules(1, fd, 1));
	cr_assert(!has_rules(2, fd, 1));
}

Test(rule_source, rows_that_could_mislead_the_walk_are_refused)
{
	static const struct rule_row seconds[] = {
		{ 0 },
		{ RULE_BLOCK_SIZE },
		{ 1, { RULE_CLONE + 1 } },
		{ 1, { RULE_CFA, .flags = 4 } },
		{ 1, { RULE_CFA, .cfa_register = REG_COUNT } },
		{ 1, { RULE_CFA, .index_register = REG_COUNT } },
		{ 1, { RULE_CFA, .return_address = { -1, PLACE_IN_REGISTER } } },
		{ 1, { RULE_CFA, .fp = { REG_COUNT, PLACE_IN_REGISTER } } },
		{ 1, { RULE_CFA, .base = { 0, PLACE_IN_REGISTER + 1 } } },
	};
	struct rule_row rows[2] = { { 0 }, { 1, { RULE_CFA } } };

	cr_assert(rule_rows_are_valid(rows, sizeof(rows)));
	cr_assert(!rule_rows_are_valid(rows, 0) && !rule_rows_are_valid(rows, sizeof(rows) - 1));
	cr_assert(!rule_rows_are_valid(rows + 1, sizeof(*rows)));
	for (size_t i = 0; i < COUNT_OF(seconds); i++) {
		rows[1] = seconds[i];
		cr_assert(!rule_rows_are_valid(rows, sizeof(rows)), "row %zu", i);
	}
}
