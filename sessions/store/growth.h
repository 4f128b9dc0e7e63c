/* Noticing that a session's event log or recording has grown. Neither need exist yet. */
#pragma once

enum growth {
    GROWTH_EVENTS = 1,
    GROWTH_OUTPUT = 2,
};

/* Returns a descriptor that becomes readable when they may have. */
int growth_watch(int session_dir_fd);

/* Empties the descriptor, and says which of them did grow. */
unsigned growth_drain(int fd, int session_dir_fd);
