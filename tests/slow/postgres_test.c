#include "support/measure.h"

/* A server on a Unix socket in the scratch folder, whose postmaster is $P. */
#define POSTGRES                                                                                                      \
	"export PATH=$(ls -d /usr/lib/postgresql/*/bin | tail -1):$PATH PGHOST=$PWD/db PGUSER=postgres;"              \
	"install -d -o postgres db; as='setpriv --reuid postgres --regid postgres --clear-groups';"                   \
	"$as initdb -N db >log || exit;"                                                                              \
	"$as postgres -D db -k $PGHOST -c listen_addresses= -c commit_delay=2000 -c commit_siblings=0 2>>log & P=$!;" \
	"trap 'kill -QUIT $P; wait' EXIT; until pg_isready -q; do kill -0 $P || exit; sleep 0.1; done;"               \
	"pgbench -q -i 2>>log;"

/* With one branch, eight clients queue for its row. The server says how much of the time. */
Test(postgres, row_lock_waits_agree_with_what_the_server_samples, .timeout = 180)
{
	char *seen = shell_ok(
		POSTGRES
		"pgbench -n -c 8 -T 8 >>log & sleep 1.5;"
		"psql -Atc \"select string_agg(pid::text, ',') from pg_stat_activity "
		"where application_name = 'pgbench'\" >backends;"
		"for i in {1..400}; do echo \"select 'locked ' || count(*) filter (where wait_event_type = 'Lock')"
		"|| E'\\nall ' || count(*) from pg_stat_activity where application_name = 'pgbench';"
		"select pg_sleep(0.01);\"; done >poll.sql;"
		"$BPROF record -p $P -- psql -At -f poll.sql;"
		"$BPROF report -o all.json; $BPROF report --include-pid $(<backends) -o out.folded -o out.json");
	const char *folded = slurp("out.folded");
	double theirs = reported(seen, "locked") / reported(seen, "all");
	double ours = folded_share(folded, "", ";(ProcSleep|LockAcquire(Extended)?);");

	cr_assert(json_array_size(json_object_get(load_json("out.json"), "threads")) == 8);
	cr_assert(json_array_size(json_object_get(load_json("all.json"), "threads")) > 8 + 5);
	cr_assert(theirs > 0.2 && fabs(ours - theirs) < 0.1, "%.2f, not %.2f", ours, theirs);
	assert_at_least(folded_share(folded, "", "^postgres;_start;"), 0.99);
}
