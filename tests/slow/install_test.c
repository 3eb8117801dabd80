/* Each way of installing, outside the checkout, and then the main job. */
#include "support/measure.h"
#include "support/recorded.h"

TestSuite(install, .timeout = 600);

#define MAKE                                                                              \
	"make -s -j$(nproc) -C " SOURCE_DIR " BUILD=$(realpath --relative-to " SOURCE_DIR \
	" " BUILD_DIR ") "
#define UNPACK \
	MAKE "deb >&2 && dpkg-deb -x $(ls -t " BUILD_DIR "/bprof_*.deb | head -1) root || exit;"

static void assert_profiles(const char *bprof, const char *halves)
{
	struct outcome run =
		shell("%s record -- %s 600 50 >&2 && %s report -f", bprof, halves, bprof);

	cr_assert_eq(run.status, 0, "%s", run.err);
	assert_near(folded_ms(run.out, "^halves;_start;.*;main;(running|sleeping)_half;"),
		    reported(run.err, "(running|sleeping)"), 0.15);
}

/* A command in `empty`, which has only what the kernel provides. */
#define IN_EMPTY_ROOT                                                                       \
	"unshare -m sh -c 'for kernel in proc sys dev; do mount -R /$kernel empty/$kernel;" \
	"done; exec chroot empty \"$@\"' - "

Test(install, the_static_binary_runs_in_an_empty_root_and_says_what_it_lacks)
{
	const char *notice =
		shell_ok(MAKE "static && mkdir -p empty/{proc,sys,dev} &&"
			      "cp " BUILD_DIR
			      "/bprof-static empty/bprof && cp $W/halves-static empty/halves");

	assert_contains(notice, "libcurl");
	assert_profiles(IN_EMPTY_ROOT "/bprof", "/halves");
	assert_contains(shell_ok(IN_EMPTY_ROOT "/bprof check"), "static build leaves out libcurl");
	assert_contains(shell_ok("unshare -pf --mount-proc " IN_EMPTY_ROOT
				 "/bprof agent --dir /kept -d 0.2 &&"
				 "empty/bprof report empty/kept --json"),
			"\"duration_ns\": 200000000");
	/* Even where the libraries are to be had. */
	assert_contains(shell("empty/bprof check").out, "static build leaves out libcapstone");
}

Test(install, the_package_installs_runs_and_leaves_nothing_when_removed)
{
	const char *dpkg = "dpkg --root=$PWD/root --log=/dev/null --force-script-chrootless";

	shell_ok(MAKE
		 "deb && mkdir -p root/var/lib/dpkg && cp /var/lib/dpkg/status root/var/lib/dpkg &&"
		 "%s --no-triggers -i $(ls -t " BUILD_DIR "/bprof_*.deb | head -1)",
		 dpkg);
	assert_profiles("root/usr/bin/bprof", "$W/halves");
	assert_contains(
		shell_ok(
			"export PKG_CONFIG_SYSROOT_DIR=$PWD/root PKG_CONFIG_PATH=$(echo root/usr/lib/*/pkgconfig);"
			"gcc -o top " SOURCE_DIR
			"/examples/top_functions.c $(pkg-config --cflags --libs bprof) &&"
			"LD_LIBRARY_PATH=$PKG_CONFIG_PATH/.. ./top profile.bprof"),
		"schedule");
	cr_assert_str_eq(
		shell_ok(
			"sed \"s|=/usr|=$PWD/root/usr|\" root/usr/lib/systemd/system/*.service >bprof-agent.service;"
			"MANPATH=$PWD/root/usr/share/man systemd-analyze verify ./bprof-agent.service 2>&1"),
		"");
	cr_assert_str_eq(
		shell_ok(
			"%s --no-triggers -r bprof >&2 && find root -path root/var -prune -o ! -type d -print",
			dpkg),
		"");
}

Test(install, every_option_is_in_the_man_pages_and_is_completed_by_bash)
{
	cr_assert_str_eq(
		shell_ok(
			UNPACK
			"source root/usr/share/bash-completion/completions/bprof;"
			"complete() { COMP_WORDS=(bprof \"$@\") COMP_CWORD=$#; _bprof; printf '%%s\\n' \"${COMPREPLY[@]}\"; };"
			"complete ag; complete report --fol;"
			"for command in $(complete '' | grep -v ^-); do"
			" MANWIDTH=999 man --warnings -M root/usr/share/man bprof-$command 2>&1 >page;"
			" for option in $($BPROF $command --usage | grep -oE -e '--[a-z][a-z-]+'); do"
			"  complete $command -- | grep -qxe $option || echo bash lacks $command $option;"
			"  grep -qE -e \"^ +(-., )?$option(=|$)\" page || grep -qE -e \"^ +$option \" page || echo man lacks $command $option;"
			"done; done"),
		"agent\n--folded\n");
}

/* Completion works only in a line editor, so this types at one. */
Test(install, zsh_completes_commands_options_and_files)
{
	setenv("SCRIPT",
	       "zmodload zsh/zpty; zpty z zsh -f;"
	       "zpty -w z 'fpath+=($PWD/root/usr/share/zsh/vendor-completions); autoload compinit; compinit -u -D;"
	       " bprof() { echo $* >>typed }';"
	       "for keys in 'ag\t--cred\tsecr\t' 'report --sin\t1' 'mixed --wak\t'; do zpty -w z \"bprof $keys\"; done;"
	       "zpty -w z exit; zpty -r z >/dev/null",
	       1);
	cr_assert_str_eq(
		shell_ok(UNPACK "touch secret-file; timeout 60 zsh -fc \"$SCRIPT\"; cat typed"),
		"agent --credentials=secret-file\nreport --since=1\nmixed --wakers\n");
}

/* Without optimisation, which takes a third of the time. */
Test(install, a_clone_installs_and_runs_once_it_is_gone)
{
	shell_ok(
		"git -c safe.directory='*' clone -q --depth 1 file://" SOURCE_DIR " clone &&"
		"make -s -j$(nproc) -C clone CFLAGS=-O0 PREFIX=$PWD/prefix install && rm -rf clone &&"
		"cd prefix && ls lib/libbprof.so share/man/man1/bprof-agent.1 share/zsh/site-functions/_bprof &&"
		"grep ExecStart=$PWD/bin/bprof lib/systemd/system/bprof-agent.service");
	assert_profiles("prefix/bin/bprof", "$W/halves");
}

Test(soak, its_script_passes_the_type_checker, .timeout = 120)
{
	shell_ok("/usr/bin/mypy --strict --cache-dir=/dev/null " SOURCE_DIR "/scripts/soak.py >&2");
}
