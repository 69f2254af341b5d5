#pragma once

/* Takes over the terminal, and gives it back however we end. */

#include <signal.h>
#include <stdbool.h>

#include "common/base/error.h"

typedef struct Terminal {
    struct screen *screen;
    int signal_fd; /* Owned, as are the next two. */
    int held_fd;   /* Readable while a key that was read ahead waits in ncurses. */
    int wake_fd;   /* Readable once there is a key or a signal. */
    sigset_t mask_before;
} Terminal;

#define TERMINAL_CLOSED ((Terminal){.signal_fd = -1, .held_fd = -1, .wake_fd = -1})

enum {
    NO_KEY = -1
};

int terminal_open(Terminal *terminal, Error *error);
void terminal_close(Terminal *terminal);

static inline void terminal_close_cleanup(Terminal *terminal) {
    terminal_close(terminal);
}

void terminal_size(int *ret_width, int *ret_height);
/* A key as getch() names it, or NO_KEY after `timeout_ms` or a resize. */
int terminal_read_key(const Terminal *terminal, int timeout_ms);
/* Takes the next key if it is there and is this one. */
bool terminal_take_repeat(const Terminal *terminal, int key);
/* The signal that has asked us to end, SIGHUP if the terminal is gone, or 0. */
int terminal_ending_signal(const Terminal *terminal);
