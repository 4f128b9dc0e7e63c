/* The terminal colours of patches and counts. Private to diffview. */
#pragma once

#define SGR_BOLD "\033[1m"
#define SGR_RED "\033[31m"
#define SGR_GREEN "\033[32m"
#define SGR_CYAN "\033[36m"
#define SGR_REVERSE "\033[7m"
#define SGR_NO_REVERSE "\033[27m"
#define SGR_RESET "\033[m"
