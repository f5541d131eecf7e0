// What the DSP library imports from QuRT, the DSP's kernel, and from FastRPC's process on it.
//
// The layouts are those of the Hexagon SDK's qurt_*.h, HAP_*.h and dspqueue.h. Opaque objects are given room to spare.
// Weak functions are null on firmware that lacks them.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace npu::hexagon {

struct ThreadAttributes {
    char name[16];
    uint8_t partition = 0;
    uint8_t software_id = 0;
    uint16_t priority;
    uint8_t group = 0;
    uint8_t bus_priority = 0xff;    // the default
    uint16_t timetest_id = 0xfffe;  // the default
    uint32_t stack_bytes;
    void* stack;
    uint32_t detach_state = 0;
    uint32_t spare[8] = {};
};
static_assert(offsetof(ThreadAttributes, stack_bytes) == 24);

struct Barrier {
    uint64_t opaque[4];
};

struct Semaphore {
    uint64_t opaque[4];
};

struct ResourceAttributes {
    uint64_t opaque[32];
};

struct Queue;

enum class CacheOperation : uint32_t { Flush, Invalidate, FlushAndInvalidate, FlushAll, FlushAndInvalidateAll };
inline constexpr uint32_t kDataCache = 1;

/// One argument of a call, as remote.h has it.
union Argument {
    struct {
        void* data;
        size_t size;
    } buffer;
    uint64_t handle;
};

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

void* memalign(size_t alignment, size_t size);
void free(void* memory);

int qurt_thread_create(uint32_t* thread, ThreadAttributes* attributes, void (*entry)(void*), void* argument);
int qurt_thread_join(uint32_t thread, int* status);
void qurt_thread_exit(int status);
uint32_t qurt_thread_get_id();
int qurt_thread_get_priority(uint32_t thread);

int qurt_barrier_init(Barrier* barrier, uint32_t threads);
int qurt_barrier_wait(Barrier* barrier);
int qurt_barrier_destroy(Barrier* barrier);

void qurt_sem_init_val(Semaphore* semaphore, uint16_t value);
int qurt_sem_down(Semaphore* semaphore);
int qurt_sem_add(Semaphore* semaphore, uint32_t amount);
void qurt_sem_destroy(Semaphore* semaphore);

int qurt_timer_sleep(uint64_t microseconds);

/// Bits 8 to 15 count the units of 128 bytes.
int qurt_hvx_get_units();
[[gnu::weak]] int qurt_hvx_unlock();
int qurt_mem_cache_clean(const volatile void* start, size_t size, CacheOperation operation, uint32_t cache);

int HAP_mmap_get(int descriptor, void** address, uint64_t* physical_address);
int HAP_mmap_put(int descriptor);
int HAP_power_set(void* client, void* request);

[[gnu::weak]] int compute_resource_attr_init(ResourceAttributes* attributes);
[[gnu::weak]] int compute_resource_attr_set_vtcm_param(ResourceAttributes* attributes, uint32_t bytes,
                                                       uint8_t is_one_page);
[[gnu::weak]] uint32_t compute_resource_acquire(ResourceAttributes* attributes, uint32_t timeout_microseconds);
[[gnu::weak]] void* compute_resource_attr_get_vtcm_ptr(ResourceAttributes* attributes);
[[gnu::weak]] int compute_resource_release(uint32_t resource);

[[gnu::weak]] int dspqueue_import(uint64_t id, void* on_packet, void* on_error, void* context, Queue** queue);
[[gnu::weak]] int dspqueue_read(Queue* queue, uint32_t* flags, uint32_t most_buffers, uint32_t* buffer_count,
                                void* buffers, uint32_t most_bytes, uint32_t* bytes, void* message,
                                uint32_t timeout_microseconds);
[[gnu::weak]] int dspqueue_write(Queue* queue, uint32_t flags, uint32_t buffer_count, void* buffers, uint32_t bytes,
                                 const void* message, uint32_t timeout_microseconds);
[[gnu::weak]] int dspqueue_close(Queue* queue);
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)

/// A thread takes a unit with its first vector instruction, and would keep it from all others while it sleeps.
inline void release_vector_unit() {
    if (qurt_hvx_unlock != nullptr) {
        qurt_hvx_unlock();
    }
}

}  // namespace npu::hexagon
