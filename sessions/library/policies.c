/* A policy is kept as the options that were given, and resolved when it is used. */
#include "engine/base/mem.h"
#include "sessions/library/internal.h"

struct holdfast_policy {
    pthread_mutex_t lock;
    struct options options;
};

static void add_option(struct options *options, const char *name, const char *value)
{
    *ARRAY_PUSH(options->flags, options->count) =
        (struct policy_flag){ xstrdup(name), xstrdup(value) };
}

struct options options_of(holdfast_policy *policy)
{
    struct options copy = { 0 };
    if (!policy)
        return copy;
    HOLD(&policy->lock);
    for (size_t i = 0; i < policy->options.count; i++)
        add_option(&copy, policy->options.flags[i].name, policy->options.flags[i].value);
    return copy;
}

void options_clear(struct options *options)
{
    for (size_t i = 0; i < options->count; i++) {
        free((char *)options->flags[i].name);
        free((char *)options->flags[i].value);
    }
    free(options->flags);
}

holdfast_policy *holdfast_policy_new(void)
{
    holdfast_policy *policy = xcalloc(1, sizeof *policy);
    pthread_mutex_init(&policy->lock, NULL);
    return policy;
}

void holdfast_policy_free(holdfast_policy *policy)
{
    if (!policy)
        return;
    options_clear(&policy->options);
    pthread_mutex_destroy(&policy->lock);
    free(policy);
}

holdfast_status holdfast_policy_set(holdfast_policy *policy, const char *option, const char *value)
{
    struct error err;
    const struct setting *setting = policy_setting_for_flag(option);
    if (!setting || !setting->argument != !value)
        return library_status(error_say(&err, EINVAL, "'%.100s' %s", option,
                                        !setting ? "is no option of 'holdfast run'"
                                        : value  ? "takes no value"
                                                 : "needs a value"),
                              &err);
    HOLD(&policy->lock);
    add_option(&policy->options, option, value);
    return HOLDFAST_OK;
}

holdfast_status holdfast_policy_validate(holdfast_policy *policy)
{
    struct error err;
    AUTO_OPTIONS struct options options = options_of(policy);
    AUTO_POLICY struct policy resolved = { 0 };
    return policy_resolve(&resolved, options.flags, options.count, NULL, NULL, &err) < 0
               ? library_fail(HOLDFAST_INVALID, err.message)
               : HOLDFAST_OK;
}
