/* Whole stacks, on Debian's own binaries and on stacks that are hard by their size. */
#include "support/measure.h"

TestSuite(stacks, .timeout = 180);

#define ROOTED "^[^;]*;(_start|_dl_start_user|clone3?|[^;]*\\+0x[0-9a-f]+)(;|$)"
#define HAS_USER_STACK "^[^;]*;[^;]*([^]]|[^k]\\])(;|$)"

/* The profile is in out.folded and out.json. */
static void check_whole(const char *must_show)
{
	json_t *report = load_json("out.json");
	const char *folded = slurp("out.folded");

	assert_at_least(quality_of(report, "samples"), 300);
	assert_at_least(quality_of(report, "whole_stacks") / quality_of(report, "samples"), 0.99);
	assert_at_least(folded_share(folded, HAS_USER_STACK, ROOTED), 0.99);
	cr_assert(folded_ms(folded, "%s", must_show) > 0, "no %s", must_show);
	cr_assert(folded_ms(folded, "\\[(sleeping|runnable)\\]$") > 0);
	assert_absent(folded, "bpf_prog_[0-9a-f]*_bprof|bpf_trace_run|__bpf_trace_|\\[lost\\]");
}

#define MIXED "$BPROF mixed -o out.folded -o out.json "
#define REDIS                                                                        \
	"port=$((20000 + $$ %% 10000)); trap 'kill -9 $(jobs -p)' EXIT;"             \
	"/usr/bin/redis-server --bind 127.0.0.1 --port $port --save '' >log & P=$!;" \
	"until /usr/bin/redis-cli -h 127.0.0.1 -p $port ping; do kill -0 $P || exit; sleep 0.05; done >&2;"

Test(stacks, redis_under_load)
{
	shell_ok(REDIS MIXED "-p $P -- /usr/bin/redis-benchmark -h 127.0.0.1 -p $port -q -n 30000 "
			     "-t set,get,lpush,lrange_100");
	check_whole(";main;aeMain;.*readQueryFromClient;.*processCommand");
}

Test(stacks, sqlite)
{
	shell_ok(MIXED
		 "-- /usr/bin/sqlite3 db 'create table t(a, b); create index i on t(b);"
		 "with recursive n(x) as (select 1 union all select x + 1 from n limit 400000)"
		 "insert into t select x, hex(randomblob(20)) from n;"
		 "select count(distinct substr(b, 3)) from t'");
	check_whole(";sqlite3_step;sqlite3VdbeExec;");
}

Test(stacks, python)
{
	shell_ok(
		MIXED
		"-- /usr/bin/python3 -c '\n"
		"import hashlib, json, re, subprocess, threading, time, zlib\n"
		"def work():\n"
		"    for i in range(40):\n"
		"        text = json.dumps([{str(n): n / 3} for n in range(3000)])\n"
		"        re.findall(r\"(\\d+)\\.3\", text); json.loads(text)\n"
		"        hashlib.sha256(zlib.compress(text.encode()) * 20); time.sleep(0.002)\n"
		"threads = [threading.Thread(target=work) for _ in range(3)]\n"
		"[t.start() for t in threads]; subprocess.run(\"true\"); [t.join() for t in threads]'");
	check_whole(";deflate;");
}

Test(stacks, gcc_is_whole_and_soon_unwound_in_the_kernel)
{
	shell_ok(
		"printf '#include <regex>\\nbool f(char *s) { return std::regex_match(s, std::regex(s)); }' >a.cc;" MIXED
		"-- sh -c 'g++ -O2 -c a.cc; g++ -O1 -shared -fPIC a.cc'");
	check_whole("^cc1plus;_start;.*;main;toplev::main;");

	json_t *report = load_json("out.json");

	assert_at_least(quality_of(report, "unwound_in_kernel") / quality_of(report, "samples"),
			0.8);
}

/* Each frame is compared by its place in its function or, without a name, in its page. */
static void check_against_gdb(const char *start, int distinct_stacks)
{
	char *ours = shell_ok(
		"%s sleep 0.5; $BPROF offcpu -p $P -d 0.2 -f -U --show-ip --no-inline --threads |"
		"grep -F '[sleeping]' | grep -oP '(\\+0x[0-9a-f]*?\\K[0-9a-f]{1,3}(?=;)|\\[sleeping)' |"
		"sed 's/^0*//' | tr '\\n' ' ' | sed 's/\\[sleeping /\\n/g' | sort -u >ours;"
		"gdb -q -nx -batch -iex 'set debuginfod enabled off' -p $P "
		"-x " SOURCE_DIR
		"/tests/e2e/gdb_frames.py 2>&1 | sed -n 's/^frames //p' | sort -u >gdb;"
		"comm -12 ours gdb | wc -l; comm -13 ours gdb >missing",
		start);

	cr_assert(!*slurp("missing"), "gdb:\n%sours:\n%s", slurp("gdb"), slurp("ours"));
	assert_at_least(atoi(ours), distinct_stacks);
}

Test(stacks, agree_with_gdb)
{
	check_against_gdb(START("$W/deadlock"), 2);
	check_against_gdb(
		"trap 'kill -9 $P' EXIT; /usr/bin/redis-server --port 0 --unixsocket s >log & P=$!;",
		2);
	check_against_gdb("mkfifo in; trap 'kill -9 $P' EXIT; /usr/bin/sqlite3 <>in & P=$!;", 1);
	check_against_gdb(
		"trap 'kill -9 $P' EXIT; /usr/lib/gcc/*-linux-gnu/*/cc1 -quiet <>in & P=$!;", 1);
}

Test(stacks, a_thousand_frames_of_recursion)
{
	struct outcome run = shell("$BPROF mixed -f -- $W/depths recursion 1000 | "
				   "awk '{ print gsub(/;recurse/, \"\") \":\" $0 }'");

	assert_near(folded_ms(run.out, "^1000:depths;_start;.*;main;.*;recursion;spin"), 200, 0.1);
	assert_near(folded_ms(run.out, "^1000:depths;_start;.*;main;.*;recursion;nap"), 200, 0.1);
}

Test(stacks, recursion_deeper_than_bpf_walks_is_finished_from_a_copy)
{
	char *folded = shell_ok("$BPROF mixed -F 200 -f -- $W/depths recursion 4000 | "
				"awk '{ print gsub(/;recurse/, \"\") \":\" $0 }'");

	assert_at_least(folded_share(folded, ";(spin|nap)", "^4000:depths;_start;.*;main;"), 0.99);
}

Test(stacks, recursion_past_the_limit_is_marked_as_cut)
{
	char *folded = shell_ok("$BPROF mixed -f -- $W/depths recursion 20000");

	cr_assert(folded_share(folded, ";(spin|nap)", "^depths;\\[truncated\\];recurse;") == 1);
}

Test(stacks, one_long_first_wait_under_300_kb_of_locals)
{
	const char *stack = "^depths;_start;.*;main;.*;under_locals;nap;";
	struct outcome ended = shell("$BPROF offcpu -f -- $W/depths locals 300");
	char *open = shell_ok(START("$W/depths locals 60000") "$BPROF offcpu -f -p $P -d 0.3");

	assert_near(folded_ms(ended.out, "%s", stack), reported(ended.err, "under_locals"), 0.01);
	assert_near(folded_ms(open, "%s", stack), 300, 0.01);
}

Test(stacks, a_hundred_thousand_distinct_stacks_stay_apart)
{
	/* Each stack spells its number, lowest bit first. A sleep this short may not block at all.
	 */
	char *counts = shell_ok(
		"$BPROF offcpu --every-wait -U -f -- $W/depths paths 100000 | awk -F';' '"
		"/;nap;/ { n = 0; bit = 1; for (i = 1; i <= NF; i++) if ($i ~ /^(one|zero)$/) "
		"{ n += bit * ($i == \"one\"); bit *= 2 }"
		"if ($2 == \"_start\" && bit == 2^17 && n < 100000) seen[n]; else wrong++ }"
		"END { print \"distinct\", length(seen); print \"wrong\", wrong + 0 }'");

	assert_at_least(reported(counts, "distinct"), 99500);
	cr_assert(reported(counts, "wrong") == 0);
}

Test(stacks, other_bpf_programs_are_named_whenever_they_were_loaded)
{
	char *before = shell_ok(START("$W/other-bpf earlier 60000") "$BPROF oncpu -f -p $P -d 0.3");
	char *during = shell_ok(
		"$BPROF oncpu -f -- sh -c '$W/other-bpf first 300; $W/other-bpf second 300'");

	assert_at_least(
		folded_share(before, "", "^other-bpf;_start;.*;bpf_prog_[0-9a-f]+_earlier_\\[k\\]"),
		0.7);
	assert_at_least(folded_share(during, "bpf_prog_[0-9a-f]{16}", "_first_\\[k\\]"), 0.2);
	assert_at_least(folded_share(during, "bpf_prog_[0-9a-f]{16}", "_second_\\[k\\]"), 0.2);
}

Test(stacks, waits_in_one_system_call_keep_their_own_kernel_stacks)
{
	const char *folded = shell_ok("$BPROF offcpu -f --state sleeping -- $W/timed alike");

	cr_assert(folded_share(folded, ";from_pipe;", "pipe_read_.k.;") == 1, "%s", folded);
	cr_assert(folded_share(folded, ";from_socket;", "sock_read_iter_.k.;") == 1, "%s", folded);
	cr_assert(folded_share(folded, ";from_counter;", "eventfd_read_.k.;") == 1, "%s", folded);
}
