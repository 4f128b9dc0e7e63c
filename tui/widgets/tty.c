#include "tui/widgets/tty.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <termios.h>

#include "engine/base/error.h"
#include "engine/base/io.h"
#include "engine/base/mem.h"

/* Bracketed paste, focus reports, and both ways of telling Shift+Enter from Enter. */
#define MODES_ON "\033[?2004h\033[?1004h\033[>4;2m\033[>5u"
#define MOUSE_ON "\033[?1000h\033[?1002h\033[?1006h"
#define MODES_OFF                                                                                  \
    "\033[?2026l\033[<u\033[>4m\033[?1003l\033[?1002l\033[?1000l\033[?1006l\033[?1004l"            \
    "\033[?2004l\033[0 q"
/* What curses would undo, had it the chance. */
#define SCREEN_OFF "\033[m\033[r\033[?7h\033[?25h\033[?1049l"
#define MAX_SIDE 2000

static const int caught[] = { SIGWINCH, SIGTSTP, SIGCONT, SIGTERM, SIGHUP, SIGINT,
                              SIGQUIT,  SIGSEGV, SIGBUS,  SIGFPE,  SIGILL, SIGABRT };

/* Shared with the guard. */
struct modes {
    atomic_bool entered;
    struct termios cooked, raw;
};

/* Signal handlers need it, so it cannot travel in an argument. */
static struct {
    struct modes *modes;
    int wake_fd, guard_fd;
    pid_t guard, owner;
    atomic_uint signals;
    atomic_int ending_signal;
    atomic_bool lent;
    struct sigaction previous[ARRAY_LEN(caught)];
} tty;

void tty_write(const char *text)
{
    io_write_all(STDOUT_FILENO, text, strlen(text));
}

/* Safe in a signal handler. A shell that has taken the terminal back keeps its own settings. */
static void restore_abruptly(void)
{
    struct termios now;
    if (!atomic_exchange(&tty.modes->entered, false))
        return;
    if (tcgetattr(STDIN_FILENO, &now) == 0 && now.c_lflag == tty.modes->raw.c_lflag)
        tcsetattr(STDIN_FILENO, TCSANOW, &tty.modes->cooked);
    tty_write(MODES_OFF SCREEN_OFF);
}

static void on_signal(int number)
{
    int saved = errno;
    switch (number) {
    case SIGWINCH:
        tty.signals |= TTY_RESIZED;
        break;
    case SIGTSTP:
        if (tty.lent)
            raise(SIGSTOP); /* together with the editor */
        else
            tty.signals |= TTY_SUSPEND;
        break;
    case SIGCONT:
        tty.signals |= TTY_CONTINUED;
        break;
    case SIGINT:
    case SIGQUIT:
    case SIGTERM:
    case SIGHUP:
        if (tty.lent && (number == SIGINT || number == SIGQUIT))
            break;
        tty.ending_signal = number;
        tty.signals |= TTY_END;
        break;
    default:
        if (getpid() == tty.owner)
            restore_abruptly();
        for (size_t i = 0; i < ARRAY_LEN(caught); i++)
            if (caught[i] == number)
                sigaction(number, &tty.previous[i], NULL);
        raise(number);
    }
    eventfd_write(tty.wake_fd, 1);
    errno = saved;
}

/* Sleeps until we are gone, and cleans up if we could not. */
static _Noreturn void guard(int fd)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setpgid(0, 0);
    io_close_others(&fd, 1);
    char byte;
    io_read_full(fd, &byte, 1);
    restore_abruptly();
    _exit(0);
}

int tty_open(int wake_fd, struct error *err)
{
    int ends[2];
    struct modes *modes =
        mmap(NULL, sizeof *modes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (modes == MAP_FAILED || tcgetattr(STDIN_FILENO, &modes->cooked) < 0 ||
        pipe2(ends, O_CLOEXEC) < 0)
        return error_set(err, errno, "cannot set up the terminal");
    modes->raw = modes->cooked;
    cfmakeraw(&modes->raw);
    tty.modes = modes;
    tty.wake_fd = wake_fd;
    tty.owner = getpid();
    AUTO_FD int reader = ends[0];
    AUTO_FD int writer = ends[1];
    tty.guard = fork();
    if (tty.guard < 0)
        return error_set(err, errno, "cannot set up the terminal");
    if (tty.guard == 0)
        guard(reader);
    tty.guard_fd = take_fd(&writer);
    struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };
    for (size_t i = 0; i < ARRAY_LEN(caught); i++)
        sigaction(caught[i], &action, &tty.previous[i]);
    return 0;
}

void tty_close(void)
{
    for (size_t i = 0; i < ARRAY_LEN(caught); i++)
        sigaction(caught[i], &tty.previous[i], NULL);
    kill(tty.guard, SIGKILL);
    waitpid(tty.guard, NULL, 0);
    drop_fd(&tty.guard_fd);
    tcsetattr(STDIN_FILENO, TCSANOW, &tty.modes->cooked);
    munmap(take_ptr(&tty.modes), sizeof *tty.modes);
}

unsigned tty_take_signals(void)
{
    return atomic_exchange(&tty.signals, 0);
}

int tty_ending_signal(void)
{
    return tty.ending_signal;
}

void tty_enter(bool mouse)
{
    tty.modes->entered = true;
    tcsetattr(STDIN_FILENO, TCSANOW, &tty.modes->raw);
    tty_write(mouse ? MODES_ON MOUSE_ON : MODES_ON);
}

void tty_leave(void)
{
    tty_write(MODES_OFF);
    tcsetattr(STDIN_FILENO, TCSANOW, &tty.modes->cooked);
    tty.modes->entered = false;
}

void tty_lend(bool lent)
{
    tty.lent = lent;
}

void tty_track_motion(bool wanted)
{
    tty_write(wanted ? "\033[?1003h" : "\033[?1003l" MOUSE_ON);
}

void tty_size(int *width, int *height)
{
    struct winsize size = { 0 };
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    *width = size.ws_col ? MIN(size.ws_col, MAX_SIDE) : 80;
    *height = size.ws_row ? MIN(size.ws_row, MAX_SIDE) : 24;
}
