#include "report/unnamed.h"

static int heaviest_first(const void *left, const void *right)
{
	const struct unnamed_file *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(a->file, b->file);
}

struct finder {
	const struct report *report;
	struct intern paths;
	id_map naming; /* by frame */
	unnamed_list files;
};

enum naming {
	NAMING_UNKNOWN,
	NAMING_SURE,
	NAMING_DOUBTFUL,
};

/* Most stacks are wholly named, which is far quicker to see than to label them. */
static bool may_lack_names(struct finder *finder, stack_id id)
{
	const struct profile *profile = finder->report->profile;
	struct stack stack = profile_stack(profile, id);
	u32 found = 0;

	for (size_t i = 0; i < stack.depth; i++) {
		frame_id frame = stack.frames[i];
		u32 *naming = id_map_at(&finder->naming, frame);

		if (*naming == NAMING_UNKNOWN) {
			const struct frame_name *name = profile_frame_name(profile, frame);

			*naming = name && name->count && name->places[name->count - 1].function ?
					  NAMING_SURE :
					  NAMING_DOUBTFUL;
		}
		found |= *naming;
	}
	return found & NAMING_DOUBTFUL;
}

static void add_weight(struct finder *finder, label_id id, u64 weight)
{
	const struct profile *profile = finder->report->profile;
	const struct label *label = labeler_label(finder->report->labeler, id);

	if (label->named || label->kind == FRAME_MARK)
		return;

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
	array_for_each(entry, entries) {
		entries_look_ahead(report->profile, entries, entry);
		if (!may_lack_names(&finder, entry->key.user) &&
		    !may_lack_names(&finder, entry->key.kernel))
			continue;
		stack.count = 0;
		labeler_stack(report->labeler, entry->key.user, entry->key.kernel, &stack);
		array_for_each(id, &stack)
			add_weight(&finder, *id, entry->tally.weight / stack.count);
	}
	intern_free(&finder.paths);
	array_free(&finder.naming);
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
