/* holdfast network: what a running sandbox can reach, and more of it. */
#include <stdio.h>

#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/gate/net/target.h"
#include "sessions/api/network.h"
#include "tui/cli/command.h"

static void print_status(const struct session *session, const cJSON *status)
{
    printf("mode        %s\n", json_str(status, "mode", ""));
    printf("traffic     %s sent, ", units_size((uint64_t)json_int(status, "sent", 0)).text);
    printf("%s received\n", units_size((uint64_t)json_int(status, "received", 0)).text);
    const cJSON *item;
    cJSON_ArrayForEach (item, json_get(status, "allowed"))
        printf("allowed     %s\n", item->valuestring);
    cJSON_ArrayForEach (item, json_get(status, "host_ports"))
        printf("host port   %d\n", item->valueint);
    cJSON_ArrayForEach (item, json_get(status, "published"))
        printf("published   %d, at localhost:%d\n", (int)json_int(item, "port", 0),
               (int)json_int(item, "host_port", 0));
    cJSON_ArrayForEach (item, json_get(status, "offers")) {
        AUTO_FREE char *command = text_visible(json_str(item, "command", ""));
        int port = (int)json_int(item, "port", 0);
        printf("listening   %d, %s\n            to reach it: holdfast publish %s %d\n", port,
               command, session_label(session), port);
    }
}

static int run(const struct args *args, struct error *err)
{
    AUTO_SESSION struct session *session = NULL;
    int result = args_session(args, &session, err);
    for (size_t i = 0; i < args->flag_count && result == 0; i++) {
        const struct given_flag *flag = &args->flags[i];
        if (str_eq(flag->name, "allow-host"))
            result = network_allow_host(session, flag->value, err);
        if (!str_eq(flag->name, "host-port"))
            continue;
        int port = target_number(flag->value, UINT16_MAX);
        if (port <= 0)
            return args_usage(args, "a port is a number from 1 to 65535");
        result = network_host_port(session, (uint16_t)port, err);
    }
    AUTO_JSON cJSON *status = NULL;
    if (result < 0 || (result = network_status(session, &status, err)) < 0)
        return result;
    if (args_has(args, "json"))
        cli_print_json(status);
    else
        print_status(session, status);
    return 0;
}

static const struct flag flags[] = {
    { "allow-host", "HOST[:PORT]", "Allow a host, or *.SUFFIX, from now on" },
    { "host-port", "PORT", "Let it reach a port of the host's loopback" },
    FLAG_JSON,
    { 0 },
};

const struct command cmd_network = {
    .name = "network",
    .group = GROUP_APPROVE,
    .usage = "[SESSION]",
    .summary = "Show or widen a running sandbox's network",
    .details = "What is added lasts until the command ends. Answers to prompts are in `grants`.",
    .flags = flags,
    .max_words = 1,
    .run = run,
};
