#include "report/unnamed.h"

static int heaviest_first(const void *left, const void *right)
{
	const struct unnamed_file *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(a->file, b->file);
}

struct finder {
	const struct report *report;
	struct intern paths;
	ARRAY(bool) lacks_name; /* by label */
	unnamed_list files;
};

static void note_new_labels(struct finder *finder)
{
	const struct labeler *labeler = finder->report->labeler;

	while (finder->lacks_name.count < labeler->labels.count) {
		const struct label *label = labeler_label(labeler, finder->lacks_name.count);

		array_push(&finder->lacks_name, !label->named && label->kind != FRAME_MARK);
	}
}

static void add_weight(struct finder *finder, label_id id, u64 weight)
{
	const struct profile *profile = finder->report->profile;
	const struct label *label = labeler_label(finder->report->labeler, id);
	file_id file = profile_frame(profile, label->frame)->file;

	if (label->kind == FRAME_JIT || label->kind == FRAME_KERNEL)
		file = label->kind == FRAME_JIT ? FILE_NONE : FILE_KERNEL;

	u32 index = intern_add_fixed(&finder->paths, &profile_file(profile, file)->path,
				     sizeof(string_id));

	if (index == finder->files.count)
		array_push(&finder->files, (struct unnamed_file){ file });
	finder->files.items[index].weight += weight;
}

unnamed_list find_unnamed_files(const struct report *report)
{
	const entry_list *entries = &report->snapshot->entries;
	struct finder finder = { report };
	auto_array label_list stack = { 0 };

	array_reserve(&finder.files, 1);
	array_reserve(&finder.lacks_name, 1);
	array_for_each(entry, entries) {
		entries_look_ahead(report->profile, entries, entry);
		stack.count = 0;
		labeler_stack(report->labeler, entry->key.user, entry->key.kernel, &stack);
		note_new_labels(&finder);
		array_for_each(id, &stack)
			if (finder.lacks_name.items[*id])
				add_weight(&finder, *id, entry->tally.weight / stack.count);
	}
	intern_free(&finder.paths);
	array_free(&finder.lacks_name);
	array_sort(&finder.files, heaviest_first);
	return finder.files;
}

void describe_lack(text_buffer *text, const struct profile *profile, file_id file, bool whole_path)
{
	static const char *const lacks[] = {
		[FILE_NAMES_PENDING] = "was not read for names",
		[FILE_NAMES_UNREADABLE] = "could not be read",
		[FILE_NAMES_STRIPPED] = "is stripped",
	};
	const char *path = profile_string(profile, profile_file(profile, file)->path);
	u32 names = profile_file_details(profile, file).names;

	if (file == FILE_NONE) {
		text_add(text, "generated code has no symbols");
	} else if (file == FILE_KERNEL && names == FILE_NAMES_UNREADABLE) {
		text_add(text, "the kernel hides its addresses");
	} else {
		text_add_printable(text, whole_path ? path : basename(path));
		text_format(text, " %s",
			    names < COUNT_OF(lacks) ? lacks[names] : "has code outside any symbol");
	}
}

void describe_remedy(text_buffer *text, const struct profile *profile, file_id file)
{
	struct file_details details = profile_file_details(profile, file);

	if (file == FILE_NONE)
		text_add(
			text,
			"Have its runtime write a perf map, /tmp/perf-PID.map: node --perf-basic-prof does, and .NET with DOTNET_PerfMapEnabled=1.");
	else if (file == FILE_KERNEL)
		text_add(text,
			 "Run as root with kernel.kptr_restrict below 2, or give --kallsyms FILE.");
	else if (details.names <= FILE_NAMES_UNREADABLE)
		text_add(text, "Give a copy of it with --symfs DIR.");
	else
		text_add(
			text,
			"Install its -dbgsym or -debuginfo package, or set DEBUGINFOD_URLS (sudo drops it, sudo -E does not).");
	if (details.build_id && file != FILE_KERNEL) {
		text_add(text, " Its build id is ");
		text_add_printable(text, profile_string(profile, details.build_id));
		text_add(text, ".");
	}
}
