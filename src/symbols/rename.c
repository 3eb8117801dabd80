#include "symbols/rename.h"

#include <fcntl.h>

#include "base/clock.h"
#include "symbols/job.h"
#include "symbols/kallsyms.h"
#include "symbols/user_files.h"

#define OPEN_TIMEOUT (5 * SECOND)

typedef ARRAY(frame_id) frame_list;

/* Names go to a profile of their own first, so that only better ones are kept. */
struct trial {
	const char *symfs;
	bool needs_code;
	struct nursery *nursery;
	struct namer *namer;
	struct profile *scratch;
	struct error *error;
	char *refused; /* the last file that was not the wanted one */
};

static const char *function_of(const struct profile *profile, frame_id frame)
{
	const struct frame_name *name = profile_frame_name(profile, frame);

	return name ? profile_string(profile, name->places[name->count - 1].function) : "";
}

static const char *build_id_of(const struct profile *profile, file_id file)
{
	return profile_string(profile, profile_file_details(profile, file).build_id);
}

/* Not BPF programs: their addresses pass from one to the next. */
static bool find_lasting(const struct kallsyms *kallsyms, u64 address, struct kernel_symbol *out)
{
	return kallsyms_find(kallsyms, address, out) && strcmp(out->module ?: "", "bpf") != 0;
}

/* Each boot moves the kernel, so another boot's file gives other names, or mostly none. */
static int check_kallsyms(const struct profile *profile, const struct kallsyms *kallsyms,
			  const char *path, struct error *error)
{
	size_t frames = 0, found = 0;

	if (kallsyms_hidden(kallsyms))
		return fail(
			error, EINVAL,
			"%s has only zeros for addresses; save it as root, with kernel.kptr_restrict below 2",
			path);
	for (frame_id id = 0; id < profile->frames.count; id++) {
		const struct frame *frame = profile_frame(profile, id);
		const char *known = function_of(profile, id);
		struct kernel_symbol symbol;

		if (frame->kind != FRAME_KERNEL)
			continue;
		frames++;
		if (!find_lasting(kallsyms, frame->offset, &symbol))
			continue;
		found++;
		if (*known && strcmp(known, symbol.name) != 0)
			return fail(
				error, EINVAL,
				"%s is from another kernel or boot: it contradicts the recording's names",
				path);
	}
	if (found < (frames + 1) / 2)
		return fail(
			error, EINVAL,
			"%s is from another kernel or boot: it names only %zu of %zu kernel frames",
			path, found, frames);
	return 0;
}

static void raise_names(struct profile *profile, file_id file, enum file_names names)
{
	struct file_details details = profile_file_details(profile, file);

	if (names > details.names)
		profile_describe_file(profile, file,
				      (struct file_details){ details.build_id, names });
}

static void name_kernel_frames(struct profile *profile, const struct kallsyms *kallsyms)
{
	for (frame_id id = 0; id < profile->frames.count; id++) {
		const struct frame *frame = profile_frame(profile, id);
		struct kernel_symbol symbol;

		if (frame->kind != FRAME_KERNEL || *function_of(profile, id) ||
		    !find_lasting(kallsyms, frame->offset, &symbol))
			continue;

		string_id name = profile_add_string(profile, symbol.name);

		profile_name_frame(profile, id, symbol.start, &(struct source_place){ name, name },
				   1);
		raise_names(profile, frame->file, FILE_NAMES_SYMBOLS);
	}
}

static void trial_end(struct trial *trial)
{
	namer_destroy(trial->namer);
	nursery_destroy(trial->nursery);
	profile_destroy(trial->scratch);
	free(trial->refused);
}

static int trial_start(struct trial *trial)
{
	struct namer_options options = { .symfs = trial->symfs, .no_servers = true };

	trial->scratch = profile_create();
	return nursery_create(&trial->nursery, trial->error) ?:
		       namer_create(trial->nursery, trial->scratch, &options, &trial->namer,
				    trial->error);
}

/* A file that has been found, and is open in the trial's namer. */
struct match {
	file_id file; /* in the scratch profile */
	int fd;
};

/* Returns 1 if `path` under `folder` has the build id, or else 0 or a negative errno. */
static int try_file(struct trial *trial, const char *folder, const char *path, const char *build_id,
		    struct match *out)
{
	auto_close int root = open(folder, O_PATH | O_CLOEXEC);
	auto_close int fd = open_elf_as(our_identity(), root, path, clock_now() + OPEN_TIMEOUT);
	int status = fd < 0 || trial->namer ? 0 : trial_start(trial);

	if (fd < 0 || status)
		return status;

	struct profile *scratch = trial->scratch;
	struct binary_origin origin = { fd,	   path,     getpid(),	       geteuid(),
					getegid(), build_id, trial->needs_code };
	file_id file =
		profile_add_file(scratch, (struct profile_file){ profile_add_string(scratch, path),
								 scratch->files.count });

	namer_open_file(trial->namer, file, &origin);
	namer_request(trial->namer,
		      profile_add_frame(scratch, (struct frame){ 0, file, FRAME_DATA }));
	namer_finish(trial->namer, -1);
	if (*build_id && profile_file_details(scratch, file).names != FILE_NAMES_UNREADABLE) {
		*out = (struct match){ file, take_fd(&fd) };
		return 1;
	}
	namer_close_file(trial->namer, file);
	free(trial->refused);
	trial->refused = xstrdup(basename(path));
	return 0;
}

/* The same, for each place under the folder where the file may be. Binaries come first. */
static int find_file(struct trial *trial, const char *folder, const char *path,
		     const char *build_id, struct match *out)
{
	const char *id = is_build_id(build_id) ? build_id : "";
	const char *rest = id + strnlen(id, 2);
	auto_free char *link = xasprintf("%s/%s", folder, basename(path));
	auto_free char *linked = realpath(link, NULL);
	char *candidates[] = {
		xstrdup(path),
		xstrdup(basename(path)),
		xasprintf("/.build-id/%.2s/%s", id, rest),
		xasprintf("/usr/lib/.build-id/%.2s/%s", id, rest),
		xasprintf("/.build-id/%.2s/%s.debug", id, rest),
		xasprintf("/usr/lib/debug/.build-id/%.2s/%s.debug", id, rest),
		xasprintf("/usr/lib/debug/%s.debug", path),
		xasprintf("%s.debug", path),
		xasprintf("%s.debug", basename(path)),
	};
	int status = 0;

	for (size_t i = 0; i < COUNT_OF(candidates); i++) {
		status = status ?: try_file(trial, folder, candidates[i], id, out);
		free(candidates[i]);
	}
	/* People also gather binaries in a folder as links that lead out of it. */
	return status || !linked ? status : try_file(trial, "/", linked, id, out);
}

static string_id copy_string(struct profile *to, const struct profile *from, string_id string)
{
	return profile_add_string(to, profile_string(from, string));
}

static void keep_if_better(struct profile *profile, frame_id id, const struct profile *scratch,
			   const struct frame_name *name)
{
	const struct frame_name *old = profile_frame_name(profile, id);
	struct source_place places[MAX_PLACES];

	if (!name->places[name->count - 1].function ||
	    (*function_of(profile, id) && (old->places[0].source || !name->places[0].source)))
		return;
	for (size_t i = 0; i < name->count; i++)
		places[i] = (struct source_place){
			copy_string(profile, scratch, name->places[i].function),
			copy_string(profile, scratch, name->places[i].symbol),
			copy_string(profile, scratch, name->places[i].source),
			name->places[i].line,
		};
	profile_name_frame(profile, id, name->function_start, places, name->count);
}

/*
 * A debug file's offsets are deduced, and a tool such as patchelf moves code and keeps the build
 * id. Where functions were seen to start at capture tells whether the offsets are right.
 */
static bool starts_agree(const struct profile *profile, const frame_list *frames,
			 const struct profile *scratch, const frame_list *tried)
{
	s64 votes = 0;

	for (size_t i = 0; i < tried->count; i++) {
		const struct frame_name *old = profile_frame_name(profile, frames->items[i]);
		const struct frame_name *new = profile_frame_name(scratch, tried->items[i]);

		if (old &&
		    old->function_start != profile_frame(profile, frames->items[i])->offset &&
		    *function_of(scratch, tried->items[i]))
			votes += old->function_start == new->function_start ? 1 : -1;
	}
	return votes >= 0;
}

static void name_from(struct trial *trial, file_id found, struct profile *profile, file_id file,
		      const frame_list *frames)
{
	struct profile *scratch = trial->scratch;
	auto_array frame_list tried = { 0 };

	array_for_each(id, frames) {
		struct frame frame = *profile_frame(profile, *id);

		frame.file = found;
		array_push(&tried, profile_add_frame(scratch, frame));
		namer_request(trial->namer, tried.items[tried.count - 1]);
	}
	namer_close_file(trial->namer, found);
	namer_finish(trial->namer, -1);
	if (!starts_agree(profile, frames, scratch, &tried)) {
		profile_warn(
			profile,
			"The functions of %s were not where its debug file puts them; add the binary itself to %s.",
			path_of(profile, file), trial->symfs);
		return;
	}
	for (size_t i = 0; i < tried.count; i++)
		keep_if_better(profile, frames->items[i], scratch,
			       profile_frame_name(scratch, tried.items[i]));
	raise_names(profile, file, profile_file_details(scratch, found).names);
}

static int rename_file(struct trial *trial, struct profile *profile, file_id file,
		       const frame_list *frames)
{
	const char *path = path_of(profile, file), *build_id = build_id_of(profile, file);
	struct match match;
	int status = find_file(trial, trial->symfs, path, build_id, &match);

	if (status > 0) {
		close(match.fd);
		name_from(trial, match.file, profile, file, frames);
	} else if (trial->refused && *build_id) {
		profile_warn(profile,
			     "%s in %s was not used: it does not have the build id of %s, %s.",
			     trial->refused, trial->symfs, path, build_id);
	} else if (trial->refused) {
		profile_warn(profile, "%s in %s was not used: no build id was recorded for %s.",
			     trial->refused, trial->symfs, path);
	}
	free(trial->refused);
	trial->refused = NULL;
	return MIN(status, 0);
}

static int name_user_frames(struct profile *profile, const char *symfs, struct error *error)
{
	cleanup(trial_end) struct trial trial = { .symfs = symfs, .error = error };
	auto_free frame_list *frames_of = xcalloc(profile->files.count, sizeof(*frames_of));
	int status = 0;

	for (frame_id id = 0; id < profile->frames.count; id++) {
		const struct frame *frame = profile_frame(profile, id);

		if ((frame->kind == FRAME_USER || frame->kind == FRAME_DATA) &&
		    profile_file_details(profile, frame->file).names != FILE_NAMES_DEBUG_INFO)
			array_push(&frames_of[frame->file], id);
	}
	for (file_id file = 0; file < profile->files.count; file++) {
		if (!status && frames_of[file].count)
			status = rename_file(&trial, profile, file, &frames_of[file]);
		array_free(&frames_of[file]);
	}
	for (size_t i = 0; trial.scratch && i < trial.scratch->run.warnings.count; i++)
		profile_warn(profile, "%s",
			     profile_string(trial.scratch, trial.scratch->run.warnings.items[i]));
	return status;
}

static int check_folder(const char *symfs, struct error *error)
{
	auto_close int fd = symfs ? open(symfs, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

	if (symfs && fd < 0)
		return fail(error, errno, "cannot use %s as a folder of debug files: %m", symfs);
	return 0;
}

int profile_rename(struct profile *profile, const struct name_sources *sources, struct error *error)
{
	struct kallsyms *kallsyms = NULL;
	int status = check_folder(sources->symfs, error);

	if (!status && sources->kallsyms)
		status = kallsyms_load(sources->kallsyms, &kallsyms, error) ?:
				 check_kallsyms(profile, kallsyms, sources->kallsyms, error);
	if (!status && sources->symfs)
		status = name_user_frames(profile, sources->symfs, error);
	if (!status && kallsyms)
		name_kernel_frames(profile, kallsyms);
	kallsyms_destroy(kallsyms);
	return status;
}

int profile_open_binary(const struct profile *profile, file_id file, const char *symfs,
			struct error *error)
{
	cleanup(trial_end) struct trial trial = { .needs_code = true, .error = error };
	const char *path = path_of(profile, file), *build_id = build_id_of(profile, file);
	struct match match = { .fd = -1 };
	int status = check_folder(symfs, error);

	if (!*build_id)
		return fail(error, ENOENT,
			    "cannot tell which build of %s ran: no build id was recorded", path);
	if (!status && symfs)
		status = find_file(&trial, symfs, path, build_id, &match);
	status = status ?: find_file(&trial, "/", path, build_id, &match);
	if (!status)
		return fail(
			error, ENOENT,
			"cannot find %s with build id %s; put it in a folder and give that as --symfs",
			path, build_id);
	return status < 0 ? status : match.fd;
}
