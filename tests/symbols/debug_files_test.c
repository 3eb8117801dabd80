#include <criterion/criterion.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "symbols/naming.h"

#define PROGRAM PROGRAMS "/layers"
#define DEVELOPER 1234

static const char *busy_functions(const char *path)
{
	return functions_at(path, offset_of_busy_loop(PROGRAM));
}

static void file_by_build_id(const char *debug_file, const char *root)
{
	const char *id = build_id_of(PROGRAM);

	shell_ok("install -D -m 644 %s %s/usr/lib/debug/.build-id/%.2s/%s.debug", debug_file, root,
		 id, id + 2);
}

Test(debug_files, a_debug_link_is_followed_to_each_usual_place)
{
	split_program(PROGRAM, "bin/app");
	shell_ok("objcopy --add-gnu-debuglink=bin/app.debug bin/app");
	cr_expect_str_eq(busy_functions("bin/app"), LAYERS);
	shell_ok("mkdir bin/.debug && mv bin/app.debug bin/.debug");
	cr_expect_str_eq(busy_functions("bin/app"), LAYERS);
	shell_ok("rm -r bin/.debug");
	cr_expect_str_eq(busy_functions("bin/app"), "?");
}

Test(debug_files, a_stale_one_is_refused_and_hides_no_other)
{
	split_program(PROGRAM, "app");
	shell_ok("objcopy --add-gnu-debuglink=app.debug app && mv app.debug right && "
		 "objcopy --only-keep-debug %s app.debug",
		 PROGRAMS "/layers-rebuilt");
	cr_expect_str_eq(busy_functions("app"), "?");

	shell_ok("mkdir .debug && mv right .debug/app.debug");
	cr_expect_str_eq(busy_functions("app"), LAYERS);
}

Test(debug_files, without_a_build_id_the_checksum_decides)
{
	shell_ok("objcopy -R .note.gnu.build-id %s whole", PROGRAM);
	split_program("whole", "app");
	shell_ok("objcopy --add-gnu-debuglink=app.debug app");
	cr_expect_str_eq(busy_functions("app"), LAYERS);
	shell_ok("echo >> app.debug");
	cr_expect_str_eq(busy_functions("app"), "?");
}

Test(debug_files, mini_debug_info_gives_symbols)
{
	split_program(PROGRAM, "app");
	shell_ok("objcopy -S -K outer app.debug mini && xz mini && "
		 "objcopy --add-section .gnu_debugdata=mini.xz app");
	cr_expect_str_eq(busy_functions("app"), "outer");
}

/* A process in the scratch folder's root/, as in a container. */
static pid_t start_chrooted(void)
{
	int ready[2];
	char byte;

	cr_assert(!pipe(ready));

	pid_t pid = fork();

	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		if (!chdir(scratch_folder()) && !chroot("root") && write(ready[1], "", 1) == 1)
			pause();
		_exit(1);
	}
	close(ready[1]);
	cr_assert_eq(read(ready[0], &byte, 1), 1);
	close(ready[0]);
	return pid;
}

static void end_process(pid_t pid)
{
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
}

Test(debug_files, a_containers_own_are_found_even_once_the_process_is_gone)
{
	split_program(PROGRAM, "root/app");
	file_by_build_id("root/app.debug", "root");

	struct binary_origin origin = { .path = "/app", .pid = start_chrooted() };
	struct naming naming = naming_start((struct namer_options){ 0 });
	file_id in_time = naming_open_as(&naming, "root/app", origin);

	end_process(origin.pid);

	file_id too_late = naming_open_as(&naming, "root/app", origin);

	cr_expect_str_eq(naming_ask(&naming, in_time, offset_of_busy_loop(PROGRAM)), LAYERS);
	cr_expect_str_eq(naming_ask(&naming, too_late, offset_of_busy_loop(PROGRAM)), LAYERS);
	naming_end(&naming);
}

static void expect_as(struct binary_origin origin, const char *path, const char *functions)
{
	struct naming naming = naming_start((struct namer_options){ 0 });
	file_id file = naming_open_as(&naming, path, origin);

	cr_expect_str_eq(naming_ask(&naming, file, offset_of_busy_loop(PROGRAM)), functions);
	cr_expect_str_empty(all_warnings(naming.profile));
	naming_end(&naming);
}

Test(debug_files, root_in_a_container_reads_only_our_public_files)
{
	split_program(PROGRAM, "app");
	shell_ok("objcopy --add-gnu-debuglink=app.debug app && mkdir root && chmod 644 app.debug");

	struct binary_origin origin = { .pid = start_chrooted() };

	expect_as(origin, "app", LAYERS);
	shell_ok("chmod 640 app.debug");
	expect_as(origin, "app", "?");
	end_process(origin.pid);
}

Test(debug_files, a_private_build_tree_is_read_for_its_owner_alone)
{
	shell_ok(
		"mkdir home && cd home && gcc -O2 -g -gsplit-dwarf -fdebug-prefix-map=$PWD=. -o app %s && "
		"chmod -R go= . && chown -R %d .",
		SOURCE_DIR "/tests/symbols/programs/layers.c", DEVELOPER);
	expect_as((struct binary_origin){ .pid = getpid(), DEVELOPER, DEVELOPER }, "home/app",
		  LAYERS);
	expect_as((struct binary_origin){ .pid = 0, DEVELOPER, DEVELOPER }, "home/app", LAYERS);
	expect_as((struct binary_origin){ .pid = getpid(), 4321, 4321 }, "home/app", "outer");
}

Test(debug_files, a_fifo_in_place_of_any_of_them_is_not_opened)
{
	shell_ok("gcc -O2 -g -gsplit-dwarf -o split %s && "
		 "cp %s one && cp one two && dwz -m $PWD/shared one two",
		 SOURCE_DIR "/tests/symbols/programs/layers.c", PROGRAM);
	split_program(PROGRAM, "app");
	shell_ok(
		"objcopy --add-gnu-debuglink=app.debug app && "
		"for file in *.dwo shared app.debug; do rm $file && mkfifo -m 666 $file || exit; done");
	expect_as((struct binary_origin){ .pid = getpid() }, "split", "outer");
	expect_as((struct binary_origin){ .pid = getpid() }, "one", "outer;?;?");
	expect_as((struct binary_origin){ .pid = getpid() }, "app", "?");
}

Test(debug_files, symfs_is_searched_by_build_id)
{
	auto_free char *symfs = xasprintf("%s/symfs", scratch_folder());

	split_program(PROGRAM, "app");
	file_by_build_id("app.debug", "symfs");

	struct naming naming = naming_start((struct namer_options){ .symfs = symfs });

	cr_expect_str_eq(
		naming_ask(&naming, naming_open(&naming, "app"), offset_of_busy_loop(PROGRAM)),
		LAYERS);
	naming_end(&naming);
}

Test(debug_files, one_that_is_overwritten_is_no_longer_used)
{
	split_program(PROGRAM, "app");
	shell_ok("objcopy --add-gnu-debuglink=app.debug app");

	struct naming naming = naming_start((struct namer_options){ 0 });
	file_id file = naming_open(&naming, "app");

	cr_expect_str_eq(naming_ask(&naming, file, offset_of_busy_loop(PROGRAM)), LAYERS);
	shell_ok("cp %s app.debug", PROGRAMS "/layers-rebuilt");
	cr_expect_str_eq(naming_ask(&naming, file, offset_of_busy_loop(PROGRAM) + 1), "?");
	naming_end(&naming);
}

Test(debug_files, a_server_supplies_a_debug_file_and_the_one_that_it_shares)
{
	shell_ok("mkdir served && cp %s one && cp one two && dwz -m served/shared -M /gone one two",
		 PROGRAM);
	split_program("one", "app");
	shell_ok("mv app.debug served && strip -o unknown %s", PROGRAMS "/layers-rebuilt");
	start_debuginfod();
	expect_as((struct binary_origin){ .pid = getpid() }, "app", LAYERS);
	expect_as((struct binary_origin){ .pid = getpid() }, "unknown", "?");
}

Test(debug_files, the_cache_in_a_users_folder_is_written_as_that_user)
{
	split_program(PROGRAM, "app");
	shell_ok("mkdir served cache && mv app.debug served && chown %d cache", DEVELOPER);
	start_debuginfod();
	expect_as((struct binary_origin){ .pid = getpid() }, "app", LAYERS);
	cr_expect_str_empty(shell_ok("find cache -user root"));
}

Test(debug_files, a_server_that_is_down_gives_a_warning)
{
	enter_private_network();
	shell_ok("strip -g -o app %s", PROGRAM);

	struct naming naming = naming_start((struct namer_options){ 0 });

	cr_expect_str_eq(
		naming_ask(&naming, naming_open(&naming, "app"), offset_of_busy_loop(PROGRAM)),
		"outer");
	cr_expect(strstr(all_warnings(naming.profile), "DEBUGINFOD_URLS"));
	naming_end(&naming);
}

static int interrupt;

static void interrupt_the_download(const char *line)
{
	if (!strcmp(line, "downloading the debug file of app"))
		eventfd_write(interrupt, 1);
}

Test(debug_files, a_silent_server_holds_up_no_names_and_can_be_interrupted)
{
	enter_private_network();
	shell_ok("strip -g -o app %s", PROGRAM);

	struct sockaddr_in address = { AF_INET, htons(8002), { htonl(INADDR_LOOPBACK) } };
	auto_close int server = socket(AF_INET, SOCK_STREAM, 0);

	cr_assert(!bind(server, &address, sizeof(address)) && !listen(server, 8));
	interrupt = eventfd(0, 0);

	struct naming naming =
		naming_start((struct namer_options){ .progress = interrupt_the_download });
	u64 offset = offset_of_busy_loop(PROGRAM);
	frame_id waiting = naming_request(&naming, naming_open(&naming, "app"), offset);
	frame_id other = naming_request(&naming, naming_open(&naming, PROGRAM), offset);

	namer_finish(naming.namer, interrupt);
	cr_expect_str_eq(frame_functions(naming.profile, waiting), "outer");
	cr_expect_str_eq(frame_functions(naming.profile, other), LAYERS);
	cr_expect(strstr(all_warnings(naming.profile), "interrupted"));
	naming_end(&naming);
}
