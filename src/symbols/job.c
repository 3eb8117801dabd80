#include "symbols/job.h"

void job_list_free(job_list *jobs)
{
	array_for_each(job, jobs) {
		array_free(&job->frames);
		array_free(&job->answer);
	}
	array_free(jobs);
}

void leave_unnamed(struct profile *profile, frame_id id)
{
	if (!profile_frame_name(profile, id))
		profile_name_frame(profile, id, profile_frame(profile, id)->offset,
				   &(struct source_place){ 0 }, 1);
}

void job_enter(const struct job *job, struct profile *profile)
{
	file_id file = job->question.file;

	if (job->file_changed)
		profile_warn(
			profile,
			"%s was overwritten while in use, so some of its frames have no names.",
			path_of(profile, file));
	else if (job->question.effort != EFFORT_DEBUG_INFO)
		profile_warn(
			profile,
			"%s or its debug file is damaged or took too long to read, so it has %s.",
			path_of(profile, file),
			job->answer.count ? "no source lines or inlined frames" : "no names");
	else if (!job->answer.count)
		profile_warn(
			profile,
			"A worker process could not be started, so some frames have no names.");
	if (job->answer.count) {
		answer_read(cursor_over(job->answer.items, job->answer.count), &job->frames,
			    profile);
		for (size_t i = 0; !job->download && i < job->frames.count; i++)
			profile_settle_frame(profile, job->frames.items[i].id);
		return;
	}
	array_for_each(asked, &job->frames)
		leave_unnamed(profile, asked->id);
	if (profile_file_details(profile, file).names == FILE_NAMES_PENDING)
		profile_describe_file(profile, file,
				      (struct file_details){ 0, FILE_NAMES_UNREADABLE });
}
