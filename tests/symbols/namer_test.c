#include <criterion/criterion.h>
#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "support/random.h"
#include "symbols/naming.h"

#define PROGRAM PROGRAMS "/layers"

static struct naming naming;

static void start(void)
{
	naming = naming_start((struct namer_options){ 0 });
}

static void end(void)
{
	naming_end(&naming);
}

TestSuite(namer, .init = start, .fini = end);

static const char *ask_busy_loop(file_id file)
{
	return naming_ask(&naming, file, offset_of_busy_loop(PROGRAM));
}

static u64 offset_of(const char *program, const char *symbol)
{
	return offset_of_address(program, symbol_address(program, symbol));
}

Test(namer, a_file_is_described_by_what_names_it_has)
{
	const struct {
		const char *path, *functions;
		enum file_names names;
	} files[] = {
		{ "whole", LAYERS, FILE_NAMES_DEBUG_INFO },
		{ "symbols", "outer", FILE_NAMES_SYMBOLS },
		{ "stripped", "?", FILE_NAMES_STRIPPED },
		{ "text", "?", FILE_NAMES_UNREADABLE },
	};

	shell_ok(
		"cp %s whole && strip -g -o symbols whole && strip -o stripped whole && seq 9999 > text",
		PROGRAM);
	for (size_t i = 0; i < COUNT_OF(files); i++) {
		file_id file = naming_open(&naming, files[i].path);

		cr_expect_str_eq(ask_busy_loop(file), files[i].functions);

		struct file_details details = profile_file_details(naming.profile, file);

		cr_expect_eq(details.names, files[i].names);
		cr_expect_str_eq(profile_string(naming.profile, details.build_id),
				 build_id_of(files[i].path));
	}
}

Test(namer, a_frame_without_a_name_knows_where_its_function_starts)
{
	const char *program = PROGRAMS "/layers-lld";

	shell_ok("strip -o stripped %s", program);

	file_id file = naming_open(&naming, "stripped");
	frame_id inside = naming_request(&naming, file, offset_of_busy_loop(program));
	frame_id outside = naming_request(&naming, file, 1ull << 40);

	namer_finish(naming.namer, -1);
	cr_expect_eq(profile_frame_name(naming.profile, inside)->function_start,
		     offset_of(program, "outer"));
	cr_expect_eq(profile_frame_name(naming.profile, outside)->function_start, 1ull << 40);
}

static void expect_data(const char *program, const char *global, u64 distance, const char *name)
{
	struct frame data = { offset_of(program, global) + distance, naming_open(&naming, program),
			      FRAME_DATA };
	frame_id frame = profile_add_frame(naming.profile, data);

	namer_request(naming.namer, frame);
	namer_finish(naming.namer, -1);
	cr_expect_str_eq(frame_functions(naming.profile, frame), name, "%s", program);
}

Test(namer, data_is_named_for_the_global_that_holds_it)
{
	const char *programs[] = { PROGRAM, PROGRAM "-gold", PROGRAM "-lld" };

	for (size_t i = 0; i < COUNT_OF(programs); i++) {
		expect_data(programs[i], "ledger", 0, "ledger");
		expect_data(programs[i], "table", 0x40, "table+0x40");
		expect_data(programs[i], "table", 1 << 20, "?");
	}
}

Test(namer, the_c_library_has_the_names_in_its_manual)
{
	const char *names[] = { "read", "malloc", "free", "pthread_mutex_lock", "clock_nanosleep" };
	struct link_map *libc = dlopen("libc.so.6", RTLD_LAZY);
	file_id file = naming_open(&naming, libc->l_name);

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const char *functions =
			naming_ask(&naming, file, offset_of(libc->l_name, names[i]));

		cr_expect(strcspn(functions, ";") == strlen(names[i]) &&
				  !strncmp(functions, names[i], strlen(names[i])),
			  "%s", functions);
	}
	cr_expect_eq(profile_file_details(naming.profile, file).names, FILE_NAMES_DEBUG_INFO);
}

Test(namer, the_vdso_is_told_from_the_c_library)
{
	const Elf64_Ehdr *image = (const void *)getauxval(AT_SYSINFO_EHDR);
	auto_free char *path = xasprintf("%s/vdso", scratch_folder());
	FILE *copy = fopen(path, "w");

	fwrite(image, image->e_shoff + image->e_shnum * image->e_shentsize, 1, copy);
	fclose(copy);

	file_id file = naming_open_as(&naming, "vdso", (struct binary_origin){ .path = "[vdso]" });
	const char *name =
		naming_ask(&naming, file, offset_of("vdso", "__(vdso|kernel)_gettimeofday"));

	cr_expect(!strcmp(name, "__vdso_gettimeofday") || !strcmp(name, "__kernel_gettimeofday"),
		  "%s", name);
}

Test(namer, vdso_code_is_named_only_for_the_one_entry_that_jumps_to_it)
{
	const char *program = PROGRAMS "/vdso";

	shell_ok("strip -o vdso %s", program);

	file_id file = naming_open_as(&naming, "vdso", (struct binary_origin){ .path = "[vdso]" });

	cr_expect_str_eq(naming_ask(&naming, file, offset_of(program, "one_caller")),
			 "__vdso_clock_gettime");
	cr_expect_str_eq(naming_ask(&naming, file, offset_of(program, "two_callers")), "?");
}

Test(namer, a_deleted_file_is_named_and_an_overwritten_one_is_not)
{
	shell_ok("cp %1$s deleted && cp %1$s overwritten", PROGRAM);

	file_id deleted = naming_open(&naming, "deleted");
	file_id overwritten = naming_open(&naming, "overwritten");

	shell_ok("rm deleted && cp %s overwritten", PROGRAMS "/layers-hostile");
	cr_expect_str_eq(ask_busy_loop(deleted), LAYERS);
	cr_expect_str_eq(ask_busy_loop(overwritten), "?");
	cr_expect(strstr(all_warnings(naming.profile), "overwritten was overwritten"));
}

static size_t open_descriptors(void)
{
	DIR *folder = opendir("/proc/self/fd");
	size_t count = 0;

	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

/* The children of the test's one lasting child, the nursery. */
static char *workers(void)
{
	return shell_ok("pgrep -P $(pgrep -P %d -x bprof-worker)", getpid());
}

Test(namer, thousands_of_files_leave_few_descriptors_open)
{
	u64 offset = offset_of_busy_loop(PROGRAM);
	size_t before = open_descriptors();
	frame_id frames[2000];

	for (size_t i = 0; i < COUNT_OF(frames); i++) {
		file_id file = naming_open(&naming, PROGRAM);

		frames[i] = naming_request(&naming, file, offset);
		namer_close_file(naming.namer, file);
		if (i % 100 == 99)
			namer_finish(naming.namer, -1);
	}
	for (size_t i = 0; i < COUNT_OF(frames); i++)
		cr_assert_str_eq(frame_functions(naming.profile, frames[i]), LAYERS);
	cr_expect_lt(open_descriptors(), before + 8);
	cr_expect_lt(atoi(shell_ok("ls /proc/%d/fd | wc -l", atoi(workers()))), 300);
}

Test(namer, a_closed_file_is_named_again_only_once_it_is_reopened)
{
	file_id file = naming_open(&naming, PROGRAM);
	auto_fclose FILE *again = fopen(PROGRAM, "r");

	namer_close_file(naming.namer, file);
	cr_expect_str_eq(ask_busy_loop(file), "?");
	namer_open_file(naming.namer, file, &(struct binary_origin){ fileno(again), PROGRAM });
	cr_expect_str_eq(ask_busy_loop(file), LAYERS);
}

static void signal_workers(int number)
{
	char *list = workers();

	for (pid_t pid; (pid = strtol(list, &list, 10));)
		kill(pid, number);
}

Test(namer, a_worker_that_is_killed_between_questions_costs_nothing)
{
	file_id file = naming_open(&naming, PROGRAM);

	cr_expect_str_eq(ask_busy_loop(file), LAYERS);
	signal_workers(SIGKILL);
	cr_expect_str_eq(naming_ask(&naming, file, offset_of(PROGRAM, "main")), "main");
	cr_expect_str_eq(ask_busy_loop(naming_open(&naming, PROGRAM)), LAYERS);
	cr_expect_str_empty(all_warnings(naming.profile));
}

Test(namer, a_worker_that_hangs_costs_one_file_its_debug_info)
{
	end();
	naming = naming_start((struct namer_options){ .patience = 3 * SECOND });

	file_id file = naming_open(&naming, PROGRAM);
	u64 offset = offset_of_busy_loop(PROGRAM);

	cr_expect_str_eq(naming_ask(&naming, file, offset), LAYERS);
	signal_workers(SIGSTOP);
	cr_expect_str_eq(naming_ask(&naming, file, offset + 1), "outer");
	cr_expect(strstr(all_warnings(naming.profile), "no source lines"));
	signal_workers(SIGCONT);
	cr_expect_str_eq(ask_busy_loop(naming_open(&naming, PROGRAM)), LAYERS);
}

Test(namer, damaged_dwarf_leaves_the_symbols)
{
	char *info = shell_ok("objdump -h %s | awk '$2 ~ /^.debug/ { print $3, $6 }'", PROGRAM);
	u64 offset = offset_of_busy_loop(PROGRAM), seed = 3;

	for (u64 size; (size = strtoull(info, &info, 16));) {
		u64 section = strtoull(info, &info, 16);

		for (int round = 0; round < 30; round++) {
			auto_fclose FILE *program = fopen(PROGRAM, "r");
			auto_close int fd = memfd_create("damaged", 0);
			auto_free char *path = xasprintf("/proc/self/fd/%d", fd);
			static u8 bytes[256 * KIB];
			ssize_t length = fread(bytes, 1, sizeof(bytes), program);

			for (int i = 0; i < 4; i++)
				bytes[section + random_below(&seed, size)] =
					random_below(&seed, 256);
			cr_assert_eq(write(fd, bytes, length), length);

			file_id file = naming_open(&naming, path);

			cr_expect(!strncmp(naming_ask(&naming, file, offset), "outer", 5));
			namer_close_file(naming.namer, file);
		}
	}
}

static u64 address_of_stub(const char *program, const char *pattern)
{
	return strtoull(shell_ok("objdump -d -j .plt %s | grep -m1 '<%s@plt>:'", program, pattern),
			NULL, 16);
}

Test(namer, a_stub_is_named_for_where_it_leads)
{
	u64 stub = offset_of_address(PROGRAM, address_of_stub(PROGRAM, "clock"));

	shell_ok("strip -o stripped %s", PROGRAM);
	cr_expect_str_eq(naming_ask(&naming, naming_open(&naming, "stripped"), stub + 2),
			 "clock@plt");
}

Test(namer, a_stub_for_a_librarys_own_ifunc_has_the_public_name)
{
	const char *libc = ((struct link_map *)dlopen("libc.so.6", RTLD_LAZY))->l_name;
	auto_free char *target = xasprintf(".ABS.+%#lx", symbol_address(libc, "strlen"));
	u64 stub = offset_of_address(libc, address_of_stub(libc, target));

	cr_expect_str_eq(naming_ask(&naming, naming_open(&naming, libc), stub), "strlen@plt");
}

Test(namer, stripped_go_keeps_its_names_whole)
{
	shell_ok("strip -o stripped %s", PROGRAMS "/gopher");

	file_id file = naming_open(&naming, "stripped");

	cr_expect_str_eq(naming_ask(&naming, file, offset_of(PROGRAMS "/gopher", "main.part")),
			 "main.part");
	cr_expect_eq(profile_file_details(naming.profile, file).names, FILE_NAMES_SYMBOLS);
}

Test(namer, one_frame_stands_in_for_those_that_would_be_shown_alike)
{
	shell_ok("cp %s whole && strip -g -o symbols whole && cp symbols twin", PROGRAM);
	naming.profile->merges_frames = true;

	file_id whole = naming_open(&naming, "whole"), symbols = naming_open(&naming, "symbols");
	u64 entry = offset_of(PROGRAM, "outer"), loop = offset_of_busy_loop(PROGRAM);
	frame_id frames[] = {
		naming_request(&naming, symbols, entry),
		naming_request(&naming, symbols, loop),
		naming_request(&naming, symbols, offset_of(PROGRAM, "main")),
		naming_request(&naming, naming_open(&naming, "twin"), entry),
		naming_request(&naming, whole, entry),
		naming_request(&naming, whole, loop), /* on another line, and inlined */
	};

	cr_assert_eq(profile_stand_in(naming.profile, frames[1]), frames[1]);
	namer_finish(naming.namer, -1);
	cr_assert_eq(profile_stand_in(naming.profile, frames[0]),
		     profile_stand_in(naming.profile, frames[1]));
	for (size_t i = 2; i < COUNT_OF(frames); i++)
		cr_assert_eq(profile_stand_in(naming.profile, frames[i]), frames[i]);
}
