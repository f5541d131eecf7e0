// A DSP library that lets a test call the simulated system's functions one by one.
#include "unit/hexagon/simulator/probe.h"

namespace npu::test {
namespace {

union Argument {
    struct {
        void* data;
        uint32_t bytes;
    } buffer;
    uint64_t handle;
};

struct Attributes {
    char name[18];
    uint16_t priority;
    uint32_t unused, stack_bytes;
    void* stack;
};

struct Buffer {
    uint32_t fd, size, offset, flags;
    alignas(8) uint32_t* data;
};

using Callback = void (*)(void*, int, void*);

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void* malloc(uint32_t);
void free(void*);
int qurt_thread_create(uint32_t*, Attributes*, void (*)(void*), void*);
int qurt_thread_join(uint32_t, int*);
void qurt_thread_exit(int);
int qurt_barrier_init(void*, uint32_t);
int qurt_barrier_wait(void*);
void qurt_sem_init_val(void*, uint16_t);
int qurt_sem_down(void*);
int qurt_sem_add(void*, uint32_t);
int qurt_futex_wait(void*, int);
int qurt_futex_wake(void*, int);
int qurt_timer_sleep(uint64_t);
int qurt_hvx_get_units();
int qurt_mem_cache_clean(uint32_t, uint32_t, uint32_t, uint32_t);
int HAP_mmap_get(uint32_t, uint32_t*, uint64_t*);
int HAP_mmap_put(uint32_t);
uint32_t HAP_mmap2(void*, uint32_t, int, int, uint32_t, int32_t);
int HAP_munmap2(uint32_t, uint32_t);
[[gnu::weak]] int unknown_to_the_simulator();
[[gnu::weak]] int compute_resource_attr_init(void*);
[[gnu::weak]] int compute_resource_attr_set_vtcm_param(void*, uint32_t, uint8_t);
[[gnu::weak]] uint32_t compute_resource_acquire(void*, uint32_t);
[[gnu::weak]] uint32_t compute_resource_attr_get_vtcm_ptr(void*);
[[gnu::weak]] int dspqueue_import(uint64_t, Callback, Callback, void*, void**);
[[gnu::weak]] int dspqueue_read(void*, uint32_t*, uint32_t, uint32_t*, Buffer*, uint32_t, uint32_t*, void*, uint32_t);
[[gnu::weak]] int dspqueue_read_noblock(void*, uint32_t*, uint32_t, uint32_t*, Buffer*, uint32_t, uint32_t*, void*);
[[gnu::weak]] int dspqueue_write(void*, uint32_t, uint32_t, Buffer*, uint32_t, const void*, uint32_t);
[[gnu::weak]] int dspqueue_close(void*);
}
// NOLINTEND(readability-identifier-naming)

namespace {

constexpr uint32_t kForever = 0xffffffff;
constexpr uint32_t kFlushSender = 0x10;
constexpr uint32_t kStackBytes = 4096;

volatile uint32_t calls;
uint32_t opened;
uint64_t semaphore[2];
void* queue;

[[gnu::constructor]] void construct() {
    calls = 40;
    qurt_sem_init_val(semaphore, 0);
}

volatile uint32_t& word_at(uint32_t address) {
    return *reinterpret_cast<uint32_t*>(address);  // NOLINT(performance-no-int-to-ptr)
}

[[gnu::noinline]] void spin(uint32_t turns) {
    asm volatile("loop0(1f, %0)\n 1: { nop }:endloop0" : : "r"(turns) : "lc0", "sa0");
}

struct Team {
    uint64_t barrier[2];
    uint32_t turns, arrivals, started;
};

void work(void* argument) {
    auto& team = *static_cast<Team*>(argument);
    while (__atomic_load_n(&team.started, __ATOMIC_ACQUIRE) == 0) {
        qurt_futex_wait(&team.started, 0);
    }
    uint32_t seen = 0;
    for (int round = 0; round < 3; ++round) {
        spin(team.turns);
        __atomic_fetch_add(&team.arrivals, 1, __ATOMIC_RELAXED);
        qurt_barrier_wait(team.barrier);
        seen += team.arrivals;
        qurt_barrier_wait(team.barrier);
    }
    qurt_thread_exit(static_cast<int>(seen));
}

uint32_t run_team(uint32_t turns) {
    Team team{{}, turns, 0, 0};
    qurt_barrier_init(team.barrier, qurt_hvx_get_units() >> 8);
    uint32_t threads[4];
    auto* stacks = static_cast<char*>(malloc(4 * kStackBytes));
    for (uint32_t i = 0; i < 4; ++i) {
        Attributes attributes{{}, 100, 0, kStackBytes, stacks + i * kStackBytes};
        qurt_thread_create(&threads[i], &attributes, work, &team);
    }
    __atomic_store_n(&team.started, 1, __ATOMIC_RELEASE);
    qurt_futex_wake(&team.started, 4);
    uint32_t sum = 0;
    for (const uint32_t thread : threads) {
        int status = 0;
        qurt_thread_join(thread, &status);
        sum += status;
    }
    free(stacks);
    return sum;
}

[[gnu::noinline]] uint32_t recurse(uint32_t kilobytes) {  // NOLINT(misc-no-recursion)
    volatile uint32_t frame[252];
    asm volatile("" : : "r"(frame));  // keeps all of it
    frame[0] = 1;
    return kilobytes == 0 ? 0 : recurse(kilobytes - 1) + frame[0];
}

/// Returns whether there may be more.
bool answer(bool blocking) {
    uint32_t word = 0;
    uint32_t count = 0;
    Buffer buffer{};
    const int error = blocking ? dspqueue_read(queue, nullptr, 1, &count, &buffer, 4, nullptr, &word, kForever)
                               : dspqueue_read_noblock(queue, nullptr, 1, &count, &buffer, 4, nullptr, &word);
    if (error != 0) {
        return false;
    }
    if (count == 1) {
        ++*buffer.data;
        buffer.flags = kFlushSender;
    }
    ++word;
    return dspqueue_write(queue, 0, count, &buffer, 4, &word, kForever) == 0;
}

void on_packet(void* /*queue*/, int /*error*/, void* /*context*/) {
    while (answer(false)) {
    }
}

int serve(uint32_t id, bool with_callback) {
    const int error = dspqueue_import(id, with_callback ? on_packet : nullptr, nullptr, nullptr, &queue);
    while (error == 0 && !with_callback && answer(true)) {
    }
    return error;
}

uint32_t take_vtcm(uint32_t bytes) {
    uint64_t attributes[8];
    compute_resource_attr_init(attributes);
    compute_resource_attr_set_vtcm_param(attributes, bytes, 1);
    return compute_resource_acquire(attributes, 0) != 0 ? compute_resource_attr_get_vtcm_ptr(attributes) : 0;
}

uint32_t run(Probe method, uint32_t handle, const uint32_t* words) {
    uint32_t result = 0;
    switch (method) {
    case Probe::Count: calls = calls + 1; return calls;
    case Probe::Handle: return handle;
    case Probe::Weak:
        return (unknown_to_the_simulator != nullptr ? 1 : 0) | (dspqueue_import != nullptr ? 2 : 0) |
               (compute_resource_acquire != nullptr ? 4 : 0);
    case Probe::Load: return word_at(words[0]);
    case Probe::Store: word_at(words[0]) = words[1]; return 0;
    case Probe::Get: HAP_mmap_get(words[0], &result, nullptr); return result;
    case Probe::Put: return HAP_mmap_put(words[0]);
    case Probe::MapDelayed: return HAP_mmap2(nullptr, words[1], 3, 0, words[0], 0);
    case Probe::UnmapDelayed: return HAP_munmap2(words[0], 0);
    case Probe::Clean: return qurt_mem_cache_clean(words[0], words[1], words[2], 1);
    case Probe::TakeVtcm: return take_vtcm(words[0]);
    case Probe::Spin: spin(words[0]); return 0;
    case Probe::Team: return run_team(words[0]);
    case Probe::SetCounter: asm volatile("r0 = %0\n .word 0x6220c014" : : "r"(words[0]) : "r0"); return 0;  // c20 = r0
    case Probe::Sleep: return qurt_timer_sleep(words[0]);
    case Probe::Down: return qurt_sem_down(semaphore);
    case Probe::Up: return qurt_sem_add(semaphore, 1);
    case Probe::Recurse: return recurse(words[0]);
    case Probe::Serve: return serve(words[0], words[1] != 0);
    case Probe::StopServing: return dspqueue_close(queue);
    default: return 0;
    }
}

}  // namespace

extern "C" int probe_skel_handle_invoke(uint64_t handle, uint32_t scalars, Argument* arguments) {
    const uint32_t method = scalars >> 24;
    if (method == 0) {
        arguments[2].handle = 100 + ++opened;
        return scalars == 0x00020001 && *static_cast<uint32_t*>(arguments[0].buffer.data) == arguments[1].buffer.bytes
                   ? 0
                   : -1;
    }
    if (method == 1) {
        return scalars == 0x01000010 && arguments[0].handle == handle ? 0 : -1;
    }
    const auto [input, bytes] = arguments[0].buffer;
    if (static_cast<Probe>(method) == Probe::Reverse) {
        for (uint32_t i = 0; i < bytes; ++i) {
            static_cast<char*>(arguments[1].buffer.data)[i] = static_cast<char*>(input)[bytes - 1 - i];
        }
        return 0;
    }
    const auto* words = static_cast<uint32_t*>(input);
    *static_cast<uint32_t*>(arguments[1].buffer.data) = run(static_cast<Probe>(method), handle, words);
    return static_cast<Probe>(method) == Probe::Fail ? static_cast<int>(words[0]) : 0;
}

}  // namespace npu::test
