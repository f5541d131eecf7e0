// Calls the system for threads, VTCM and power.
#include "targets/hexagon/device/service/resources.h"

#include "targets/hexagon/device/hvx/vector.h"
#include "targets/hexagon/device/service/system.h"

namespace npu::hexagon {
namespace {

// From the SDK's HAP_power.h, whose enumerations take one byte.
enum class PowerKind : uint8_t { VectorUnits = 2, ClientClass = 3, Clocks = 12 };
constexpr uint8_t kComputeClient = 4;
constexpr uint8_t kHighestCorner = 255;

struct Corners {
    uint8_t target = kHighestCorner;
    uint8_t least = kHighestCorner;
    uint8_t most = kHighestCorner;
    uint32_t reserved[3] = {};
};

/// Fixed clocks for the core and the bus. The DSP may still sleep while it is idle.
struct Clocks {
    bool sets_scaling = true;
    bool scales = false;
    uint8_t scaling_policy = 0;
    bool sets_latency = true;
    uint32_t wake_microseconds = 40;
    bool sets_core = true;
    Corners core;
    bool sets_bus = true;
    Corners bus;
    uint32_t unused[8] = {};
};
static_assert(sizeof(Clocks) == 80);

template <class Payload>
void request_power(void* client, PowerKind kind, const Payload& payload) {
    struct {
        PowerKind kind;
        uint64_t payload[14];
    } request = {};
    request.kind = kind;
    __builtin_memcpy(request.payload, &payload, sizeof(payload));
    HAP_power_set(client, &request);
}

bool has_resource_manager() {
    return compute_resource_attr_init != nullptr && compute_resource_attr_set_vtcm_param != nullptr &&
           compute_resource_acquire != nullptr && compute_resource_attr_get_vtcm_ptr != nullptr &&
           compute_resource_release != nullptr;
}

}  // namespace

bool Thread::start(void (*entry)(void*), void* argument, uint32_t stack_bytes) {
    constexpr int kUsualPriority = 192;  // of FastRPC's threads
    const int priority = qurt_thread_get_priority(qurt_thread_get_id());
    stack_ = memalign(kVectorBytes, stack_bytes);
    ThreadAttributes attributes = {.name = "ggml-npu",
                                   .priority = static_cast<uint16_t>(priority > 0 ? priority : kUsualPriority),
                                   .stack_bytes = stack_bytes,
                                   .stack = stack_};
    if (stack_ != nullptr && qurt_thread_create(&id_, &attributes, entry, argument) != 0) {
        free(stack_);
        stack_ = nullptr;
    }
    return is_started();
}

void Thread::join() {
    if (is_started()) {
        int status = 0;
        qurt_thread_join(id_, &status);
        free(stack_);
        stack_ = nullptr;
    }
}

bool FastMemory::acquire(uint32_t bytes) {
    constexpr uint32_t kPatienceMicroseconds = 10'000;  // in which another client may give its VTCM up
    ResourceAttributes attributes = {};
    if (has_resource_manager() && compute_resource_attr_init(&attributes) == 0 &&
        compute_resource_attr_set_vtcm_param(&attributes, bytes, 0) == 0) {
        resource_ = compute_resource_acquire(&attributes, kPatienceMicroseconds);
        data_ = is_vtcm() ? static_cast<uint8_t*>(compute_resource_attr_get_vtcm_ptr(&attributes)) : nullptr;
    }
    if (data_ == nullptr) {
        release();
        data_ = static_cast<uint8_t*>(memalign(kVectorBytes, bytes));
    }
    return data_ != nullptr;
}

void FastMemory::release() {
    if (is_vtcm()) {
        compute_resource_release(resource_);
    } else if (data_ != nullptr) {
        free(data_);
    }
    resource_ = 0;
    data_ = nullptr;
}

void vote_for_power(void* client) {
    request_power(client, PowerKind::ClientClass, kComputeClient);
    request_power(client, PowerKind::Clocks, Clocks{});
    request_power(client, PowerKind::VectorUnits, true);
}

}  // namespace npu::hexagon
