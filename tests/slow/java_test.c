/* Debian's JDK 17 and conda-forge's 21, with no flags unless a test is about one kind of code. */
#include "base/text.h"
#include "bprof/report.h"
#include "support/measure.h"

#define CLASSES BUILD_DIR "/java"
#define JAVA "%s/bin/java -cp " CLASSES " -Djava.library.path=" CLASSES " "

#define for_each_jdk(name)                        \
	static void name(const char *jdk);        \
	Test(java, name##_on_17, .timeout = 120)  \
	{                                         \
		name(jdk17());                    \
	}                                         \
	Test(java, name##_on_21, .timeout = 1200) \
	{                                         \
		name(jdk21());                    \
	}                                         \
	static void name(const char *jdk)

static const char *jdk17(void)
{
	return shell_ok("printf %%s /usr/lib/jvm/java-17-openjdk-*");
}

static const char *jdk21(void)
{
	return shell_ok("printf %%s/lib/jvm \"$(" SOURCE_DIR
			"/scripts/conda-env jdk21 openjdk=21)\"");
}

/* A line for each waiting thread: its Java frames from the innermost, as "name(file:line)". */
static char *waits_in(const char *path)
{
	struct bprof_report *report = bprof_report_create();
	const struct bprof_sample *sample;
	text_buffer text = { 0 };

	text_add(&text, "\n");
	cr_assert_eq(bprof_report_open(report, xasprintf("%s/%s", scratch_folder(), path)), 0);
	while (bprof_report_next_sample(report, &sample) > 0) {
		for (size_t i = 0; i < sample->depth; i++) {
			const struct bprof_frame *frame = sample->chain[i];

			if (frame->kind == BPROF_FRAME_MARK)
				text_add(&text, frame->symbol);
			if (!strcmp(frame->mapping->name, "[java]"))
				text_format(&text, "%s(%s:%u)", frame->symbol,
					    basename(frame->source), frame->line);
		}
		text_add(&text, "\n");
	}
	bprof_report_destroy(report);
	return text.items;
}

/* The same from jcmd, which also gives modules, hidden classes' addresses and words for line 0. */
static char *waits_by_jcmd(void)
{
	return shell_ok("sed -E 's,/0x[0-9a-f]+,,; s,\\([a-z.]+@[^/)]*/,(,;"
			"s,\\((Native Method|Unknown Source|[^:)]*)\\),(:0),' threads |"
			"awk '/^\\tat / { printf \"%%s\", $2 } /^$/ { print }' | grep .");
}

static void expect_jcmd_to_agree(const char *jdk, const char *flags)
{
	shell_ok(START(JAVA "%s Waits") "sleep 0.2; $BPROF offcpu -p $P -d 0.3 -o waits.bprof;"
					"%s/bin/jcmd $P Thread.print >threads",
		 jdk, flags, jdk);

	FILE *ours = fopen(xasprintf("%s/ours", scratch_folder()), "w");
	size_t count = 0;

	fputs(waits_in("waits.bprof"), ours);
	fclose(ours);

	char *found = shell_ok("sed -E 's,\\([^:()]*:0\\),(:0),g' ours");

	for (char *line = strtok(waits_by_jcmd(), "\n"); line; line = strtok(NULL, "\n"), count++)
		cr_assert(strstr(found, xasprintf("\n%s\n", line)), "%.900s is not in:\n%s", line,
			  shell_ok("grep . ours | cut -c -900"));
	cr_assert_geq(count, 9);
}

for_each_jdk(waiting_stacks_are_those_that_jcmd_prints)
{
	expect_jcmd_to_agree(jdk, "");
	expect_jcmd_to_agree(jdk, "-Xint");
	expect_jcmd_to_agree(jdk, "-Xbatch -XX:TieredStopAtLevel=1");
	expect_jcmd_to_agree(jdk, "-Xbatch -XX:-TieredCompilation");

	/* That last run did have frames of each kind. */
	char *folded = shell_ok("$BPROF report -f -U --no-merge-methods waits.bprof");

	assert_at_least(folded_ms(folded, "Thread.run \\[interpreted]"), 1);
	assert_at_least(folded_ms(folded, "Waits.replacedOnStack_"), 1);
	assert_at_least(folded_ms(folded, "Natives.callBack_.*;native_between;.*Natives.callBack_"),
			1);
	assert_at_least(folded_ms(folded, "Natives.locked_.*ObjectMonitor::enter"), 1);
	assert_at_least(folded_ms(folded, "Waits.assume_"), 1);
	assert_absent(folded, "Waits.(middle|inner) \\[interpreted]");
	assert_absent(shell_ok("$BPROF report -f --no-inline waits.bprof"), "Waits.middle");
}

/* Spins's own methods must follow each other by their numbers, from main. */
static void expect_levels_in_order(char *folded)
{
	for (char *line = strtok(strdup(folded), "\n"); line; line = strtok(NULL, "\n")) {
		char next = strstr(line, "[truncated]") ? 0 : '1';

		cr_assert(!next || !strstr(line, ".level") || strstr(line, ";Spins.main"), "%s",
			  line);
		for (char *at = line; (at = strstr(at, ".level")); next = *at + 1) {
			at += strlen(".level");
			cr_assert(!next || *at == next, "a frame is out of place in %s", line);
		}
	}
}

static char *profile_spins(const char *jdk, const char *flags)
{
	char *folded = shell_ok(START(JAVA "%s Spins") "$BPROF mixed -p $P -d 1.2 -F 4000 "
						       "-o spins.bprof;"
						       "$BPROF report -f --time 0.3, spins.bprof",
				jdk, flags);

	expect_levels_in_order(folded);
	assert_at_least(folded_ms(folded, "Spins.level2"), 100);
	assert_at_least(1 - folded_ms(folded, "\\[truncated]|\\[jit]") /
					folded_ms(folded, "Spins.level|\\[truncated]|\\[jit]"),
			0.9);
	return folded;
}

for_each_jdk(running_code_keeps_its_callers_at_every_instruction)
{
	profile_spins(jdk, "-XX:-Inline -XX:TieredStopAtLevel=1");
	profile_spins(jdk,
		      "-XX:-Inline "
		      "-XX:CompileCommand=exclude,*.level3 -XX:CompileCommand=exclude,*.level5");

	char *folded = profile_spins(jdk, "");

	assert_at_least(folded_ms(folded, "level4_\\[j];jbyte_disjoint_arraycopy"), 1);
	assert_at_least(folded_ms(folded, "Spins.main.*;native_between;.*Spins.level2"), 10);
	assert_at_least(folded_share(folded, "ObjectMonitor::enter", ";Spins.(contend|hold)_"),
			0.9);
	assert_at_least(folded_ms(folded, "Spins.contend_.*ObjectMonitor::enter"), 100);
	assert_absent(folded, ";Interpreter_|;call_stub_|\\[interpreted");

	folded = shell_ok("$BPROF report -f --show-runtime-frames spins.bprof");
	assert_at_least(
		folded_ms(folded, "call_helper;call_stub_\\[j];Interpreter_\\[j];Spins.main"), 100);
}

for_each_jdk(unloaded_code_leaves_no_wrong_name)
{
	for (int compiled = 0; compiled < 2; compiled++) {
		char *folded = shell_ok(START(JAVA "-Xlog:class+unload:file=unloaded -Xmx32m %s "
						   "Unloads") "$BPROF oncpu -p $P -d 1.5 -f -U",
					jdk, compiled ? "" : "-Xint");

		shell_ok("grep -q Even unloaded && grep -q Oddd unloaded");
		assert_at_least(folded_ms(folded, "runEven.*Even.run"), 5);
		assert_at_least(folded_ms(folded, "runOddd.*Oddd.run"), 5);
		assert_absent(folded, "runEven.*Unloads.Oddd|runOddd.*Unloads.Even");
	}
}

Test(java, an_unknown_version_has_native_stacks_and_one_line)
{
	struct outcome outcome =
		shell(START(JAVA "Waits 99") "$BPROF offcpu -p $P -d 0.3 -f", jdk17());
	const char *said = strstr(outcome.err, "has native stacks only");

	cr_assert(said && !strstr(said + 1, "has native stacks only"), "%s", outcome.err);
	assert_at_least(folded_ms(outcome.out, "Unsafe_Park"), 100);
	assert_absent(outcome.out, "Waits\\.|java\\.lang");
}

Test(java, proguard_s_own_mapping_restores_its_program)
{
	shell_ok(
		"mkdir in;"
		"%1$s/bin/javac --release 8 -nowarn -d in " SOURCE_DIR
		"/tests/java/{Waits,Natives}.java;"
		"proguard -injars in -outjars out -dontwarn -dontoptimize -dontshrink -dontpreverify "
		"-keepattributes SourceFile,LineNumberTable -printmapping mapping.txt "
		"-keep 'class Natives { *; }' -keep 'class Waits$Square' "
		"-keep 'class Waits { public static void main(...); void outer(); }'",
		jdk17());
	shell_ok(START("%s/bin/java -Xverify:none -cp out -Djava.library.path=" CLASSES
		       " Waits") "$BPROF offcpu -p $P -d 0.3 -o waits.bprof",
		 jdk17());
	assert_absent(shell_ok("$BPROF report -f waits.bprof"), "Waits.middle");
	assert_at_least(
		folded_ms(shell_ok("$BPROF report -f --proguard-mapping mapping.txt waits.bprof"),
			  "Waits.assume_.j.;Waits.outer_.j.;Waits.middle_.j.;Waits.inner_"),
		100);
}

/* One compilation outlives the 100 ms that recognition may take many times over. */
for_each_jdk(javac_s_stacks_are_whole_and_named)
{
	char *folded = shell_ok(
		"$BPROF oncpu -f -U -- %s/bin/javac -d . " SOURCE_DIR "/tests/java/*.java", jdk);

	assert_at_least(folded_ms(folded, "javac.main.JavaCompiler.compile"), 100);
	assert_at_least(1 - folded_share(folded, ".", "\\[truncated]|\\[jit]"), 0.9);
}
