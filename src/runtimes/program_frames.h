/* The profile's frames for functions of a program that is interpreted, or compiled as it runs. */
#pragma once

#include "profile/profile.h"

/* The same place always gives the same frame, already named. Without a function it has no name. */
frame_id program_frame(struct profile *profile, string_id function, string_id source, u32 line);
