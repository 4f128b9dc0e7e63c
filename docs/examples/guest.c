/* Gives Python a tool, and rewinds it to a snapshot. */
#include <holdfast.h>
#include <stdio.h>
#include <string.h>

static holdfast_status price(void *data, const char *arguments, char **result)
{
    (void)data;
    *result = strdup(strstr(arguments, "tea") ? "3" : "5");
    return HOLDFAST_OK;
}

static holdfast_status run(holdfast_guest *guest, const char *code)
{
    holdfast_result result;
    holdfast_status status = holdfast_guest_run(guest, code, &result);
    printf("%s%s", result.out.data, result.err.data);
    holdfast_result_clear(&result);
    return status;
}

int main(void)
{
    const holdfast_tool tool = { .name = "price", .call = price };
    holdfast_guest *guest = NULL;
    int snapshot = 0;

    int failed = holdfast_guest_start(&(holdfast_guest_options){ .tools = &tool, .tool_count = 1 },
                                      &guest) ||
                 run(guest, "total = call_tool('price', item='tea')") ||
                 holdfast_guest_snapshot(guest, &snapshot) ||
                 run(guest, "total += call_tool('price', item='cake'); print(total)") ||
                 holdfast_guest_restore(guest, snapshot) || run(guest, "print(total)");
    if (failed)
        fprintf(stderr, "%s\n", holdfast_last_error());
    holdfast_guest_close(guest);
    return failed;
}
