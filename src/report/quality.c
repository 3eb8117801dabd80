#include "report/quality.h"

#include <inttypes.h>

#include "report/figures.h"

void describe_quality(text_buffer *text, const struct quality *quality)
{
	text_format(text, "%" PRIu64 " sample%s", quality->samples, plural(quality->samples));
	if (quality->samples) {
		/* Rounded down, so that 100 means all. */
		u64 tenths = (unsigned __int128)quality->whole_stacks * 1000 / quality->samples;

		text_format(text, ", %g%% whole stacks", tenths / 10.0);
	}
	if (quality->summed_switches)
		text_format(text, ", %" PRIu64 " switch%s summed", quality->summed_switches,
			    quality->summed_switches == 1 ? "" : "es");
	if (quality->lost_records)
		text_format(text, ", %" PRIu64 " record%s lost", quality->lost_records,
			    plural(quality->lost_records));
}

void describe_target(text_buffer *text, const struct report *report)
{
	const char *target = profile_metadata(report->profile, "target") ?: "profile";

	/* A number alone says little, and so does a command's folder. */
	if (starts_with(target, "pid ")) {
		u32 pid = strtoul(target + 4, NULL, 10);

		array_for_each(times, &report->snapshot->threads) {
			if (profile_thread(report->profile, times->thread)->pid != pid)
				continue;
			text_format(text, "%s, ",
				    labeler_text(report->labeler,
						 report_process_name(report, times->thread)));
			break;
		}
	}
	text_add_printable(text, *target == '/' ? basename(target) : target);
}

void describe_measure(text_buffer *text, const struct report *report)
{
	const char *kind = !report->off_cpu ? "On-CPU" : report->on_cpu ? "Wall-clock" : "Off-CPU";

	text_format(text, "%s time%s", kind, report->filtered ? ", filtered" : "");
}

void describe_emptiness(text_buffer *text, const struct report *report)
{
	const struct profile_run *run = &report->profile->run;
	const char *target = profile_metadata(report->profile, "target") ?: "the target";
	struct figure duration = figure_time(report->duration);

	text_add(text, "The profile is empty: ");
	if (report->filtered && run->quality.samples) {
		text_add(text, "no sample passed the filters.");
	} else if (run->quality.lost_records) {
		text_add(text, "its records were lost.");
	} else if (report->off_cpu && !report->snapshot->threads.count) {
		text_add(text, "no thread of ");
		text_add_printable(text, target);
		text_format(text, " was seen in %s.", duration.text);
	} else if (report->off_cpu && !report->on_cpu) {
		text_format(
			text,
			"no wait was sampled in %s. Try `bprof oncpu`, or --every-wait for short waits.",
			duration.text);
	} else if (report->off_cpu || report->duration < 20 * run->period) {
		text_format(text,
			    "%s was too short for a sample every %s. Run longer, or raise -F.",
			    duration.text, figure_time(run->period).text);
	} else {
		text_add_printable(text, target);
		text_format(text,
			    " was not seen on a CPU in %s. `bprof offcpu` shows where it waits.",
			    duration.text);
	}
}
