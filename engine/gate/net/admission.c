#include "engine/gate/net/admission.h"

#include <stdio.h>
#include <utlist.h>

#include "engine/base/mem.h"
#include "engine/gate/approval.h"

/* Behind a proxy the host may have no DNS at all, and then the proxy has the last word. */
#define PROXIED_LOOKUP_MS 1000

void admission_cancel(struct admission *admission)
{
    resolver_cancel(&admission->lookup);
    timer_stop(&admission->timer);
    if (!admission->tag)
        return;
    channel_send(admission->gateway->approvals, approval_withdraw_message(admission->tag), NULL);
    DL_DELETE(admission->gateway->asking, admission);
    admission->tag = 0;
}

static void finish(struct admission *admission, const struct refusal *refusal)
{
    admission_cancel(admission);
    admission->done(admission->data, refusal);
}

static void write_fix(const struct target *target, char *out, size_t size)
{
    bool six = target->is_address && !address_is_v4(&target->address);
    snprintf(out, size, six ? "--allow-host '%s'" : "--allow-host %s", target_text(target).text);
}

static void refuse(struct admission *admission, struct refusal refusal)
{
    finish(admission, &refusal);
}

/* The narrower rule decides; of equals, the denial. */
static bool is_denied(const struct gateway *gateway, const struct target *target, unsigned above)
{
    unsigned denied = host_rules_match(&gateway->deny, target);
    return denied > above && denied >= host_rules_match(&gateway->allow, target);
}

static bool asks_for_address(const struct admission *admission)
{
    return admission->asked.is_address && !admission->target.is_address;
}

static void refuse_asked(struct admission *admission, bool asked, bool quiet)
{
    struct refusal refusal =
        asks_for_address(admission)
            ? refusal_make(REFUSAL_DENIED,
                           "%s leads to the private address %s, which is not allowed",
                           admission->target.host, target_text(&admission->asked).text)
            : refusal_make(REFUSAL_DENIED, "%s is not allowed",
                           target_text(&admission->asked).text);
    refusal.asked = asked;
    refusal.quiet = quiet;
    write_fix(&admission->asked, refusal.fix, sizeof refusal.fix);
    finish(admission, &refusal);
}

static void ask(struct admission *admission, const struct target *target)
{
    struct gateway *gateway = admission->gateway;
    admission->asked = *target;
    char fix[512], detail[512];
    write_fix(target, fix, sizeof fix);
    bool own = target->is_address && address_is_loopback(&target->address);
    if (asks_for_address(admission))
        snprintf(detail, sizeof detail, "%s leads to %s", admission->target.host,
                 own ? "this machine's own loopback" : "this private address");
    else
        snprintf(detail, sizeof detail, "%s", own ? "this machine's own loopback" : "");
    gateway_identify(gateway, admission->origin);
    struct target_text text = target_text(target);
    struct approval request = { .kind = APPROVAL_NET,
                                .op = "connect",
                                .target = text.text,
                                .detail = *detail ? detail : NULL,
                                .command = admission->origin->command,
                                .pid = admission->origin->pid,
                                .hint = fix };
    admission->tag = ++gateway->last_tag;
    DL_APPEND(gateway->asking, admission);
    channel_send(gateway->approvals, approval_ask_message(&request, admission->tag), NULL);
}

/* A public address of the host's reaches its servers as loopback does. Connecting a datagram
 * socket sends nothing, and its source is then the address itself. */
static bool is_own(const struct target *target)
{
    union endpoint end;
    socklen_t size = endpoint_make(&end, &target->address, target->port);
    AUTO_FD int fd = inner_socket(NULL, end.any.sa_family, SOCK_DGRAM, 0);
    if (fd < 0)
        return fd != -EAFNOSUPPORT;
    if (connect(fd, &end.any, size) < 0 || getsockname(fd, &end.any, &size) < 0)
        return false;
    struct address source = endpoint_address(&end);
    return address_within(&source, &target->address, 128);
}

static bool needs_own_yes(const struct admission *admission, const struct target *target)
{
    if (admission->granted && str_eq(admission->target.host, "localhost") &&
        address_is_loopback(&target->address))
        return false;
    return host_rules_match(&admission->gateway->allow, target) <= RANK_OF_ANY &&
           (address_is_private(&target->address) || is_own(target));
}

static void resolved(void *data, const struct addresses *found, const char *failure)
{
    struct admission *admission = data;
    timer_stop(&admission->timer);
    struct target held = { 0 };
    for (size_t i = 0; i < found->count; i++) {
        struct target one = target_of(&found->items[i], admission->target.port);
        if (is_denied(admission->gateway, &one, RANK_OF_ANY))
            continue;
        if (!needs_own_yes(admission, &one))
            admission->addresses.items[admission->addresses.count++] = one.address;
        else if (!held.port || (address_is_v4(&one.address) && !address_is_v4(&held.address)))
            held = one;
    }
    const char *name = admission->target.host;
    if (admission->addresses.count || (failure && admission->proxy))
        finish(admission, NULL);
    else if (held.port)
        ask(admission, &held);
    else if (failure)
        refuse(admission,
               refusal_make(REFUSAL_UNREACHABLE, "cannot look up %s: %s", name, failure));
    else
        refuse(admission, refusal_make(REFUSAL_DENIED,
                                       "%s leads to an address that --deny-host refuses", name));
}

static void stop_waiting(void *data)
{
    finish(data, NULL);
}

static void proceed(struct admission *admission, const struct target *allowed)
{
    struct gateway *gateway = admission->gateway;
    if (allowed->is_address) {
        admission->addresses = (struct addresses){ { allowed->address }, 1 };
        if (!upstream_for(&gateway->upstream, allowed, admission->plain_http))
            admission->proxy = NULL;
        finish(admission, NULL);
        return;
    }
    if (admission->proxy)
        timer_start(&admission->timer, gateway->loop, PROXIED_LOOKUP_MS, stop_waiting, admission);
    resolver_find(&gateway->resolver, &admission->lookup, allowed->host, resolved, admission);
}

void admission_verdict(struct gateway *gateway, const cJSON *verdict)
{
    struct admission *admission;
    int64_t tag = json_int(verdict, "tag", 0);
    DL_SEARCH_SCALAR(gateway->asking, admission, tag, tag);
    if (!admission)
        return;
    DL_DELETE(gateway->asking, admission);
    admission->tag = 0;
    if (json_bool(verdict, "allow"))
        proceed(admission, &admission->asked);
    else
        refuse_asked(admission, true, false);
}

void admission_start(struct admission *admission)
{
    struct gateway *gateway = admission->gateway;
    const struct target *target = &admission->target;
    admission->asked = *target;
    admission->addresses.count = 0;
    admission->proxy = upstream_for(&gateway->upstream, target, admission->plain_http);
    unsigned allowed = host_rules_match(&gateway->allow, target);
    if (allowed && target->is_address && needs_own_yes(admission, target))
        allowed = 0;

    if (is_denied(gateway, target, admission->granted ? RANK_OF_ANY : 0))
        refuse(admission, refusal_make(REFUSAL_DENIED, "%s is refused by --deny-host",
                                       target_text(target).text));
    else if (!admission->granted && !gateway->open)
        refuse(admission, refusal_make(REFUSAL_DENIED, "there is a proxy only under --net ask"));
    else if (admission->granted || allowed)
        proceed(admission, target);
    else if (host_rules_match(&gateway->quiet, target))
        refuse_asked(admission, false, true);
    else
        ask(admission, target);
}
