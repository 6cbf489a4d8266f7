// Waiting for counts, keys, signals and the next update.
#include "pp/optop/loop.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "libop/base/clock.h"
#include "pp/optop/display.h"
#include "pp/optop/messages.h"

// The first update waits this long for the first second's counts.
#define FIRST_WAIT (3 * OP_SECOND)
// A folder cannot be polled. Its counts are dated as they arrive, so it is read often.
#define FOLDER_INTERVAL (OP_SECOND / 2)
// Counts arrive each second. An update that comes just after them shows them soonest.
#define AFTER_ARRIVAL (100 * OP_MILLISECOND)

struct loop {
	struct op_top_feed feed;
	struct op_browser browser;
	int signals;
	int keyboard; // -1 in batch mode.
	uint64_t next_update, updates;
	bool resized;
};

static void loop_free(struct loop *loop)
{
	op_browser_free(&loop->browser);
	op_top_feed_free(&loop->feed);
	op_close(&loop->signals);
}

static struct op_error *catch_signals(struct loop *loop)
{
	static const int caught[] = { SIGINT, SIGTERM, SIGHUP, SIGWINCH, SIGPIPE };
	sigset_t set;
	sigemptyset(&set);
	for (size_t i = 0; i < OP_ARRAY_LEN(caught); i++)
		sigaddset(&set, caught[i]);
	sigprocmask(SIG_BLOCK, &set, NULL);
	loop->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return loop->signals < 0 ? op_error_errno(errno, "catching signals") : NULL;
}

static void read_signals(struct loop *loop)
{
	struct signalfd_siginfo info;
	while (read(loop->signals, &info, sizeof(info)) == sizeof(info)) {
		loop->resized |= info.ssi_signo == SIGWINCH;
		loop->browser.done |= info.ssi_signo != SIGWINCH;
	}
}

static int timeout_ms(const struct loop *loop)
{
	uint64_t now = op_clock_now(CLOCK_MONOTONIC);
	uint64_t wait = loop->next_update - OP_MIN(now, loop->next_update);
	if (loop->feed.ended && loop->updates)
		return -1;
	return (int)((loop->feed.dir ? OP_MIN(wait, FOLDER_INTERVAL) : wait) / OP_MILLISECOND) + 1;
}

// Sleep until something happens, and take it in. Sets *@due if the screen should be updated.
static struct op_error *wait_for_change(struct loop *loop, bool *due)
{
	struct op_top_feed *feed = &loop->feed;
	bool recording = !feed->ended && !feed->dir, ended = feed->ended;
	bool begun = feed->window.newest;
	struct pollfd fds[] = {
		{ loop->keyboard, POLLIN },
		{ feed->operf.output, POLLIN },
		{ loop->signals, POLLIN },
		{ recording ? feed->operf.stream : -1, POLLIN },
		{ recording ? feed->operf.child.end_fd : -1, POLLIN },
	};
	poll(fds, OP_ARRAY_LEN(fds), timeout_ms(loop));
	loop->browser.done |= (fds[0].revents & (POLLHUP | POLLERR)) != 0;
	read_signals(loop);
	if (!fds[1].revents || fds[3].revents || fds[4].revents)
		OP_TRY(op_top_feed_read(feed, !loop->browser.settings.paused));
	if (feed->operf.output >= 0 && !op_messages_read(feed->operf.output))
		op_close(&feed->operf.output);

	uint64_t now = op_clock_now(CLOCK_MONOTONIC), delay = feed->options->delay;
	if (!begun && feed->window.newest && !loop->updates) // A second of the delay has passed.
		loop->next_update = now + AFTER_ARRIVAL +
				    (loop->keyboard < 0 ? delay - OP_MIN(delay, OP_SECOND) : 0);
	*due = feed->ended ? !ended || !loop->updates : now >= loop->next_update;
	if (*due) {
		loop->next_update = OP_MAX(loop->next_update + delay, now + delay / 2);
		loop->updates++;
		op_browser_update(&loop->browser);
	}
	return NULL;
}

static bool is_last_update(const struct loop *loop)
{
	return loop->feed.options->iterations && loop->updates >= loop->feed.options->iterations;
}

// operf has said why. Its command's failure is no failure of ours, if there is a profile.
static struct op_error *check_recorder(const struct op_top_feed *feed)
{
	if (!feed->status || (feed->status == 1 && op_top_feed_has_begun(feed)))
		return NULL;
	return op_error_status(op_error_new("operf failed, with status %d", feed->status),
			       feed->status);
}

/* Batch mode */

static void print_line(char *text)
{
	puts(text);
	free(text);
}

// A dumb terminal gets what fits on it.
static void print_screen(const struct op_screen *screen, bool whole)
{
	struct winsize size = { 0 };
	if (!whole)
		ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	size_t width = size.ws_col, height = size.ws_row > 5 ? size.ws_row - 5U : SIZE_MAX;
	struct op_screen_layout layout = op_screen_layout(screen, width);
	print_line(op_screen_fit(screen->summary[0], width));
	print_line(op_screen_fit(screen->summary[1], width));
	if (screen->rows.len)
		print_line(op_screen_row_text(&screen->titles, layout));
	for (size_t i = 0; i < OP_MIN(screen->rows.len, height); i++)
		print_line(op_screen_row_text(&screen->rows.at[i], layout));
	putchar('\n');
}

static struct op_error *print_events(struct op_browser *browser)
{
	browser->event_chosen = true;
	for (size_t i = 0; i < OP_MAX(browser->feed->query->events.len, 1); i++) {
		browser->settings.event = i;
		browser->stale = true;
		OP_TRY(op_browser_build(browser));
		print_screen(&browser->screen, browser->feed->options->batch);
	}
	fflush(stdout);
	return NULL;
}

static struct op_error *run_batch(struct loop *loop)
{
	while (!loop->browser.done) {
		bool due;
		OP_TRY(wait_for_change(loop, &due));
		OP_TRY(check_recorder(&loop->feed));
		if (!due)
			continue;
		OP_TRY(print_events(&loop->browser));
		loop->browser.done |= loop->feed.ended || is_last_update(loop) || ferror(stdout);
	}
	if (errno == EPIPE) // As in "optop --batch | head": the reader has all that it wanted.
		clearerr(stdout);
	return NULL;
}

/* On a terminal */

#ifdef HAVE_NCURSESW
static struct op_error *run_terminal(struct loop *loop)
{
	struct op_browser *browser = &loop->browser;
	op_auto(op_display) display = NULL;
	OP_TRY(op_display_open(&display));
	loop->keyboard = op_display_fd(display);
	op_browser_update(browser);
	for (bool changed = true; !browser->done;) {
		if (changed)
			OP_TRY(op_display_draw(browser));
		if (is_last_update(loop))
			break;
		OP_TRY(wait_for_change(loop, &changed));
		OP_TRY(check_recorder(&loop->feed));
		if (loop->resized)
			op_display_resize();
		changed |= loop->resized;
		loop->resized = false;
		for (int key; !browser->done && (key = op_display_key()); changed = true) {
			OP_TRY(op_browser_build(
				browser)); // A key acts on what the last one led to.
			op_browser_press(browser, key);
		}
	}
	return NULL;
}
#else
static struct op_error *run_terminal(OP_UNUSED struct loop *loop)
{
	return op_error_new("this build has no ncursesw; give --batch");
}
#endif

static struct op_error *run(const struct op_top_options *options, bool interactive)
{
	op_scoped(loop_free) struct loop loop = { .signals = -1, .keyboard = -1 };
	OP_TRY(op_top_feed_open(&loop.feed, options, interactive));
	OP_TRY(catch_signals(&loop));
	op_browser_init(&loop.browser, &loop.feed);
	bool has_counts = loop.feed.ended || loop.feed.window.newest;
	loop.next_update = has_counts ? 0 : op_clock_now(CLOCK_MONOTONIC) + FIRST_WAIT;
	return interactive ? run_terminal(&loop) : run_batch(&loop);
}

struct op_error *op_top_run(const struct op_top_options *options)
{
	if (options->batch || !op_display_is_usable())
		return run(options, false);
	op_messages_capture();
	struct op_error *err = run(options, true);
	op_messages_release(err != NULL);
	return err;
}
