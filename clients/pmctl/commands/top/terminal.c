#include "clients/pmctl/commands/top/terminal.h"

#include <curses.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <term.h>

enum {
    /* Long enough for an arrow key's bytes over SSH, short enough for Esc to feel at once. */
    ESCAPE_DELAY_MS = 50,
    KEY_CONTROL_L = 0x0c,
    KEY_DELETE = 0x7f,
};

static const int ENDING_SIGNALS[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
static const int CRASH_SIGNALS[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV};

/* endwin() is not safe in a handler, but we are lost anyway, and the user's shell need not be. */
static void restore_and_crash(int number) {
    endwin(); /* NOLINT(bugprone-signal-handler,cert-sig30-c) */
    raise(number);
}

static void handle_crashes(void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESETHAND};
    for (size_t i = 0; i < ELEMENTS(CRASH_SIGNALS); i++)
        sigaction(CRASH_SIGNALS[i], &action, NULL);
}

static int watch(int wake_fd, int fd) {
    return epoll_ctl(wake_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN});
}

static int watch_input(Terminal *terminal, Error *error) {
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < ELEMENTS(ENDING_SIGNALS); i++)
        sigaddset(&signals, ENDING_SIGNALS[i]);
    terminal->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (terminal->signal_fd < 0)
        return error_set(error, errno, "cannot watch for signals: %m");
    sigprocmask(SIG_BLOCK, &signals, &terminal->mask_before);
    terminal->wake_fd = epoll_create1(EPOLL_CLOEXEC);
    terminal->held_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (terminal->wake_fd < 0 || terminal->held_fd < 0 || watch(terminal->wake_fd, terminal->held_fd) < 0 ||
        watch(terminal->wake_fd, terminal->signal_fd) < 0 || watch(terminal->wake_fd, STDIN_FILENO) < 0)
        return error_set(error, errno, "cannot watch the terminal: %m");
    return 0;
}

/* Asked apart from newterm(), which leaks when it fails and takes a terminal that cannot move its cursor. */
static bool terminal_is_full_screen(void) {
    if (setupterm(NULL, STDOUT_FILENO, &(int){0}) != OK)
        return false;
    bool can_move = tigetstr("cup") != NULL;
    del_curterm(cur_term);
    return can_move;
}

int terminal_open(Terminal *terminal, Error *error) {
    int r = watch_input(terminal, error);
    if (r < 0)
        return r;
    const char *type = getenv("TERM");
    terminal->screen = terminal_is_full_screen() ? newterm(NULL, stdout, stdin) : NULL;
    if (!terminal->screen)
        return error_set(error, ENOTTY,
                         "this machine knows no full-screen terminal '%s'. Try 'TERM=xterm-256color pmctl top', or "
                         "'pmctl stat'",
                         type ? type : "");
    handle_crashes(restore_and_crash);
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    return 0;
}

void terminal_close(Terminal *terminal) {
    if (terminal->screen) {
        endwin();
        handle_crashes(SIG_DFL);
        delscreen(terminal->screen);
    }
    if (terminal->signal_fd >= 0)
        sigprocmask(SIG_SETMASK, &terminal->mask_before, NULL);
    close_cleanup(&terminal->signal_fd);
    close_cleanup(&terminal->held_fd);
    close_cleanup(&terminal->wake_fd);
    *terminal = TERMINAL_CLOSED;
}

void terminal_size(int *ret_width, int *ret_height) {
    *ret_width = COLS;
    *ret_height = LINES;
}

int terminal_read_key(const Terminal *terminal, int timeout_ms) {
    eventfd_read(terminal->held_fd, &(eventfd_t){0});
    int key = getch();
    if (key == ERR) {
        poll(&(struct pollfd){.fd = terminal->wake_fd, .events = POLLIN}, 1, timeout_ms);
        key = getch();
    }
    if (key == KEY_CONTROL_L)
        clearok(curscr, true);
    if (key == ERR || key == KEY_RESIZE || key == KEY_CONTROL_L)
        return NO_KEY;
    return key == KEY_DELETE || key == '\b' ? KEY_BACKSPACE : key;
}

bool terminal_take_repeat(const Terminal *terminal, int key) {
    int next = getch();
    if (next != ERR && next != key) {
        ungetch(next);
        eventfd_write(terminal->held_fd, 1);
    }
    return next == key;
}

int terminal_ending_signal(const Terminal *terminal) {
    struct signalfd_siginfo info;
    if (read(terminal->signal_fd, &info, sizeof(info)) == sizeof(info))
        return (int)info.ssi_signo;
    /* Under nohup or in another session no signal comes, and a dead terminal is for ever readable. */
    struct pollfd input = {.fd = STDIN_FILENO};
    return poll(&input, 1, 0) > 0 ? SIGHUP : 0;
}
