/* The picture, as an XML parser reads it. */
#include "support/stories.h"

/* A line for each frame: its title, then the x and width of each of its colours. */
static char *frames_of(struct made_up *made, const char *arguments)
{
	made_up_show(made, arguments);
	return shell_ok(
		"/usr/bin/python3 -c \"import xml.etree.ElementTree as xml\n"
		"root = xml.parse('out.svg').getroot()\n"
		"print(*sorted({e.tag.split('}')[1] for e in root.iter()}))\n"
		"for g in root.findall('{*}g'):\n"
		"  print(g[0].text, *(r.get('x') + '+' + r.get('width') for r in g.findall('{*}rect')))\"");
}

Test(svg, a_frame_is_as_wide_as_its_time_and_divided_by_state)
{
	char *frames = frames_of(story_shop(), "-o out.svg");

	/* 2 s fill 1180 px, less a gap of one after each frame. */
	assert_contains(frames, "\nsave (600 ms, 30%) 482.0+58.8 540.8+58.8 599.7+235.3\n");
	assert_contains(frames, "\nnap (800 ms, 40%) 10.0+471.0\n");
	assert_contains(frames, "\n[sleeping: lock] (400 ms, 20%) 482.0+235.0\n");
	assert_contains(frames, "\n[woken by worker] (800 ms, 40%)");
	assert_contains(frames_of(story_shop(), "-o out.svg --threads --mode on-cpu"),
			"\nlogger/12 (200 ms, 29%)");
}

Test(svg, hostile_names_stay_text)
{
	char *frames = frames_of(story_hostile(), "-o out.svg");

	assert_contains(frames, "g rect svg text title\n");
	assert_contains(frames, "\n" HOSTILE_NAME " (600 ms, 60%)");
}

Test(svg, an_empty_profile_says_why)
{
	cr_assert_str_eq(frames_of(made_up_profile(true, false), "-o out.svg"), "rect svg text\n");
	assert_contains(slurp("out.svg"), "The profile is empty");
}
