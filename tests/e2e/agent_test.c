/* The agent profiles all that it sees, so each script runs alone in a pid namespace. */
#include "base/text.h"
#include "support/measure.h"
#include "support/recorded.h"

TestSuite(agent, .timeout = 90);

#define AGENT "$BPROF agent --window 200ms "
#define RECEIVER(arguments)                                                              \
	"/usr/bin/python3 " SOURCE_DIR "/tests/agent/receiver.py " arguments " 2>&- &\n" \
	"until [[ -e port ]]; do sleep 0.02; done; URL=http://127.0.0.1:$(<port);"
#define UNTIL(condition) "until " condition "; do sleep 0.05; done;"
/* A process named `sleeper` that is asleep before the agent starts. */
#define SLEEPER \
	"cp /bin/sleep sleeper; ./sleeper 1000 & S=$!;" UNTIL("grep -qs sleeper..S /proc/$S/stat")
#define SECRET "s3cr3t-w0rd"
#define CREDENTIALS "BPROF_PUSH_CREDENTIALS"

static struct outcome alone(const char *script)
{
	setenv("SCRIPT", script, 1);
	return shell("timeout -s KILL 80 " ALONE "\"unset SCRIPT; $SCRIPT\"");
}

static struct outcome alone_ok(const char *script)
{
	struct outcome run = alone(script);

	cr_assert_eq(run.status, 0, "%s", run.err);
	return run;
}

/* Microseconds, as pprof adds up the series that match. */
static double pushed(const char *pattern, const char *options)
{
	return atof(
		shell_ok("/usr/bin/go tool pprof -symbolize=none -top -nodefraction=0 -unit=us %s "
			 "$(grep -E '%s' series | cut -d' ' -f1) |"
			 "sed -n 's/^Showing nodes accounting for //p'",
			 options, pattern));
}

Test(agent, windows_and_stretches_leave_no_gap_and_count_nothing_twice)
{
	struct outcome run = alone_ok(
		SLEEPER "$W/halves 100000 7 >said 2>&1 & " UNTIL("grep -qs ready said") AGENT
		"--dir kept --renew 600ms -F 200 -d 3 &&"
		"$BPROF report kept -o all.json -o all.folded &&"
		"$BPROF report kept --min-wait 2.9s -o long.folded &&"
		"for file in kept/*; do $BPROF report $file --json; done >each.json 2>&-");
	json_t *all = load_json("all.json");
	const char *folded = slurp("all.folded");
	const char *states[] = { "running_ns", "runnable_ns", "sleeping_ns", "uninterruptible_ns" };
	double busy = 0;

	cr_assert_geq(atoi(shell_ok("jq .metadata.stretch each.json | uniq | wc -l")), 2);
	cr_assert_str_eq(shell_ok("jq -s 'map(.duration_ns) | add, max' each.json"),
			 "3000000000\n200000000\n");
	cr_assert(duration_of(all) == 3e9 && !strstr(run.err, "missing"), "%s", run.err);
	cr_assert(threads_sum(all, "^sleeper$", "sleeping_ns") == 3e9);
	cr_assert(folded_ms(folded, "^sleeper;.*nanosleep.*\\[sleeping") == 3000, "%s", folded);
	cr_assert(folded_ms(slurp("long.folded"), "^sleeper;") == 3000);
	for (size_t i = 0; i < COUNT_OF(states); i++)
		busy += threads_sum(all, "^halves$", states[i]);
	cr_assert(busy == 3e9, "%.0f", busy);
	assert_near(folded_ms(folded, "^halves;_start;.*;main;(running|sleeping)_half"), 3000,
		    0.15);
	cr_assert_str_eq(
		shell_ok("jq '[.threads[] | select(.name == \"halves\")] | length' all.json;"
			 "stat -c %%a kept kept/* | uniq"),
		"1\n700\n600\n");
}

Test(agent, the_folder_stays_under_its_caps_and_other_files_stay)
{
	alone_ok(
		"mkdir small young; echo mine | tee {small,young}/mine.bprof >young/20200101T000000.000Z.bprof;" AGENT
		"--dir young --max-age 400ms -d 1.2 & " AGENT
		"--dir small --max-size 100K --comm nobody --window 100ms -d 1.2 & wait");
	cr_assert_str_eq(shell_ok("ls young | wc -l; cat */mine.bprof"), "3\nmine\nmine\n");
	alone_ok(AGENT "--dir small --max-size 20K --comm nobody -d 0.1");
	cr_assert_str_eq(shell_ok("ls -A small | wc -l"), "6\n");
}

Test(agent, it_goes_on_after_a_crash_and_a_signal_keeps_the_last_window)
{
	struct outcome run = alone_ok(
		SLEEPER
		"$BPROF agent --window 1h --dir kept 2>log & A=$!;" UNTIL("grep -qs profiling log") "$BPROF agent --dir kept; kill -9 $(pgrep -P $A);" UNTIL(
			"grep -qs 'started again' log") "sleep 0.2; kill $A; wait $A && $BPROF report kept -o out.json");
	json_t *report = load_json("out.json");

	assert_contains(run.err, "another agent is writing to kept");
	assert_contains(slurp("log"), "there is a gap");
	cr_assert(duration_of(report) > 0);
	cr_assert(threads_sum(report, "^sleeper$", "sleeping_ns") == duration_of(report));
}

Test(agent, a_full_disk_drops_windows_and_ends_nothing)
{
	struct outcome run = alone_ok(
		"mkdir disk; mount -t tmpfs -o size=1m none disk; cat /dev/zero >disk/junk;" AGENT
		"--dir disk 2>log & A=$!;" UNTIL(
			"grep -qs 'No space' log") "rm disk/junk; kill $A; wait $A && $BPROF report disk -f && ls -A disk >files");

	assert_contains(slurp("log"), "writing again");
	cr_assert(folded_ms(run.out, "^bash;") > 0 && !strstr(slurp("files"), ".bprof-"));
}

Test(agent, knows_the_cgroup_of_a_process_that_was_gone_before_it_could_look)
{
	struct outcome run = alone_ok(
		"mkdir groups; mount -t cgroup2 none groups; unit=groups/bprof-test-$RANDOM$RANDOM;"
		"mkdir -p $unit/brief.service;" AGENT "--dir kept & A=$!;" UNTIL(
			"ls kept/*.bprof >&2") "for i in 1 2 3 4 5; do (echo 0 >$unit/brief.service/cgroup.procs; exec sleep 0.001); done;"
					       "kill $A; wait $A; rmdir $unit/*/ $unit; for file in kept/*; do $BPROF dump $file; done |"
					       "grep -o ' /bprof-test-[0-9]*/brief.service'");

	assert_contains(run.out, "brief.service");
}

#define CERTIFICATES                                                                         \
	"new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes';"        \
	"$new -subj /CN=authority -keyout ca.key -out ca.pem 2>&-;"                          \
	"$new -subj /CN=server -keyout key -out cert -CA ca.pem -CAkey ca.key 2>&- -addext " \
	"subjectAltName=IP:127.0.0.1; chmod 600 ca.pem;"

Test(agent, pushes_all_of_the_time_with_labels_over_verified_tls_and_tells_no_secret)
{
	struct outcome run = alone_ok(
		CERTIFICATES RECEIVER("401,200 cert key") SLEEPER
		"printf '\\xef\\xbb\\xbfme:" SECRET "\\r\\n\\r\\n' >secret; URL=${URL/http/https};"
		"mkdir groups; mount -t cgroup2 none groups; unit=groups/bprof-test-$RANDOM$RANDOM;"
		"mkdir -p $unit/lxc.payload.box/shop.service; echo $S >$unit/*/*.service/cgroup.procs;"
		"https_proxy=${URL/https/http} " AGENT "--push $URL/under/ --ca-file ca.pem "
		"--credentials secret --tenant team --label region=north --dir kept -d 1;"
		"kill $S; wait $S; rmdir $unit/*/*.service $unit/*/ $unit; cp requests trusted; rm port;" AGENT
		"--push $URL --credentials secret -d 0.1 2>distrust & A=$!;" RECEIVER(
			"200 ca.pem ca.key") AGENT
		"--push ${URL/http/https} --ca-file ca.pem -d 0.1 2>misnamed; wait $A;"
		"for file in kept/*; do $BPROF dump $file; done >dumped; zcat *.pb.gz | strings >>dumped");

	/* That is "me:" SECRET in base 64. */
	cr_assert_str_eq(shell_ok("uniq trusted | sed -n 2p"),
			 "200 /under/push.v1.PusherService/Push application/proto team "
			 "Basic bWU6czNjcjN0LXcwcmQ=\n");
	cr_assert(pushed("=off_cpu container=box host=[^ ]+ region=north service_name=shop$",
			 "-focus nanosleep -tagfocus process=sleeper") == 1e6,
		  "%s", slurp("series"));
	assert_contains(run.err, "answered 401");
	assert_contains(slurp("dumped"), "north");
	cr_assert(!strstr(run.err, SECRET) && !strstr(run.err, "bWU6") &&
		  !strstr(slurp("dumped"), SECRET));
	cr_assert_str_eq(slurp("requests"), slurp("trusted"));
	assert_contains(slurp("distrust"), "--ca-file");
	assert_contains(slurp("misnamed"), "pushed 0 and dropped");
}

Test(agent, only_the_pusher_has_the_credentials_and_it_is_not_root)
{
	struct outcome run = alone_ok(
		RECEIVER("200") CREDENTIALS "=" SECRET " " AGENT "--push $URL 2>log & A=$!;" UNTIL(
			"grep -qs profiling log") "for pid in $(pgrep bprof); do grep -qs " SECRET
						  " /proc/$pid/environ && ps -o comm=,uid= $pid; done | xargs;"
						  "kill $A; wait $A");

	cr_assert_str_eq(run.out, "bprof-push 65534\n");
	assert_contains(slurp("requests"), "None Bearer " SECRET "\n");
	assert_contains(slurp("log"), "unencrypted");
}

Test(agent, a_failing_server_is_tried_again_and_what_it_rejects_is_counted)
{
	struct outcome run = alone_ok(RECEIVER("307,400,503,200") SLEEPER AGENT
				      "--push $URL -d 0.6 --dir kept; ls kept | wc -l");
	auto_free char *counts = xasprintf("pushed %d and dropped 1\n", atoi(run.out) - 1);

	assert_contains(run.err, "redirects are not followed");
	assert_contains(run.err, counts);
	cr_assert(!strstr(slurp("requests"), "elsewhere"));
}

Test(agent, a_server_that_hangs_or_is_gone_holds_up_nothing)
{
	alone_ok(
		RECEIVER("hang") "HANGING=$URL; rm port;" RECEIVER("deaf") SLEEPER AGENT
		"--push $URL --dir gone -d 3 2>gone.log & " AGENT
		"--push $HANGING --queue 4K --dir hung --window 100ms -d 3 2>hung.log && wait $! &&"
		"$BPROF report hung -o hung.json && $BPROF report gone -o gone.json");
	cr_assert(threads_sum(load_json("hung.json"), "^sleeper$", "sleeping_ns") == 3e9);
	cr_assert(threads_sum(load_json("gone.json"), "^sleeper$", "sleeping_ns") == 3e9);
	assert_contains(slurp("hung.log"), "the queue is full");
	shell_ok(
		"for log in hung gone; do grep \"pushed 0 and dropped $(ls $log | wc -l)$\" $log.log || exit; done");
}

Test(agent, mistakes_are_told_before_profiling_starts)
{
	static const char *const cases[][2] = {
		{ "", "--dir DIR, --push URL" },
		{ "--dir d --window 1ms", "too short" },
		{ "--dir d --window 2d", "too long" },
		{ "--dir d --max-size lots", "like 500M" },
		{ "--dir d --label 1a=b", "region=north" },
		{ "--dir d --label a=b --label a=c", "twice" },
		{ "--dir d --tenant t", "need --push" },
		{ "--dir d -p 1", "--comm or --cgroup" },
		{ "--dir file", "as a folder" },
		{ "--dir no/such", "No such file" },
		{ "--push 127.0.0.1", "such as https://" },
		{ "--push file:///dev/null", "such as https://" },
		{ "--push ${URL/:\\/\\//://me:" SECRET "@}", "--credentials" },
		{ "--push $URL --credentials me:" SECRET, "No such file" },
		{ "--push $URL --credentials file", "one line" },
		{ "--push $URL --ca-file file", "no certificate" },
	};
	auto_array text_buffer script = { 0 };

	text_add(&script, RECEIVER("200") "printf 'a\\n" SECRET "' >file;");
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		text_format(&script, "$BPROF agent -d 1 %s 2>%zu && exit 1;", cases[i][0], i);
	text_add(&script, "[[ ! -e d && ! -e requests ]]");
	alone_ok(script.items);
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const char *said = shell_ok("cat %zu", i);

		cr_assert(strstr(said, cases[i][1]) && !strstr(said, SECRET) &&
				  !strstr(said, "profiling"),
			  "%s: %s", cases[i][0], said);
	}
}
