// HAP's mapping functions, and QuRT's cache maintenance on what they map.
#include "sim/hexagon/guest/mappings.h"

#include "sim/hexagon/guest/cache.h"
#include "sim/hexagon/guest/threads.h"

namespace npu::sim::hexagon::guest {
namespace {

// From QuRT's qurt_types.h.
enum CacheOperation : uint32_t { Flush, Invalidate, FlushInvalidate, FlushAll, FlushInvalidateAll };
constexpr uint32_t kDataCache = 1;

constexpr uint32_t kMapFailed = 0xffffffff;

struct Mapping {
    MapRequest request;  // of no bytes where the slot is free
    int file;            // kept only for a delayed mapping, which HAP_mmap opens
    uint32_t references;
    View view;
};

Mapping mappings[kMostMappings];
uint32_t slots_used;
uint32_t mappings_lock;

template <class Predicate>
Mapping* find_slot(Predicate predicate) {
    for (uint32_t i = 0; i < slots_used; ++i) {
        if (predicate(mappings[i])) {
            return &mappings[i];
        }
    }
    return nullptr;
}

Mapping* find_mapping(uint32_t fd) {
    return find_slot([&](const Mapping& mapping) { return mapping.request.fd == fd && mapping.request.bytes != 0; });
}

int get_mapping(int fd, void** address, uint64_t* physical_address) {
    const Lock lock(mappings_lock);
    Mapping* mapping = find_mapping(fd);
    if (mapping == nullptr || mapping->request.by_fd == 0 || mapping->view.data() == nullptr) {
        return on_dsp(kNoSuchMap);
    }
    ++mapping->references;
    if (address != nullptr) {
        *address = mapping->view.data();
    }
    if (physical_address != nullptr) {
        *physical_address = address_of(mapping->view.data());
    }
    return 0;
}

int put_mapping(int fd) {
    const Lock lock(mappings_lock);
    Mapping* mapping = find_mapping(fd);
    if (mapping == nullptr || mapping->references == 0) {
        return on_dsp(kNoSuchMap);
    }
    --mapping->references;
    return 0;
}

/// Only whole buffers are modelled, once each, at an address of the system's choice.
void* map_delayed(void* address, uint32_t bytes, int /*protection*/, int flags, int fd, int32_t offset) {
    const Lock lock(mappings_lock);
    Mapping* mapping = find_mapping(fd);
    if (address != nullptr || flags != 0 || offset != 0 || mapping == nullptr || mapping->request.delayed == 0 ||
        mapping->view.data() != nullptr || bytes > mapping->request.bytes ||
        !mapping->view.open(mapping->file, bytes, settings.has_caches != 0)) {
        return pointer_to<void>(kMapFailed);
    }
    return mapping->view.data();
}

void* map_delayed_small(void* address, int bytes, int protection, int flags, int fd, int32_t offset) {
    return bytes > 0 ? map_delayed(address, bytes, protection, flags, fd, offset) : pointer_to<void>(kMapFailed);
}

int unmap_delayed(void* address, uint32_t /*bytes*/) {
    const Lock lock(mappings_lock);
    Mapping* mapping = find_slot([&](const Mapping& slot) { return slot.view.data() == address; });
    if (address == nullptr || mapping == nullptr || mapping->request.delayed == 0) {
        return on_dsp(kNoSuchMap);
    }
    if (mapping->references != 0) {
        return on_dsp(kBusy);
    }
    mapping->view.close();
    return 0;
}

int clean_cache(uint32_t address, uint32_t bytes, uint32_t operation, uint32_t cache) {
    if (operation > FlushInvalidateAll || cache != kDataCache) {
        return QurtInvalid;
    }
    if (settings.has_caches == 0) {
        return QurtOk;
    }
    const bool flush = operation != Invalidate;
    const bool invalidate = operation != Flush && operation != FlushAll;
    const Lock lock(mappings_lock);
    for (uint32_t i = 0; i < slots_used; ++i) {
        View& view = mappings[i].view;
        const uint32_t start = address_of(view.data());
        if (operation >= FlushAll) {
            view.maintain(0, UINT32_MAX, flush, invalidate);
        } else if (address >= start) {
            view.maintain(address - start, bytes, flush, invalidate);
        } else if (bytes > start - address) {
            view.maintain(0, bytes - (start - address), flush, invalidate);
        }
    }
    return QurtOk;
}

}  // namespace

int add_mapping(const MapRequest& request, int file) {
    const Lock lock(mappings_lock);
    Mapping* mapping = find_slot([](const Mapping& slot) { return slot.request.bytes == 0; });
    if (mapping == nullptr && slots_used < kMostMappings) {
        mapping = &mappings[slots_used++];
    }
    const bool added = file >= 0 && mapping != nullptr &&
                       (request.delayed != 0 || mapping->view.open(file, request.bytes, settings.has_caches != 0));
    if (!added || request.delayed == 0) {
        call_linux(Call::Close, file);
    }
    if (!added) {
        return on_dsp(kNoMemory);
    }
    mapping->request = request;
    mapping->file = file;
    return 0;
}

int remove_mapping(uint32_t fd) {
    const Lock lock(mappings_lock);
    Mapping* mapping = find_mapping(fd);
    if (mapping == nullptr) {
        return on_dsp(kNoSuchMap);
    }
    if (mapping->references != 0 || (mapping->request.delayed != 0 && mapping->view.data() != nullptr)) {
        return on_dsp(kBusy);
    }
    if (mapping->request.delayed != 0) {
        call_linux(Call::Close, mapping->file);
    }
    mapping->view.close();
    mapping->request.bytes = 0;
    return 0;
}

int pass_buffer(QueueBuffer& buffer, bool sending) {
    const Lock lock(mappings_lock);
    Mapping* mapping = find_mapping(buffer.fd);
    if (mapping == nullptr || mapping->request.by_fd == 0 || mapping->view.data() == nullptr) {
        return on_dsp(kNoSuchMap);
    }
    const bool dereferences = (buffer.flags & Dereference) != 0;
    if (!fit_to_mapping(buffer, mapping->request.bytes) || (dereferences && mapping->references == 0)) {
        return on_dsp(kBadParameter);
    }
    mapping->references += (buffer.flags & Reference) != 0 ? 1 : 0;
    mapping->references -= dereferences ? 1 : 0;
    buffer.address = address_of(mapping->view.data() + buffer.offset);
    mapping->view.maintain(buffer.offset, buffer.size, (buffer.flags & (sending ? FlushSender : FlushRecipient)) != 0,
                           (buffer.flags & (sending ? InvalidateSender : InvalidateRecipient)) != 0);
    return 0;
}

void* find_mapping_function(const char* name) {
    const Export exports[] = {
        offer("HAP_mmap_get", get_mapping),         offer("HAP_mmap_put", put_mapping),
        offer("HAP_mmap", map_delayed_small),       offer("HAP_mmap2", map_delayed),
        offer("HAP_munmap", unmap_delayed),         offer("HAP_munmap2", unmap_delayed),
        offer("qurt_mem_cache_clean", clean_cache),
    };
    return find_export(name, exports);
}

}  // namespace npu::sim::hexagon::guest
