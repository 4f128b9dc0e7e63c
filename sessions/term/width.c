/* Widths come from the C library's own UTF-8 locale, so they agree with the programs inside. */
#include <locale.h>
#include <pthread.h>
#include <stdatomic.h>
#include <wchar.h>

#include "sessions/term/term.h"

#define CACHED_CHARS 0x20000

static locale_t utf8_locale;

static void open_locale(void)
{
    utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

static int look_up(uint32_t codepoint)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_locale);
    locale_t before = uselocale(utf8_locale);
    int width = wcwidth((wchar_t)codepoint);
    uselocale(before);
    if (width >= 0)
        return width;
    /* Newer than the library: most likely an emoji or an ideograph. */
    return codepoint >= 0x1f300 && codepoint < 0x40000 ? 2 : 1;
}

int term_char_width(uint32_t codepoint)
{
    static atomic_uchar cache[CACHED_CHARS]; /* the width plus one */
    if (codepoint < 0xa0)
        return codepoint >= 0x20 && codepoint < 0x7f ? 1 : -1;
    if (codepoint > 0x10ffff || (codepoint >= 0xd800 && codepoint <= 0xdfff))
        return -1;
    if (codepoint >= CACHED_CHARS)
        return look_up(codepoint);
    int known = atomic_load_explicit(&cache[codepoint], memory_order_relaxed);
    if (!known) {
        known = look_up(codepoint) + 1;
        atomic_store_explicit(&cache[codepoint], (unsigned char)known, memory_order_relaxed);
    }
    return known - 1;
}
