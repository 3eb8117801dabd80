/* bprof top in a real terminal: a tmux server of the test's own, with a shell in it. */
#include "support/measure.h"

/*
 * `see` and `gone` wait for the screen to have or lack a pattern. `restored` waits for the shell to
 * report a status, and checks that the terminal is as it was.
 */
#define TERMINAL                                                                                             \
	"set -e; t() { tmux -S sock -f /dev/null -u \"$@\"; };"                                              \
	"trap 't kill-server; kill -9 $(jobs -p) 2>&- || :' EXIT;"                                           \
	"await() { for i in {1..600}; do \"$@\" && return; sleep 0.03; done;"                                \
	"  echo \"never: $*\" >&2; t capture-pane -p >&2; exit 1; };"                                        \
	"shows() { t capture-pane -p | grep -aE -- \"$1\" >/dev/null; }; lacks() { ! shows \"$1\"; };"       \
	"see() { await shows \"$1\"; }; gone() { await lacks \"$1\"; };"                                     \
	"keys() { t send-keys \"$@\"; }; run() { keys -l \"clear; $1\"; keys Enter; };"                      \
	"top_pid() { pgrep -x -P $(t display -p '#{pane_pid}') bprof; };"                                    \
	"is_plain() { [ $(t display -p '#{alternate_on}#{cursor_flag}#{keypad_cursor_flag}') = 010 ]; };"    \
	"restored() { await is_plain; keys 'echo status=$?; stty -g | cmp - modes && echo as-$((1))' Enter;" \
	"  see \"status=$1\\$\"; see as-1; };"                                                               \
	"NO_COLOR= t new -d -x 100 -y 24 env PS1='$ ' HISTFILE= dash -i; see '^\\$';"                        \
	"keys 'stty -g >modes' Enter; await test -s modes;"

#define HALVES "$W/halves 600000 &>said & await grep -qs ready said; P=$!;"

Test(top, shows_a_process_in_every_view_and_follows_a_resize)
{
	shell_ok(
		TERMINAL HALVES
		"run \"$BPROF top -p $P\"; see '(running|preempted) +spin +halves +running_half'; see 'sleep +.*nanosleep';"
		"t capture-pane -pe | grep -q $'\\033\\\\[3[26]m';"
		"keys 2; see '[├└] sleeping_half'; keys 3; see \"^halves \\($P\\) .* sleep\";"
		"keys 4; see '^\\|main'; keys 5; see 'nanosleep < nap'; keys '?'; see 'pause the screen';"
		"keys 1 / spin Enter Enter; see '└ running_half'; see 'workload.h:[0-9]+';"
		"keys w a.folded Enter; see 'Saved a.folded'; grep -q ';running_half;spin ' a.folded;"
		"keys 1; t resize-window -x 3 -y 2; gone spin;"
		"t resize-window -x 150 -y 40; see 'WAITS +MAX'; t capture-pane -p | sed -n 40p | grep -q 'q quit';"
		"keys q; see 'nothing lost'; restored 0");
}

Test(top, gives_the_terminal_back_at_signals_and_takes_it_again_after_a_stop)
{
	shell_ok(
		TERMINAL HALVES
		"run \"NO_COLOR=1 $BPROF top -p $P\"; see spin;"
		"t capture-pane -pe >painted; if grep -q $'\\033\\\\[[34][0-7]m' painted; then exit 1; fi;"
		"keys C-z; see Stopped; restored 148; run fg; see spin; keys 3; see THREADS; keys C-c; see samples,.*lost$; restored 0;"
		"ending() { run \"ulimit -c 0; $BPROF top -p $P\"; see spin; kill -$1 $(top_pid); restored $2; };"
		"ending TERM 0; ending HUP 0; ending QUIT 131; ending ABRT 134;"
		"run \"$BPROF top -p $P\"; see spin; kill $P; restored 0; see running_half");
}

Test(top, ends_when_its_terminal_does)
{
	shell_ok(TERMINAL HALVES
		 "run \"trap '' HUP; $BPROF top -p $P\"; see spin; B=$(top_pid);"
		 "t new -d -s other sleep 60; t kill-pane -t 0:;"
		 "is_over() { ! grep -qs '^State:.[RSD]' /proc/$B/status; }; await is_over");
}

Test(top, a_deadlock_is_named_while_it_lasts)
{
	shell_ok(
		TERMINAL
		"$W/deadlock &>said & await grep -qs ready said;"
		"run \"$BPROF top -p $!\"; see '^Deadlock: 2 threads';"
		"see 'waits for ledger, held by [0-9]+, in transfer'; see 'lock +.*mutex_lock'; keys q; restored 0");
}

Test(top, a_command_stays_off_the_screen_and_gives_its_status)
{
	shell_ok(
		TERMINAL
		"echo 'echo said-$((1)); cat; until [ -e go ]; do $W/halves 50 >&-; done; exit 7' >job;"
		"run \"$BPROF top -- sh job\"; see spin; lacks said-1; touch go; await is_plain; t resize-window -y 100;"
		"restored 7; t capture-pane -p -S - | grep said-1;"
		"run \"$BPROF top -- ./absent\"; see 'no such command'; restored 127;"
		"run \"TERM=dumb $BPROF top -- true\"; see 'cannot move its cursor'; restored 1");
}

Test(top, browses_a_recording_whose_names_are_hostile)
{
	shell_ok(
		TERMINAL
		"$BPROF record -o a.bprof -- $W/hostile_names; title=$(t display -p '#T');"
		"run \"$BPROF top a.bprof --threads\"; see '=evil:</script> 7';"
		"keys 3; see '^\\?\\[2J\\?\\]0:x\\? '; see '^a:b\\?c 1 '; [ \"$(t display -p '#T')\" = \"$title\" ];"
		"kill $(top_pid); restored 0");
}

Test(top, loses_no_records_while_relay_runs)
{
	shell_ok(
		TERMINAL
		"run \"$BPROF top -- $W/relay 2 2000000000\"; see '[0-9]{4} samples'; keys 2 4 5 1;"
		"see '[3-9][0-9]{3} samples|[0-9]{5} samples'; keys q; see 'nothing lost'");
}

Test(top, says_so_when_there_is_no_terminal)
{
	struct outcome outcome =
		shell("$BPROF top -- touch ran; status=$?; [ ! -e ran ] && exit $status; exit 9");

	cr_assert_eq(outcome.status, 1);
	cr_assert(strstr(outcome.err, "not a terminal"), "%s", outcome.err);
	cr_assert_eq(shell("$BPROF top -p $$ a.bprof").status, 2);
}
