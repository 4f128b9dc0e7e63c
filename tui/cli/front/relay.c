#include "tui/cli/front/relay.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <termios.h>

#include "engine/base/channel.h"
#include "engine/base/mem.h"
#include "tui/cli/command.h"
#include "tui/cli/front/feed.h"

static const int forwarded[] = { SIGINT,  SIGTERM, SIGHUP,  SIGQUIT, SIGUSR1,
                                 SIGUSR2, SIGALRM, SIGTSTP, SIGCONT, SIGWINCH };

static int signal_pipe[2] = { -1, -1 };

struct relay {
    struct launched *launched;
    struct feed feed;
    bool terminal, suspended;
    struct termios cooked;
    int status; /* -1 until the job ends */
    int write_error;
};

static void note_signal(int number)
{
    int saved = errno;
    unsigned char byte = (unsigned char)number;
    ssize_t written = write(signal_pipe[1], &byte, 1);
    (void)written; /* a full pipe holds news enough */
    errno = saved;
}

/* Without SA_RESTART, so that a signal is passed on even while our output is stuck. */
static int catch_signals(void)
{
    if (pipe2(signal_pipe, O_CLOEXEC | O_NONBLOCK) < 0)
        return -errno;
    for (size_t i = 0; i < ARRAY_LEN(forwarded); i++) {
        struct sigaction action = { .sa_handler = note_signal }, before;
        sigaction(forwarded[i], &action, &before);
        if (before.sa_handler == SIG_IGN)
            sigaction(forwarded[i], &before, NULL);
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGTTIN, SIG_IGN);
    return 0;
}

static void set_raw(const struct relay *relay, bool raw)
{
    struct termios modes = relay->cooked;
    if (raw)
        cfmakeraw(&modes);
    if (relay->terminal)
        tcsetattr(STDIN_FILENO, TCSADRAIN, &modes);
}

static void tell(const struct relay *relay, cJSON *request)
{
    json_set_int(request, "job", relay->launched->job);
    channel_write(relay->launched->connection, request, NULL);
}

static void tell_size(const struct relay *relay)
{
    struct winsize size;
    if (!relay->terminal || ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0)
        return;
    cJSON *request = message_new("resize");
    json_set_int(request, "cols", size.ws_col);
    json_set_int(request, "rows", size.ws_row);
    tell(relay, request);
}

static void suspend(const struct relay *relay)
{
    bool whole_session = relay->launched->job == 0;
    if (whole_session)
        tell(relay, message_new("pause"));
    set_raw(relay, false);
    raise(SIGSTOP);
    set_raw(relay, true);
    if (whole_session)
        tell(relay, message_new("continue"));
}

static void pass_signals(struct relay *relay)
{
    for (unsigned char number; read(signal_pipe[0], &number, 1) == 1;) {
        if (number == SIGTSTP) {
            suspend(relay);
        } else if (number == SIGCONT || number == SIGWINCH) {
            relay->feed.in_background = false;
            tell_size(relay);
        } else {
            cJSON *request = message_new("signal");
            json_set_int(request, "signal", number);
            json_set_bool(request, "alone",
                          number == SIGUSR1 || number == SIGUSR2 || number == SIGALRM);
            tell(relay, request);
        }
    }
}

/* Closing `from` passes a broken pipe on to the job. */
static void pass_output(struct relay *relay, int *from, int to)
{
    char data[64 << 10];
    ssize_t got = read(*from, data, sizeof data);
    if (got == 0)
        drop_fd(from);
    for (ssize_t done = 0; done < got;) {
        ssize_t written = write(to, data + done, (size_t)(got - done));
        if (written < 0 && errno != EINTR && errno != EAGAIN) {
            relay->write_error = errno == EPIPE ? relay->write_error : errno;
            drop_fd(from);
            return;
        }
        if (written < 0 && errno == EAGAIN)
            poll(&(struct pollfd){ .fd = to, .events = POLLOUT }, 1, -1);
        if ((done += MAX(written, 0)) < got)
            pass_signals(relay);
    }
}

static void hear(struct relay *relay)
{
    AUTO_MESSAGE struct message notice = { 0 };
    if (channel_read(relay->launched->connection, &notice) < 0) {
        drop_fd(&relay->launched->connection);
    } else if (str_eq(notice.op, "say")) {
        set_raw(relay, false);
        cli_say("%s", json_str(notice.json, "text", ""));
        set_raw(relay, true);
    } else if (str_eq(notice.op, "job_exited")) {
        relay->status = (int)json_int(notice.json, "status", STATUS_FAILED);
    }
}

int relay_run(struct launched *launched, bool terminal, struct error *err)
{
    struct relay relay = { .launched = launched, .status = -1 };
    int result = catch_signals();
    if (result < 0)
        return error_set(err, -result, "cannot catch signals");
    relay.terminal = terminal && tcgetattr(STDIN_FILENO, &relay.cooked) == 0;
    set_raw(&relay, true);
    feed_init(&relay.feed, &launched->input_fd, !terminal);
    while (launched->output_fd >= 0 || launched->error_fd >= 0 ||
           (relay.status < 0 && launched->connection >= 0)) {
        struct pollfd ready[] = {
            { .fd = signal_pipe[0], .events = POLLIN },
            { .fd = launched->output_fd, .events = POLLIN },
            { .fd = launched->error_fd, .events = POLLIN },
            { .fd = launched->connection, .events = POLLIN },
            feed_wait(&relay.feed),
        };
        if (poll(ready, ARRAY_LEN(ready), -1) <= 0)
            continue;
        if (ready[0].revents)
            pass_signals(&relay);
        if (ready[1].revents)
            pass_output(&relay, &launched->output_fd, STDOUT_FILENO);
        if (ready[2].revents)
            pass_output(&relay, &launched->error_fd, STDERR_FILENO);
        if (ready[3].revents)
            hear(&relay);
        if (ready[4].revents)
            feed_step(&relay.feed);
    }
    feed_finish(&relay.feed);
    set_raw(&relay, false);
    if (relay.write_error)
        return error_set(err, relay.write_error, "cannot write the command's output");
    if (relay.status < 0)
        return error_say(err, ECONNABORTED,
                         "the supervisor of session '%s' died; its staged files are kept",
                         session_label(launched->session));
    return relay.status;
}
