#include <criterion/criterion.h>
#include <sys/stat.h>

#include "symbols/naming.h"
#include "symbols/rename.h"

#define PROGRAM PROGRAMS "/layers"
#define KERNEL 0xffffffff81000000
#define KALLSYMS SOURCE_DIR "/tests/symbols/kallsyms.txt"

static struct error error;

struct capture {
	struct profile *profile;
	file_id file;
	frame_id frame;
};

/* Of /opt/app/server, a stripped copy of the program. Leaves app, app.debug and an empty symfs/. */
static struct capture capture(const char *program)
{
	split_program(program, "app");
	shell_ok("rm -rf symfs && mkdir symfs");
	cr_assert(!chdir(scratch_folder()));

	struct naming naming = naming_start((struct namer_options){ 0 });
	file_id file =
		naming_open_as(&naming, "app", (struct binary_origin){ .path = "/opt/app/server" });
	frame_id frame = naming_request(&naming, file, offset_of_busy_loop(program));

	namer_finish(naming.namer, -1);
	namer_destroy(naming.namer);
	nursery_destroy(naming.nursery);
	cr_assert_str_eq(frame_functions(naming.profile, frame), "?");
	return (struct capture){ naming.profile, file, frame };
}

static const char *renamed(struct capture captured)
{
	int status = profile_rename(captured.profile, &(struct name_sources){ "symfs" }, &error);

	cr_assert_eq(status, 0, "%s", error.message);
	return frame_functions(captured.profile, captured.frame);
}

static void expect_named_after(const char *program, const char *command)
{
	struct capture captured = capture(program);

	shell_ok("program=%s id=%s; %s", program, build_id_of(program), command);
	cr_expect_str_eq(renamed(captured), LAYERS, "%s: %s", program, command);
	cr_expect_eq(profile_file_details(captured.profile, captured.file).names,
		     FILE_NAMES_DEBUG_INFO);
	cr_expect_str_empty(all_warnings(captured.profile));
	profile_destroy(captured.profile);
}

Test(rename, a_file_is_found_by_path_name_or_build_id)
{
	expect_named_after(PROGRAM, "install -D $program symfs/opt/app/server");
	expect_named_after(PROGRAM, "cp $program symfs/server");
	expect_named_after(PROGRAM, "ln -s $program symfs/server");
	expect_named_after(PROGRAM, "install -D app.debug symfs/.build-id/${id:0:2}/${id:2}.debug");
	expect_named_after(PROGRAM, "cp app symfs/server && cp app.debug symfs/server.debug");
	expect_named_after(PROGRAM,
			   "install -D " PROGRAMS
			   "/layers-rebuilt symfs/opt/app/server && cp $program symfs/server");
}

Test(rename, a_debug_file_alone_is_enough_from_any_linker)
{
	const char *programs[] = { PROGRAM, PROGRAM "-gold", PROGRAM "-lld", PROGRAM "-mold" };

	for (size_t i = 0; i < COUNT_OF(programs); i++) {
		expect_named_after(programs[i], "cp app.debug symfs/server.debug");
		expect_named_after(programs[i], "eu-strip -f symfs/server.debug -o rest $program");
		expect_named_after(programs[i],
				   "llvm-objcopy --only-keep-debug $program symfs/server.debug");
	}
}

Test(rename, another_build_is_refused_with_a_warning)
{
	struct capture captured = capture(PROGRAM);

	shell_ok("cp %s symfs/server", PROGRAM "-rebuilt");
	cr_expect_str_eq(renamed(captured), "?");
	cr_expect(strstr(all_warnings(captured.profile), build_id_of(PROGRAM)));
	profile_destroy(captured.profile);
}

Test(rename, code_that_was_moved_is_not_named_from_the_debug_file)
{
	struct capture captured = capture(PROGRAM);
	u64 start = profile_frame_name(captured.profile, captured.frame)->function_start;

	profile_name_frame(captured.profile, captured.frame, start - 16,
			   &(struct source_place){ 0 }, 1);
	shell_ok("cp app.debug symfs/server.debug");
	cr_expect_str_eq(renamed(captured), "?");
	cr_expect(strstr(all_warnings(captured.profile), "add the binary itself"));
	profile_destroy(captured.profile);
}

Test(rename, a_missing_folder_is_an_error)
{
	struct profile *profile = profile_create();

	cr_expect_eq(profile_rename(profile, &(struct name_sources){ "/nowhere" }, &error),
		     -ENOENT);
	cr_expect(strstr(error.message, "/nowhere"));
	profile_destroy(profile);
}

Test(rename, the_binary_itself_is_found_and_never_its_debug_file)
{
	struct capture captured = capture(PROGRAM);
	struct stat found, wanted;

	shell_ok("cp app.debug symfs/server.debug");
	cr_expect_eq(profile_open_binary(captured.profile, captured.file, "symfs", &error),
		     -ENOENT);
	cr_expect(strstr(error.message, build_id_of(PROGRAM)));
	shell_ok("cp app symfs/server");

	auto_close int fd = profile_open_binary(captured.profile, captured.file, "symfs", &error);

	cr_assert(!fstat(fd, &found) && !stat("symfs/server", &wanted));
	cr_expect_eq(found.st_ino, wanted.st_ino);
	profile_destroy(captured.profile);
}

/* Renames two kernel frames, of which the first may have a name. Expects the second's. */
static void expect_kernel_name(u64 base, const char *first, int status, const char *second)
{
	struct profile *profile = profile_create();
	struct source_place places[] = { { profile_add_string(profile, first) }, { 0 } };
	frame_id frame = 0;

	for (size_t i = 0; i < COUNT_OF(places); i++) {
		frame = profile_add_frame(profile, (struct frame){ base + 0x120 + 0x100 * i,
								   FILE_KERNEL, FRAME_KERNEL });
		profile_name_frame(profile, frame, base, &places[i], 1);
	}
	cr_expect_eq(profile_rename(profile, &(struct name_sources){ NULL, KALLSYMS }, &error),
		     status);
	cr_expect_str_eq(frame_functions(profile, frame), second);
	profile_destroy(profile);
}

Test(rename, kallsyms_is_used_unless_it_is_from_another_boot)
{
	expect_kernel_name(KERNEL, "", 0, "memcpy");
	expect_kernel_name(KERNEL, "schedule", 0, "memcpy");
	expect_kernel_name(KERNEL, "do_idle", -EINVAL, "?");
	expect_kernel_name(KERNEL + 0x1000000, "", -EINVAL, "?");
}
