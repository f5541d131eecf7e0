// The heap, VTCM, the vector units and power votes.
#include "sim/hexagon/guest/threads.h"

namespace npu::sim::hexagon::guest {
namespace {

/// Lies just below the bytes that were handed out. Each block has pages of its own, so a use after free is a crash.
struct Block {
    uint8_t* pages;
    uint32_t bytes;
};

void* allocate_aligned(uint32_t alignment, uint32_t bytes) {
    if ((alignment & (alignment - 1)) != 0 || alignment > kGuestPageBytes || bytes > INT32_MAX) {
        return nullptr;
    }
    const uint32_t offset = alignment > sizeof(Block) ? alignment : sizeof(Block);
    uint8_t* pages = map_pages(offset + bytes);
    if (pages == nullptr) {
        return nullptr;
    }
    reinterpret_cast<Block*>(pages + offset)[-1] = {pages, offset + bytes};
    return pages + offset;
}

void* allocate(uint32_t bytes) {
    return allocate_aligned(8, bytes);
}

void deallocate(void* data) {
    if (data != nullptr) {
        const Block block = static_cast<Block*>(data)[-1];
        unmap_pages(block.pages, block.bytes);
    }
}

/// Within the 64 opaque bytes of compute_res_attr_t, from the SDK's HAP_compute_res.h.
struct Wish {
    uint32_t bytes, least_bytes;
    uint8_t* granted;
    uint32_t granted_bytes;
};

struct Grant {
    uint8_t* pages;
    uint32_t bytes;
};

constexpr uint32_t kMostGrants = 16;
Grant grants[kMostGrants];
uint32_t grants_lock;

/// By all sessions of this NPU.
uint32_t vtcm_taken() {
    uint32_t bytes = 0;
    for (SessionState& session : npu_state->sessions) {
        bytes += __atomic_load_n(&session.vtcm_bytes, __ATOMIC_SEQ_CST);
    }
    return bytes;
}

uint32_t vtcm_free() {
    const uint32_t taken = vtcm_taken();
    return taken < kVtcmBytes ? kVtcmBytes - taken : 0;
}

int wish_init(Wish* wish) {
    *wish = {};
    return 0;
}

int wish_for_vtcm(Wish* wish, uint32_t bytes, uint8_t /*single_page*/) {
    *wish = {bytes, bytes, nullptr, 0};
    return 0;
}

int wish_for_some_vtcm(Wish* wish, uint32_t bytes, uint32_t /*least_page_bytes*/, uint32_t least_bytes) {
    *wish = {bytes, least_bytes != 0 ? least_bytes : bytes, nullptr, 0};
    return 0;
}

int wish_to_serialise(Wish* /*wish*/, uint8_t enable) {
    return enable == 0 ? 0 : on_dsp(kUnsupported);
}

void* granted_address(const Wish* wish) {
    return wish->granted;
}

int granted_range(const Wish* wish, void** address, uint32_t* bytes) {
    *address = wish->granted;
    *bytes = wish->granted_bytes;
    return wish->granted != nullptr ? 0 : on_dsp(kBadState);
}

/// The start of compute_res_vtcm_page_t.
struct Layout {
    uint32_t bytes, page_kinds, page_bytes, pages;
};

int query_vtcm(uint32_t /*application*/, uint32_t* total, Layout* total_layout, uint32_t* free, Layout* free_layout) {
    const auto answer = [](uint32_t bytes, uint32_t* size, Layout* layout) {
        if (size != nullptr) {
            *size = bytes;
        }
        if (layout != nullptr) {
            *layout = {bytes, 1, bytes, 1};
        }
    };
    answer(kVtcmBytes, total, total_layout);
    answer(vtcm_free(), free, free_layout);
    return 0;
}

/// Returns a context, or 0. It does not wait for another session to give its share up.
uint32_t acquire(Wish* wish, uint32_t /*timeout*/) {
    const Lock lock(grants_lock);
    uint32_t index = 0;
    while (index < kMostGrants && grants[index].pages != nullptr) {
        ++index;
    }
    const uint32_t free = vtcm_free();
    const uint32_t bytes = wish->bytes < free ? wish->bytes : free;
    if (index == kMostGrants || bytes < wish->least_bytes) {
        return 0;
    }
    __atomic_fetch_add(&session_state().vtcm_bytes, bytes, __ATOMIC_SEQ_CST);
    uint8_t* pages = vtcm_taken() <= kVtcmBytes ? map_pages(bytes) : nullptr;  // another session may have been faster
    if (pages == nullptr) {
        __atomic_fetch_sub(&session_state().vtcm_bytes, bytes, __ATOMIC_SEQ_CST);
        return 0;
    }
    grants[index] = {pages, bytes};
    wish->granted = pages;
    wish->granted_bytes = bytes;
    return index + 1;
}

int release(uint32_t context) {
    const Lock lock(grants_lock);
    if (context - 1 >= kMostGrants || grants[context - 1].pages == nullptr) {
        return on_dsp(kBadParameter);
    }
    Grant& grant = grants[context - 1];
    unmap_pages(grant.pages, grant.bytes);
    __atomic_fetch_sub(&session_state().vtcm_bytes, grant.bytes, __ATOMIC_SEQ_CST);
    grant = {};
    return 0;
}

/// Bits 15 to 8 count the units of 128 bytes.
int get_vector_units() {
    return kVectorUnits << 8;
}

/// There are no clocks here, so a vote changes nothing.
int set_power(void* /*client*/, const void* request) {
    return request != nullptr ? 0 : on_dsp(kBadParameter);
}

}  // namespace

void* find_resource_function(const char* name) {
    const Export always[] = {
        offer("malloc", allocate),         offer("memalign", allocate_aligned),           offer("free", deallocate),
        offer("HAP_power_set", set_power), offer("qurt_hvx_get_units", get_vector_units),
    };
    const Export vtcm[] = {
        offer("compute_resource_attr_init", wish_init),
        offer("compute_resource_attr_set_vtcm_param", wish_for_vtcm),
        offer("compute_resource_attr_set_vtcm_param_v2", wish_for_some_vtcm),
        offer("compute_resource_attr_set_serialize", wish_to_serialise),
        offer("compute_resource_attr_get_vtcm_ptr", granted_address),
        offer("compute_resource_attr_get_vtcm_ptr_v2", granted_range),
        offer("compute_resource_query_VTCM", query_vtcm),
        offer("compute_resource_acquire", acquire),
        offer("compute_resource_release", release),
    };
    void* function = find_export(name, always);
    return function == nullptr && settings.has_vtcm != 0 ? find_export(name, vtcm) : function;
}

}  // namespace npu::sim::hexagon::guest
