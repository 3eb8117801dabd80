#include <criterion/criterion.h>
#include <fcntl.h>

#include "base/file.h"
#include "support/shell.h"

Test(file, is_read_whole_up_to_the_limit_and_no_further)
{
	auto_array text_buffer text = { 0 };

	shell_ok("seq 100000 >numbers"); /* 588,895 bytes */
	cr_assert(!chdir(scratch_folder()));
	cr_assert(!file_read("numbers", 588895, &text));
	cr_assert_str_eq(text.items, slurp("numbers"));
	cr_assert_eq(file_read("numbers", 588894, &text), -EFBIG);
	cr_assert_eq(file_read("/dev/zero", 10, &text), -EFBIG);
	text.count = 0;
	cr_assert(file_read("missing", 10, &text) == -ENOENT && !*text.items);
}

Test(file, a_stamp_outlasts_deletion_but_not_a_write)
{
	shell_ok("echo one >kept; echo one >written");
	cr_assert(!chdir(scratch_folder()));

	auto_close int kept = open("kept", O_RDONLY), written = open("written", O_RDONLY);
	struct file_stamp of_kept = file_stamp(kept), of_written = file_stamp(written);

	shell_ok("rm kept; echo three >written");
	cr_assert(!file_has_changed(kept, of_kept));
	cr_assert(file_has_changed(written, of_written));
}
