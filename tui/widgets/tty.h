/* The user's terminal as a device: raw input, the modes we switch on, and the promise that they
 * are switched off again however the program ends, SIGKILL included. There is one per process. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct error;

enum tty_signal {
    TTY_RESIZED = 1,
    TTY_SUSPEND = 2,
    TTY_CONTINUED = 4,
    TTY_END = 8,
};

/* Catches signals and starts the guard. `wake_fd` is an eventfd, raised by each signal. */
int tty_open(int wake_fd, struct error *err);
void tty_close(void);
/* The enum tty_signal bits that have arrived since the last call. */
unsigned tty_take_signals(void);
/* The signal behind TTY_END, or 0. */
int tty_ending_signal(void);

/* `tty_enter` comes after the switch to the alternate screen, and `tty_leave` before the switch
 * back: terminals keep keyboard modes for each screen. */
void tty_enter(bool mouse);
void tty_leave(void);
/* While another program has the terminal, Ctrl-C and Ctrl-\ are for it alone. */
void tty_lend(bool lent);
void tty_track_motion(bool wanted);

void tty_size(int *width, int *height);
void tty_write(const char *text);
