#define NCURSES_WIDECHAR 1
#include "top/terminal.h"

#include <curses.h>
#include <sys/ioctl.h>
#include <term.h>
#include <wchar.h>

#include "base/text.h"
#include "top/keys.h"

/* term.h claims these words. */
#undef lines
#undef columns

#define ESCAPE_DELAY_MS 25
#define COLOUR_CHOICES 9 /* the default, and eight more */

static const int crashes[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT };

int terminal_check(struct error *error)
{
	const char *remedy = "`bprof mixed` and `bprof report` need none";
	const char *name = getenv("TERM") ?: "";
	int why;

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return fail(error, ENOTTY,
			    "standard %s is not a terminal: use ssh -t or docker -it; %s",
			    isatty(STDOUT_FILENO) ? "input" : "output", remedy);

	bool known = setupterm(name, STDOUT_FILENO, &why) == OK;
	bool has_cursor = known && cursor_address;

	if (known)
		del_curterm(cur_term);
	if (!has_cursor)
		return fail(error, ENOTTY, "the terminal type '%s' %s: try TERM=xterm; %s", name,
			    known ? "cannot move its cursor" : "is unknown", remedy);
	return 0;
}

static void restore_and_crash(int signal)
{
	endwin(); // NOLINT(bugprone-signal-handler): nothing is left to lose
	raise(signal);
}

static void handle_crashes(void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESETHAND };

	for (size_t i = 0; i < COUNT_OF(crashes); i++)
		sigaction(crashes[i], &action, NULL);
}

static void do_nothing(int signal)
{
}

int terminal_open(struct error *error)
{
	/* Unless it finds a handler, ncurses ignores it at each refresh, and so drops a pending
	 * one. */
	signal(SIGTSTP, do_nothing);
	/* Or $LINES and $COLUMNS would pin the size. */
	use_tioctl(true);
	if (!newterm(NULL, stdout, stdin))
		return fail(error, ENOTTY, "cannot draw on this terminal: try TERM=xterm");
	/* Until it has once been resumed, ncurses makes a write of every move of the cursor. */
	endwin();
	refresh();
	handle_crashes(restore_and_crash);
	cbreak();
	noecho();
	keypad(stdscr, true);
	nodelay(stdscr, true);
	leaveok(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	if (!*(getenv("NO_COLOR") ?: "") && has_colors() && start_color() == OK)
		use_default_colors();
	return 0;
}

void terminal_close(void)
{
	handle_crashes(SIG_DFL);
	endwin();
}

void terminal_yield_to(int number)
{
	sigset_t one;

	endwin();
	sigemptyset(&one);
	sigaddset(&one, number);
	signal(number, SIG_DFL);
	pthread_sigmask(SIG_UNBLOCK, &one, NULL);
	raise(number);
	pthread_sigmask(SIG_BLOCK, &one, NULL);
	terminal_refit();
}

void terminal_refit(void)
{
	struct winsize size;

	/* A stop that could not be caught has left the shell's modes behind. */
	if (!isendwin())
		reset_prog_mode();
	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	clearok(curscr, true);
}

struct terminal_size terminal_size(void)
{
	return (struct terminal_size){ LINES, COLS };
}

struct pen {
	attr_t attributes;
	int foreground, background; /* 0 for the default, or else 1 + the colour */
};

/* Steps over the parameters of an SGR sequence and its end. */
static void change_pen(struct pen *pen, const char **at)
{
	char *end;

	do {
		unsigned long code = strtoul(*at, &end, 10);

		if (!code)
			*pen = (struct pen){ 0 };
		else if (code < 30)
			pen->attributes |= code == 1 ? A_BOLD :
					   code == 2 ? A_DIM :
					   code == 4 ? A_UNDERLINE :
						       A_REVERSE;
		else
			*(code < 40 ? &pen->foreground : &pen->background) = 1 + code % 10;
		*at = end + !!*end;
	} while (*end == ';');

	int pair = pen->background * COLOUR_CHOICES + pen->foreground;

	if (!pair || pair >= COLOR_PAIRS ||
	    init_pair(pair, pen->foreground - 1, pen->background - 1))
		pair = 0;
	attr_set(pen->attributes, pair, NULL);
}

void terminal_paint(const char *screen)
{
	struct pen pen = { 0 };
	int line = 0, column = 0;

	attr_set(A_NORMAL, 0, NULL);
	erase();
	move(0, 0);
	while (*screen && line < LINES) {
		wchar_t code = utf8_next(&screen);
		int width = wcwidth(code);

		if (code == '\n') {
			move(++line, column = 0);
		} else if (code == '\033') {
			screen++;
			change_pen(&pen, &screen);
		} else if ((column += abs(width)) < COLS + !!width) {
			addnwstr(width < 0 ? L"?" : &code, 1);
		}
	}
	refresh();
}

u32 terminal_read_key(void)
{
	static const struct {
		wint_t code;
		u32 key;
	} keys[] = {
		{ KEY_UP, PRESS_UP },
		{ KEY_DOWN, PRESS_DOWN },
		{ KEY_LEFT, PRESS_LEFT },
		{ KEY_RIGHT, PRESS_RIGHT },
		{ KEY_PPAGE, PRESS_PAGE_UP },
		{ KEY_NPAGE, PRESS_PAGE_DOWN },
		{ KEY_HOME, PRESS_HOME },
		{ KEY_END, PRESS_END },
		{ KEY_BACKSPACE, PRESS_BACKSPACE },
		{ KEY_BTAB, PRESS_BACK_TAB },
		{ KEY_ENTER, PRESS_ENTER },
		{ KEY_F(1), PRESS_HELP },
	};
	wint_t code;

	for (int kind; (kind = get_wch(&code)) != ERR;) {
		if (kind == OK && code)
			return code == '\b' || code == 127 ? PRESS_BACKSPACE : code;
		for (size_t i = 0; i < COUNT_OF(keys); i++)
			if (keys[i].code == code)
				return keys[i].key;
	}
	return 0;
}
