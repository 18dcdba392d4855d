#include "gpu/description.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/uuid.h"

static const struct {
    size_t offset; /* of an int64_t */
    int number;
} attributes[] = {
#define ATTRIBUTE(member, name, number) {offsetof(struct device, member), number},
#include "gpu/attributes.def"
};

static const char *version_text(int version, char *text, size_t size)
{
    snprintf(text, size, "%d.%d", version / 1000, version % 1000 / 10);
    return version ? text : NULL;
}

static const char *peers_text(int ordinal, const struct gpu_questions *ask,
                              struct gpu_description *out)
{
    for (int peer = 0; peer < out->identity.device_count; peer++) {
        int can = 0;
        if (peer != ordinal && !ask->can_access(ordinal, peer, &can))
            return NULL;
        size_t length = strlen(out->peers);
        if (can)
            snprintf(out->peers + length, sizeof out->peers - length, "%s%d", length ? "," : "",
                     peer);
    }
    return out->identity.device_count ? out->peers : NULL;
}

bool gpu_describe(int ordinal, const struct gpu_questions *ask, struct gpu_description *out)
{
    *out = (struct gpu_description){.row = device_blank()};
    const struct gpu_identity *identity = &out->identity;
    if (!ask->identity(ordinal, &out->identity))
        return false;
    struct device *row = &out->row;
    row->ordinal = ordinal;
    row->name = *identity->name ? identity->name : NULL;
    row->pci_bus_id = *identity->pci_bus_id ? identity->pci_bus_id : NULL;
    snprintf(out->uuid, sizeof out->uuid, "GPU-%s", uuid_text(identity->uuid).text);
    row->uuid = identity->has_uuid ? out->uuid : NULL;
    row->memory_bytes = identity->memory_bytes ? (int64_t)identity->memory_bytes : UNKNOWN;
    row->driver_cuda =
        version_text(identity->driver_version, out->driver_cuda, sizeof out->driver_cuda);
    row->toolkit = version_text(identity->toolkit_version, out->toolkit, sizeof out->toolkit);
    row->peers = peers_text(ordinal, ask, out);
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        int value = 0;
        if (ask->attribute(ordinal, attributes[i].number, &value))
            *FIELD_AT(int64_t, row, &attributes[i]) = value;
    }
    if (ask->add_more)
        ask->add_more(row);
    machine_describe(row, &out->machine);
    return true;
}
