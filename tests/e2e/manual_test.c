/* Keeps the manual in step with the program, and with itself. */
#include <criterion/criterion.h>

#include "support/shell.h"

/* Each prints long options, sorted: those of every --help, and those in its input. */
#define OPTIONS                                                                         \
	"set -eo pipefail; cd " SOURCE_DIR ";"                                          \
	"options() { grep -oP -- '(?<![\\w-])--[a-z][a-z-]+' | sort -u; };"             \
	"offered() { for c in $($BPROF --help | sed -n 's/^  \\([a-z]*\\)  .*/\\1/p');" \
	"  do $BPROF $c --usage; done | options | grep -vxE -- '--(help|usage|version)'; };"

Test(manual, its_tables_have_every_option_and_no_other)
{
	shell_ok(OPTIONS "diff <(offered) <(grep -hoE '^\\|[^|]*' docs/*.md | options) >&2");
}

Test(manual, its_commands_use_only_options_that_they_have)
{
	shell_ok(
		OPTIONS
		"grep -hoP '^    (sudo \\S*?\\s?)?bprof \\K.*' README.md docs/*.md | while read -r c words; do"
		"  $BPROF $c --usage >$OLDPWD/usage;"
		"  for option in $(options <<<\"${words%%%% -- *}\" || :); do"
		"    grep -qE -- \"$option[]=]\" $OLDPWD/usage || { echo $c $option >&2; exit 1; };"
		"  done; done");
}

Test(manual, its_links_lead_to_a_file_and_a_heading)
{
	shell_ok(
		"set -eo pipefail; cd " SOURCE_DIR ";"
		"grep -oP '\\]\\(\\K[^):]+(?=\\))' README.md docs/*.md | while IFS=':#' read -r page to heading; do"
		"  file=${to:+$(dirname $page)/$to}; file=${file:-$page};"
		"  [[ -e $file && ( -z $heading || $'\\n'$(sed -n 's/^#\\+ //p' $file |"
		"    tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9\\n-')$'\\n' == *$'\\n'$heading$'\\n'* ) ]] ||"
		"    { echo \"$page: $to#$heading\" >&2; exit 1; }; done");
}
