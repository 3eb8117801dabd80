#include "runtimes/program_frames.h"

/* The source stands as the frame's file, which keeps like-named functions apart. */
frame_id program_frame(struct profile *profile, string_id function, string_id source, u32 line)
{
	if (!function)
		return profile_add_frame(profile, (struct frame){ .kind = FRAME_JIT });

	frame_id unseen = profile->frames.count;
	file_id file = profile_add_file(profile, (struct profile_file){ source });
	u64 start = (u64)function << 32;
	frame_id frame =
		profile_add_frame(profile, (struct frame){ start | line, file, FRAME_JIT });

	if (frame == unseen)
		profile_name_frame(profile, frame, start,
				   &(struct source_place){ function, 0, source, line }, 1);
	return frame;
}
