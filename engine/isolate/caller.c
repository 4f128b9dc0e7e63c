#include "engine/isolate/caller.h"

#include <sys/uio.h>

#include "engine/base/mem.h"

#define PAGE_BYTES 4096 /* the smallest; a read stops where a mapping might */
#define STRINGS_MAX_BYTES (64 << 10)

/* The last page read. Arguments tend to share one. */
struct window {
    pid_t pid;
    uint64_t start;
    bool valid;
    char bytes[PAGE_BYTES];
};

static const char *look(struct window *window, uint64_t address, size_t *available)
{
    uint64_t start = address - address % PAGE_BYTES;
    if (!window->valid || window->start != start) {
        struct iovec ours = { window->bytes, PAGE_BYTES }, theirs = { (void *)start, PAGE_BYTES };
        window->start = start;
        window->valid = process_vm_readv(window->pid, &ours, 1, &theirs, 1, 0) == PAGE_BYTES;
    }
    *available = PAGE_BYTES - (address - start);
    return window->valid ? window->bytes + (address - start) : NULL;
}

static bool read_string(struct window *window, uint64_t address, char *out, size_t size)
{
    size_t length = 0, available = 0;
    const char *bytes = NULL;
    while (length + 1 < size && (bytes = look(window, address + length, &available))) {
        size_t part = strnlen(bytes, MIN(available, size - 1 - length));
        memcpy(out + length, bytes, part);
        length += part;
        if (part < available)
            break;
    }
    out[length] = '\0';
    return bytes || length;
}

bool caller_read_string(pid_t pid, uint64_t address, char *out, size_t size)
{
    struct window window = { .pid = pid };
    return read_string(&window, address, out, size);
}

void caller_read_strings(pid_t pid, uint64_t address, struct strv *out)
{
    struct window pointers = { .pid = pid }, strings = { .pid = pid };
    AUTO_FREE char *text = xmalloc(STRINGS_MAX_BYTES);
    for (size_t total = 0, available = 0; total < STRINGS_MAX_BYTES; address += sizeof address) {
        uint64_t item = 0;
        const char *slot = look(&pointers, address, &available);
        if (slot && available >= sizeof item)
            memcpy(&item, slot, sizeof item);
        if (!item || !read_string(&strings, item, text, STRINGS_MAX_BYTES - total))
            return;
        strv_add(out, text);
        total += strlen(text) + sizeof item;
    }
    strv_add(out, "...");
}
