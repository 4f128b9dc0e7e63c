/* Every page but the last is full, and the first one starts at row `first`. */
#include "sessions/term/history.h"

#include "engine/base/mem.h"

#define PAGE_ROWS 64
#define HISTORY_MAX_BYTES (4U << 20)

struct history_page {
    struct buf bytes;
    uint32_t ends[PAGE_ROWS];
};

static size_t row_count(const struct history *history)
{
    return (size_t)(history->end - history->first);
}

static void free_page(struct history *history, struct history_page *page)
{
    history->bytes -= page->bytes.len;
    history->page_count--;
    buf_clear(&page->bytes);
    free(page);
}

static bool has_page_to_spare(const struct history *history)
{
    size_t rows = row_count(history);
    /* A reflow counts on getting a screenful back, however large. */
    return rows >= history->limit + PAGE_ROWS ||
           (history->bytes > HISTORY_MAX_BYTES && rows >= TERM_MAX_ROWS + PAGE_ROWS);
}

/* Packing asks for far more room than it uses, so a full page gives the rest back. */
static void shrink(struct buf *bytes)
{
    bytes->cap = bytes->len + 1;
    bytes->data = xreallocarray(bytes->data, bytes->cap, 1);
}

static struct history_page *open_page(struct history *history)
{
    if (row_count(history) % PAGE_ROWS)
        return history->pages[history->page_count - 1];

    while (has_page_to_spare(history)) {
        free_page(history, history->pages[0]);
        memmove(history->pages, history->pages + 1, history->page_count * sizeof *history->pages);
        history->first += PAGE_ROWS;
    }
    if (history->page_count)
        shrink(&history->pages[history->page_count - 1]->bytes);
    history->pages = xreallocarray(history->pages, history->page_count + 1, sizeof *history->pages);
    return history->pages[history->page_count++] = xcalloc(1, sizeof **history->pages);
}

static void close_row(struct history *history, struct history_page *page)
{
    size_t index = row_count(history) % PAGE_ROWS;
    page->ends[index] = (uint32_t)page->bytes.len;
    history->bytes += page->ends[index] - (index ? page->ends[index - 1] : 0);
    history->end++;
}

void history_push(struct history *history, const struct row *row)
{
    if (!history->limit)
        return;
    struct history_page *page = open_page(history);
    row_pack(row, &page->bytes);
    close_row(history, page);
}

void history_push_packed(struct history *history, const char *bytes, size_t len)
{
    if (!history->limit)
        return;
    struct history_page *page = open_page(history);
    buf_add(&page->bytes, bytes, len);
    close_row(history, page);
}

const char *history_packed(const struct history *history, int64_t number, size_t *len)
{
    *len = 0;
    if (number < history->first || number >= history->end)
        return "";
    size_t offset = (size_t)(number - history->first), index = offset % PAGE_ROWS;
    const struct history_page *page = history->pages[offset / PAGE_ROWS];
    uint32_t start = index ? page->ends[index - 1] : 0;
    *len = page->ends[index] - start;
    return buf_str(&page->bytes) + start;
}

void history_get(const struct history *history, int64_t number, struct row *row, int cols)
{
    size_t len = 0;
    const char *bytes = history_packed(history, number, &len);
    row_unpack(row, cols, bytes, len);
}

void history_truncate(struct history *history, int64_t end)
{
    history->end = MAX(history->first, MIN(end, history->end));
    size_t rows = row_count(history);
    while (history->page_count > (rows + PAGE_ROWS - 1) / PAGE_ROWS)
        free_page(history, history->pages[history->page_count - 1]);
    if (rows % PAGE_ROWS) {
        struct history_page *page = history->pages[history->page_count - 1];
        uint32_t kept = page->ends[rows % PAGE_ROWS - 1];
        history->bytes -= page->bytes.len - kept;
        buf_truncate(&page->bytes, kept);
    }
}

void history_restart(struct history *history, int64_t end)
{
    history_truncate(history, history->first);
    free(take_ptr(&history->pages));
    history->first = history->end = end;
}
