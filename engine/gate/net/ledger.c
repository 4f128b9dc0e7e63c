#include "engine/gate/net/ledger.h"

#include <stdio.h>
#include <sys/mman.h>

#include "engine/base/mem.h"
#include "engine/base/text.h"

#define STAND_IN_NETWORK 0xc6130000U /* 198.19.0.0/16: reserved, and routed nowhere */

int ledger_create(void)
{
    AUTO_FD int fd = memfd_create("holdfast-net", MFD_CLOEXEC);
    return fd < 0 || ftruncate(fd, sizeof(struct ledger)) < 0 ? -errno : take_fd(&fd);
}

struct ledger *ledger_map(int fd)
{
    void *memory = mmap(NULL, sizeof(struct ledger), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

struct traffic ledger_traffic(int fd)
{
    struct traffic traffic;
    return pread(fd, &traffic, sizeof traffic, 0) == sizeof traffic ? traffic
                                                                    : (struct traffic){ 0 };
}

/* By hash, so a name has the same address in most sessions and known_hosts stays small. */
bool ledger_stand_in(struct ledger *ledger, const char *name, struct address *out)
{
    uint32_t hash = text_hash(name, strlen(name));
    uint32_t slot = (hash ^ hash >> 16) % LEDGER_SLOTS;
    while (ledger->names[slot][0] && !str_eq(ledger->names[slot], name))
        slot = (slot + 1) % LEDGER_SLOTS;
    if (!ledger->names[slot][0]) {
        if (ledger->name_count == LEDGER_NAMES_MAX)
            return false;
        ledger->name_count++;
        snprintf(ledger->names[slot], sizeof ledger->names[slot], "%s", name);
    }
    *out = address_v4(STAND_IN_NETWORK | slot);
    return true;
}

bool ledger_is_stand_in(const struct address *address)
{
    struct address network = address_v4(STAND_IN_NETWORK);
    return address_within(address, &network, 112);
}

const char *ledger_name(const struct ledger *ledger, const struct address *address)
{
    const char *name = ledger->names[address->bytes[14] << 8 | address->bytes[15]];
    return ledger_is_stand_in(address) && *name ? name : NULL;
}
