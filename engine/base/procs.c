#include "engine/base/procs.h"

#include <stdio.h>

#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/tree.h"

#define FILE_MAX (16U << 20)
#define COMMAND_MAX 256

void procs_clear(struct procs *procs)
{
    free(procs->items);
    *procs = (struct procs){ 0 };
}

static int open_entry(pid_t pid, const char *name)
{
    char path[96];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

int procs_read(pid_t pid, const char *name, struct buf *out)
{
    buf_truncate(out, 0);
    AUTO_FD int fd = open_entry(pid, name);
    return fd < 0 ? fd : io_read_all(fd, out, FILE_MAX);
}

/* A child is listed under the thread that started it. The eldest ends up on top. */
static void push_children(struct procs *stack, struct proc parent, struct buf *text)
{
    char name[64];
    snprintf(name, sizeof name, "/proc/%d/task", parent.pid);
    AUTO_DIR DIR *tasks = opendir(name);
    size_t first = stack->count;
    for (struct dirent *task; tasks && (task = tree_next(tasks));) {
        snprintf(name, sizeof name, "task/%.20s/children", task->d_name);
        procs_read(parent.pid, name, text);
        long pid;
        for (char *at = (char *)buf_str(text); (pid = strtol(at, &at, 10)) > 0;)
            *ARRAY_PUSH(stack->items, stack->count) = (struct proc){ (pid_t)pid, parent.depth + 1 };
    }
    for (size_t last = stack->count; first + 1 < last; first++) {
        struct proc swapped = stack->items[--last];
        stack->items[last] = stack->items[first];
        stack->items[first] = swapped;
    }
}

void procs_below(pid_t root, struct procs *out)
{
    AUTO_PROCS struct procs stack = { 0 };
    AUTO_BUF struct buf text = { 0 };
    push_children(&stack, (struct proc){ root, -1 }, &text);
    while (stack.count) {
        struct proc next = stack.items[--stack.count];
        *ARRAY_PUSH(out->items, out->count) = next;
        push_children(&stack, next, &text);
    }
}

char *procs_command(pid_t pid)
{
    static const char *const sources[] = { "cmdline", "comm" };
    for (size_t i = 0; i < ARRAY_LEN(sources); i++) {
        char text[COMMAND_MAX];
        AUTO_FD int fd = open_entry(pid, sources[i]);
        ssize_t len = read(fd, text, sizeof text);
        while (len > 0 && strchr(" \n", text[len - 1]))
            len--;
        for (ssize_t at = 0; at < len; at++)
            if (!text[at])
                text[at] = ' ';
        if (len > 0)
            return xstrndup(text, (size_t)len);
    }
    return NULL;
}

uint64_t procs_number(const struct buf *text, const char *key)
{
    size_t len = strlen(key);
    for (const char *start = buf_str(text), *at = start; (at = strstr(at, key)); at += len)
        if ((at == start || at[-1] == '\n') && (at[len] == ' ' || at[len] == ':'))
            return strtoull(at + len + 1, NULL, 10);
    return 0;
}
