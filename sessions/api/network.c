#include "sessions/api/network.h"

#include "engine/base/channel.h"
#include "engine/base/mem.h"

int network_publish(const struct session *session, uint16_t port, uint16_t host_port,
                    struct error *err)
{
    cJSON *request = message_new("net_publish");
    json_set_int(request, "port", port);
    json_set_int(request, "host_port", host_port ? host_port : port);
    return session_call(session, request, NULL, err);
}

int network_host_port(const struct session *session, uint16_t port, struct error *err)
{
    cJSON *request = message_new("net_host_port");
    json_set_int(request, "port", port);
    return session_call(session, request, NULL, err);
}

int network_allow_host(const struct session *session, const char *rule, struct error *err)
{
    cJSON *request = message_new("net_allow");
    json_set_str(request, "rule", rule);
    return session_call(session, request, NULL, err);
}

int network_status(const struct session *session, cJSON **out, struct error *err)
{
    AUTO_MESSAGE struct message reply = { 0 };
    int result = session_call(session, message_new("net_status"), &reply, err);
    if (result < 0)
        return result;
    cJSON_DeleteItemFromObjectCaseSensitive(reply.json, "op");
    *out = take_ptr(&reply.json);
    return 0;
}
