#include "report/sites.h"

#include "base/text.h"
#include "profile/java.h"
#include "report/page.h"

/* A longer name is shortened even where it would fit, to leave room for its callers. */
#define LONG_NAME 48

enum verdict {
	LIBRARY,
	OWN,
	OWN_GENERATED, /* compiled as it ran, or interpreted */
};

static const char *const system_files[] = {
	"libc.",  "libc-",    "libpthread", "librt", "ld-",    "libstdc++",
	"libc++", "libgcc_s", "libgomp",    "libm.", "[vdso]", NULL,
};

/* For what is linked in or inlined. */
static const char *const system_functions[] = {
	/* C and C++ */
	"__", "_IO_", "_start", "clone3", "start_thread", "pthread_", "futex_", "lll_", "std::",
	/* Rust */
	"<std::", "core::", "<core::", "alloc::", "<alloc::", "parking_lot", "lock_api::",
	/* Go */
	"runtime.", "runtime/", "internal/", "syscall.", "sync.", "os.", "net.", NULL
};

static const char *const java_packages[] = { "java.", "jdk.", "sun.", NULL };

static const char *const scheduler_functions[] = {
	"__schedule", "schedule", "io_schedule", "preempt_schedule", "finish_task_switch", NULL,
};

static const struct label *label_at(const struct sites *sites, size_t index)
{
	return labeler_label(sites->labeler, sites->stack.items[index]);
}

static enum verdict judge(const struct labeler *labeler, const struct label *label)
{
	const char *name = labeler_text(labeler, label->name);

	if (label->kind == FRAME_KERNEL)
		return starts_with_any(name, scheduler_functions) ? LIBRARY : OWN;
	if (label->kind == FRAME_JIT && label->named &&
	    strcmp(labeler_text(labeler, label->dso), JVM_FILE) != 0)
		return starts_with_any(name, java_packages) ? LIBRARY : OWN_GENERATED;
	if (starts_with_any(labeler_text(labeler, label->dso), system_files))
		return LIBRARY;
	return starts_with_any(name, system_functions) ? LIBRARY : OWN;
}

static void judge_new_labels(struct sites *sites)
{
	while (sites->of_label.count < sites->labeler->labels.count) {
		const struct label *label = labeler_label(sites->labeler, sites->of_label.count);
		struct site site = { label->name, label->named, judge(sites->labeler, label) };

		sites->any_generated |= site.verdict == OWN_GENERATED;
		array_push(&sites->of_label, site);
	}
}

static struct site site_at(const struct sites *sites, size_t index)
{
	return sites->of_label.items[sites->stack.items[index]];
}

static bool is_library(struct sites *sites, size_t index)
{
	return site_at(sites, index).verdict == LIBRARY;
}

/* In a stripped program, _start has no name, but the C library follows it. */
static size_t after_start_up(struct sites *sites)
{
	size_t count = sites->stack.count;
	size_t at = count > 1 && !label_at(sites, 0)->named &&
		    label_at(sites, 0)->kind == FRAME_USER && is_library(sites, 1);

	while (at < count && is_library(sites, at))
		at++;
	return at < count ? at : 0;
}

static bool has_named_caller(struct sites *sites, size_t index)
{
	return index > sites->start + 1 && site_at(sites, index - 1).verdict == OWN &&
	       label_at(sites, index - 1)->named;
}

/* Where there are frames of a program in another language, the native ones are its runtime's. */
static void collect_own_frames(struct sites *sites, size_t end)
{
	enum verdict wanted = OWN;
	text_id previous = 0;

	for (size_t i = sites->start; sites->any_generated && i < end; i++)
		if (site_at(sites, i).verdict == OWN_GENERATED)
			wanted = OWN_GENERATED;

	for (size_t i = end; i-- > sites->start && sites->chain.count < LONGEST_CHAIN;) {
		struct site site = site_at(sites, i);

		if (site.verdict != wanted)
			continue;
		/* Frames without names would crowd out the others, so at most the first is kept. */
		if (sites->chain.count > sites->has_call ?
			    site.named && site.name != previous :
			    site.named || !sites->has_call || !has_named_caller(sites, i)) {
			array_push(&sites->chain, sites->stack.items[i]);
			previous = site.name;
		}
	}
}

void sites_look(struct sites *sites, stack_id user, stack_id kernel)
{
	bool has_user = user != STACK_NONE && user != STACK_TRUNCATED;

	sites->stack.count = sites->chain.count = 0;
	labeler_stack(sites->labeler, user, has_user ? STACK_NONE : kernel, &sites->stack);
	judge_new_labels(sites);
	sites->start = after_start_up(sites);

	size_t count = sites->stack.count, own_end = count;

	while (own_end > sites->start && is_library(sites, own_end - 1))
		own_end--;

	bool has_own = own_end > sites->start && label_at(sites, own_end - 1)->kind != FRAME_MARK;

	sites->has_call = has_own && has_user && own_end < count;
	sites->end = has_own ? own_end + sites->has_call : count;
	if (sites->has_call)
		array_push(&sites->chain, sites->stack.items[own_end]);
	if (has_own)
		collect_own_frames(sites, own_end);
	for (size_t i = count; !has_own && i-- && sites->chain.count < LONGEST_CHAIN;)
		array_push(&sites->chain, sites->stack.items[i]);
}

text_id sites_thread_role(struct sites *sites)
{
	if (!sites->stack.count || is_library(sites, sites->start) ||
	    label_at(sites, sites->start)->kind != FRAME_USER)
		return 0;

	/* A Go thread runs any goroutine. */
	const char *root = labeler_text(sites->labeler, label_at(sites, 0)->name);

	return !starts_with(root, "runtime.") ? label_at(sites, sites->start)->name : 0;
}

size_t sites_add_chain(const struct sites *sites, text_buffer *text, size_t from, size_t to,
		       size_t room)
{
	size_t start = text->count, at = from;

	text_add(text, "");
	for (; at < to; at++) {
		size_t before = text->count;
		if (at > from)
			text_add(text, " < ");
		text_add_fitted(text, labeler_text(sites->labeler, sites_link(sites, at)->name),
				MIN(room, LONG_NAME));
		if (at > from && text_width(text->items + start) > room) {
			text->items[text->count = before] = '\0';
			break;
		}
	}
	return at;
}

void sites_free(struct sites *sites)
{
	array_free(&sites->of_label);
	array_free(&sites->stack);
	array_free(&sites->chain);
}
