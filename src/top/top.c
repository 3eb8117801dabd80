#include "top/top.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "top/terminal.h"

/* Windows are taken just after a checkpoint, so a little under a second makes it one. */
#define UPDATE_INTERVAL (900 * MILLISECOND)
/* Until then every checkpoint is drawn, since names and unfinished waits are still coming in. */
#define WARM_UP (1200 * MILLISECOND)
/* A window that is slow to draw is drawn less often, to take at most this part of a core. */
#define CORE_DIVISOR 50
#define LONGEST_INTERVAL (5 * SECOND)

struct loop {
	struct browser *browser;
	int signal_fd;
	u64 next_update;
	bool is_over;
};

sigset_t top_block_signals(void)
{
	static const int wanted[] = { SIGWINCH, SIGCONT, SIGTSTP, SIGINT,  SIGTERM, SIGHUP,
				      SIGQUIT,	SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU };
	sigset_t signals, blocked;

	sigemptyset(&signals);
	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	for (size_t i = 0; i < COUNT_OF(wanted); i++) {
		struct sigaction action;

		sigaction(wanted[i], NULL, &action);
		if (action.sa_handler != SIG_IGN && !sigismember(&blocked, wanted[i]))
			sigaddset(&signals, wanted[i]);
	}
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	return signals;
}

static void draw(struct browser *browser)
{
	struct terminal_size size = terminal_size();
	auto_free char *screen = browser_draw(browser, size.lines, size.columns);

	terminal_paint(screen);
}

static void take_signals(struct loop *loop)
{
	struct signalfd_siginfo info;

	while (read(loop->signal_fd, &info, sizeof(info)) > 0) {
		int number = info.ssi_signo;

		if (number == SIGWINCH || number == SIGCONT)
			terminal_refit();
		else if (number == SIGINT || number == SIGTERM || number == SIGHUP)
			loop->is_over = true;
		else
			terminal_yield_to(number);
	}
}

static void take_keys(struct loop *loop)
{
	for (u32 key; !loop->is_over && (key = terminal_read_key());) {
		if (key == '\f')
			terminal_refit();
		else
			loop->is_over = !browser_press(loop->browser, key);
	}
}

static void take_news(struct loop *loop)
{
	struct browser *browser = loop->browser;
	u64 start = clock_now(), spent = clock_read(CLOCK_THREAD_CPUTIME_ID);

	eventfd_read(feed_news_fd(browser->feed), &(eventfd_t){ 0 });
	loop->is_over |= feed_has_ended(browser->feed);
	if (loop->is_over || start < loop->next_update)
		return;
	browser_update(browser);
	draw(browser);
	spent = clock_read(CLOCK_THREAD_CPUTIME_ID) - spent;
	if (browser->window.elapsed >= WARM_UP || browser->paused)
		loop->next_update =
			start + CLAMP(spent * CORE_DIVISOR, UPDATE_INTERVAL, LONGEST_INTERVAL);
}

int top_run(struct browser *browser, const sigset_t *signals, struct error *error)
{
	auto_close int signal_fd = signalfd(-1, signals, SFD_CLOEXEC | SFD_NONBLOCK);
	struct loop loop = { browser, signal_fd };
	struct pollfd ready[] = {
		{ STDIN_FILENO, POLLIN },
		{ signal_fd, POLLIN },
		{ browser->options.file ? -1 : feed_news_fd(browser->feed), POLLIN },
	};

	if (signal_fd < 0)
		return fail(error, errno, "cannot watch for signals: %m");
	if (browser->options.file)
		browser_update(browser);
	if (terminal_open(error))
		return -ENOTTY;
	draw(browser);
	while (!loop.is_over) {
		if (poll(ready, COUNT_OF(ready), -1) < 0)
			continue;
		loop.is_over = ready[0].revents & ~POLLIN;
		take_signals(&loop);
		take_keys(&loop);
		if (ready[2].revents)
			take_news(&loop);
		if (!loop.is_over && (ready[0].revents || ready[1].revents))
			draw(browser);
	}
	terminal_close();
	return 0;
}
