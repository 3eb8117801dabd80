#include "profile/proguard.h"

#include <bprof/report.h>

#include "base/text.h"
#include "profile/java.h"
#include "support/recorded.h"

#define R8 SOURCE_DIR "/tests/java/r8.txt"

static struct proguard proguard;
static struct error error;

static const char *restored(const char *symbol, u32 line)
{
	cleanup(restored_places_free) restored_places places =
		proguard_restore(&proguard, symbol, line);
	text_buffer text = { 0 };

	text_add(&text, "");
	array_for_each(place, &places)
		text_format(&text, "%s(%s:%u) ", place->function, place->source, place->line);
	return keep_until_exit(text.items);
}

#define assert_restored(symbol, line, expected) \
	cr_assert_str_eq(restored(symbol, line), expected, "%s", restored(symbol, line))

static void add_r8(void)
{
	cr_assert_eq(proguard_add_file(&proguard, R8, &error), 0, "%s", error.message);
}

Test(proguard, lines_choose_the_method_and_are_restored, .init = add_r8)
{
	assert_restored("a/a.a(La/b;)V", 2, "shop.Cart.add(shop/Cart.kt:21) ");
	assert_restored("a/a.a()J", 7, "shop.Cart.total(shop/Cart.kt:36) ");
	assert_restored("a/a.b()V", 0, "shop.Cart.clear(shop/Cart.kt:50) ");
	assert_restored("a/b.c()V", 13, "shop.Item.wrap(shop/Item.java:13) ");
}

Test(proguard, inlined_methods_come_back_as_frames, .init = add_r8)
{
	assert_restored("a/a.a()J", 4,
			"shop.Item.price(shop/Item.java:7) shop.Cart.sum(shop/Cart.kt:41) "
			"shop.Cart.total(shop/Cart.kt:35) ");
}

Test(proguard, without_lines_parameters_choose_or_all_are_named, .init = add_r8)
{
	assert_restored("a/b.a([[ILjava/lang/String;)I", 0, "shop.Item.weight(shop/Item.java:0) ");
	assert_restored("a/b.a(La/a;)Z", 9, "shop.Item.matches(shop/Item.java:9) ");
	assert_restored("a/a.a()J", 0, "shop.Cart.total(shop/Cart.kt:0) ");
	assert_restored("a/b.b()V", 0, "shop.Item.open|shut(shop/Item.java:0) ");
}

Test(proguard, what_is_not_mapped_keeps_its_name, .init = add_r8)
{
	assert_restored("a/c.run()V", 3, "shop.Item$Tag.run(shop/Item.java:3) ");
	assert_restored("a/a$$Lambda$4.run()V", 0, "shop.Cart$$Lambda$4.run(:0) ");
	assert_restored("a/z.a()V", 1, "");
}

Test(proguard, a_file_reads_the_same_however_it_was_saved)
{
	const char *const edits[] = { "1s/^/\\xef\\xbb\\xbf/; s/$/\\r/", "G; s/^ */\\t/; s/$/ /",
				      "s/^ *//", "s/ /\\xc2\\xa0/g", "H; $!d; x; s/\\n/\\r/g" };

	for (size_t i = 0; i < COUNT_OF(edits); i++) {
		char *text = xstrdup(shell_ok("sed '%s' " R8, edits[i]));

		cr_assert_eq(proguard_add_text(&proguard, text, &error), 0, "%s", error.message);
		assert_restored("a/a.a(La/b;)V", 2, "shop.Cart.add(shop/Cart.kt:21) ");
		proguard_free(&proguard);
	}
}

static const char *refusal(const char *command)
{
	char *path = keep_until_exit(xasprintf("%s/mapping.txt", scratch_folder()));
	size_t before = proguard.files.count;

	shell_ok("%s >mapping.txt", command);
	cr_assert_lt(proguard_add_file(&proguard, path, &error), 0);
	cr_assert_eq(proguard.files.count, before);
	return error.message;
}

Test(proguard, what_is_no_mapping_is_refused_with_its_cause, .init = add_r8)
{
	assert_contains(refusal("true"), "mapping.txt: it maps no class");
	assert_contains(refusal("iconv -t UTF-16 " R8), "UTF-16");
	assert_contains(refusal("printf 'x -> y:\\r\\n\\r\\n-keep class x'"), "line 3: ");
	assert_contains(refusal("printf 'x -> y:\\n 1:void f() -> g'"), "line 2: ");
	assert_contains(refusal("printf 'x -> y:\\nz -> y:'"), "repeats a class");
	assert_contains(refusal("echo 'bank.Vault -> a.a:'"), "an earlier mapping has shop.Cart");
}

static frame_id jvm_frame(struct profile *profile, const char *path, u32 form, const char *function,
			  const char *symbol, u32 line)
{
	file_id file = profile_add_file(
		profile, (struct profile_file){ profile_add_string(profile, path), form });
	frame_id frame = profile_add_frame(
		profile, (struct frame){ profile->frames.count, file, FRAME_JIT });
	struct source_place place = { profile_add_string(profile, function),
				      profile_add_string(profile, symbol), .line = line };

	profile_name_frame(profile, frame, 0, &place, 1);
	return frame;
}

/* One method, for 1 ms interpreted and for 2 ms compiled. */
static struct made_up *both_forms(void)
{
	struct made_up *made = made_up_another(true, false);
	struct profile *profile = made->profile;
	thread_id thread = made_up_thread(made, "java", 7, "java", 7);
	frame_id interpreted[] = {
		jvm_frame(profile, JAVA_FILE, JAVA_INTERPRETED, "a.a.a", "a/a.a()J", 4),
		jvm_frame(profile, JVM_FILE, JVM_RUNTIME, "Interpreter", "", 0),
	};
	frame_id compiled = jvm_frame(profile, JAVA_FILE, JAVA_COMPILED, "a.a.a", "a/a.a()J", 4);

	made_up_run(made, thread, "", MILLISECOND)->user =
		profile_add_stack(profile, interpreted, 2);
	made_up_run(made, thread, "", 2 * MILLISECOND)->user =
		profile_add_stack(profile, &compiled, 1);
	return made;
}

Test(java_names, the_command_hides_merges_and_restores_on_request)
{
	struct made_up *made = both_forms();

	cr_assert_str_eq(made_up_show(made, "-f"), "java;a.a.a_[j] 3000\n");
	assert_contains(made_up_show(made, "-f --show-runtime-frames"),
			"java;Interpreter_[j];a.a.a_[j] 1000\n");
	assert_contains(made_up_show(made, "-f --no-merge-methods"),
			"java;a.a.a [interpreted]_[j] 1000\n");
	cr_assert_str_eq(made_up_show(made, "-f --proguard-mapping " R8),
			 "java;shop.Cart.total_[j];shop.Cart.sum_[j];shop.Item.price_[j] 3000\n");
	cr_assert_str_eq(made_up_show(made, "-f --no-inline --proguard-mapping " R8),
			 "java;shop.Cart.total_[j] 3000\n");
}

Test(java_names, the_library_makes_the_same_choices_from_a_recording)
{
	struct bprof_report *report = bprof_report_create();
	const struct bprof_sample *sample;

	cr_assert_eq(bprof_report_open(report, made_up_save(both_forms(), "a.bprof", 1)), 0);
	cr_assert_eq(bprof_report_next_sample(report, &sample), 1);
	cr_assert_eq(sample->depth, 1);
	cr_assert_str_eq(sample->leaf->symbol, "a.a.a");
	cr_assert_eq(bprof_report_add_proguard_mapping(report, R8), -EBUSY);

	bprof_report_rewind(report);
	cr_assert_eq(bprof_report_add_proguard_mapping(report, "missing.txt"), -ENOENT);
	cr_assert_eq(bprof_report_add_proguard_mapping(report, R8), 0);
	cr_assert_eq(
		bprof_report_set_naming(report, BPROF_SHOW_RUNTIME_FRAMES | BPROF_NO_MERGE_METHODS),
		0);
	cr_assert_eq(bprof_report_next_sample(report, &sample), 1);
	cr_assert_eq(sample->depth, 4);
	cr_assert_str_eq(sample->leaf->symbol, "shop.Item.price [interpreted]");
	cr_assert_eq(sample->leaf->line, 7);
	cr_assert_str_eq(sample->chain[3]->symbol, "Interpreter");
	bprof_report_destroy(report);
}
