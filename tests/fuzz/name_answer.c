/* What a worker that has been taken over could send. */
#include "symbols/protocol.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct asked_frame frame = { .frame = { 0x1000, FILE_KERNEL, FRAME_USER } };
	asked_list asked = { &frame, 1 };

	if (!answer_read(cursor_over(data, size), &asked, NULL))
		return 0;

	struct profile *profile = profile_create();

	frame.id = profile_add_frame(profile, frame.frame);
	if (!answer_read(cursor_over(data, size), &asked, profile) ||
	    !profile_frame_name(profile, frame.id))
		abort();
	profile_destroy(profile);
	return 0;
}
