// QuRT's threads, on Linux threads.
#include "sim/hexagon/guest/threads.h"

// clone_thread(flags, stack, id, thread). QEMU copies the registers, so the child finds its record in r7. The id's
// address fills both places where a kernel may look for the word to clear.
asm(R"(
    .text
clone_thread:
    r7 = r3
    r3 = r2
    r4 = r2
    r6 = #220
    trap0(#1)
    p0 = cmp.eq(r0, #0)
    if (!p0) jumpr r31
    r0 = r7
    call run_thread
)");

namespace npu::sim::hexagon::guest {
namespace {

struct Thread {
    uint32_t taken;
    uint32_t running;  // Linux clears it, and wakes its waiters, once the thread has left its stack
    uint32_t counted;  // the packet counter, when it was last read
    uint32_t priority;
    int status;
    void (*entry)(void*);
    void* argument;
    uint8_t* stack;
    uint32_t stack_bytes;
};

extern "C" int clone_thread(uint32_t flags, void* stack, uint32_t* id, Thread* thread);

// VM, FS, FILES, SIGHAND, THREAD, SYSVSEM, PARENT_SETTID and CHILD_CLEARTID.
constexpr uint32_t kCloneFlags = 0x350f00;
// For the stand-in's own frames.
constexpr uint32_t kStackAllowance = 1024;

/// qurt_thread_attr_t, from QuRT's qurt_thread.h.
struct Attributes {
    char name[16];
    uint8_t partition, software_id;
    uint16_t priority;
    uint8_t group, bus_priority;
    uint16_t timetest_id;
    uint32_t stack_bytes;
    void* stack;
};

Thread threads[kMostThreads];

/// QEMU counts each thread's packets in c20, which the assembler can't name.
uint32_t packet_counter() {
    uint32_t count = 0;
    asm volatile(".word 0x6a14c000\n %0 = r0" : "=r"(count) : : "r0");
    return count;
}

Thread& this_thread() {
    Thread* thread = nullptr;
    asm volatile("%0 = ugp" : "=r"(thread));
    return *thread;
}

void become(Thread& thread) {
    asm volatile("ugp = %0" : : "r"(&thread));
    thread.counted = packet_counter();
}

uint32_t id_of(const Thread& thread) {
    return &thread - threads + 1;
}

Thread* find_thread(uint32_t id) {
    const bool exists = id - 1 < kMostThreads && __atomic_load_n(&threads[id - 1].taken, __ATOMIC_ACQUIRE) != 0;
    return exists ? &threads[id - 1] : nullptr;
}

void release(Thread& thread) {
    unmap_pages(thread.stack, thread.stack_bytes);
    __atomic_store_n(&thread.taken, 0, __ATOMIC_RELEASE);
}

[[noreturn]] void exit_thread(int status) {
    this_thread().status = status;
    const Waiting waiting;
    call_linux(Call::Exit, 0);
    __builtin_unreachable();
}

/// The thread gets a stack of the size that it brought, but with a guard page, so that an overflow is a crash.
int create_thread(uint32_t* id, const Attributes* attributes, void (*entry)(void*), void* argument) {
    if (attributes->stack == nullptr || address_of(attributes->stack) % 8 != 0 || attributes->stack_bytes == 0 ||
        attributes->priority == 0 || attributes->priority > 255) {
        return QurtFatal;
    }
    *id = start_thread(entry, argument, attributes->stack_bytes, attributes->priority);
    return *id != 0 ? QurtOk : QurtFatal;
}

uint32_t get_id() {
    return id_of(this_thread());
}

int get_priority(uint32_t id) {
    const Thread* thread = find_thread(id);
    return thread != nullptr ? static_cast<int>(thread->priority) : QurtFatal;
}

}  // namespace

extern "C" [[noreturn, gnu::used]] void run_thread(Thread* thread) {
    become(*thread);
    thread->entry(thread->argument);
    exit_thread(0);
}

void adopt_first_thread() {
    threads[0].taken = 1;
    become(threads[0]);
}

uint32_t start_thread(void (*entry)(void*), void* argument, uint32_t stack_bytes, uint32_t priority) {
    for (Thread& thread : threads) {
        if (__atomic_exchange_n(&thread.taken, 1, __ATOMIC_ACQUIRE) != 0) {
            continue;
        }
        thread.entry = entry;
        thread.argument = argument;
        thread.priority = priority;
        thread.stack_bytes = round_up(stack_bytes, 8) + kStackAllowance;
        thread.stack = thread.stack_bytes > stack_bytes ? map_pages(thread.stack_bytes) : nullptr;
        if (thread.stack == nullptr ||
            clone_thread(kCloneFlags, thread.stack + thread.stack_bytes, &thread.running, &thread) < 0) {
            release(thread);
            return 0;
        }
        return id_of(thread);
    }
    return 0;
}

int join_thread(uint32_t id, int* status) {
    Thread* thread = find_thread(id);
    if (thread == nullptr || thread == &this_thread()) {
        return QurtNoThread;
    }
    const Waiting waiting;
    while (const uint32_t running = __atomic_load_n(&thread->running, __ATOMIC_ACQUIRE)) {
        call_linux(Call::Futex, &thread->running, 0, running);  // that wake-up is not a private one
    }
    if (status != nullptr) {
        *status = thread->status;
    }
    release(*thread);
    return QurtOk;
}

Waiting::Waiting() {
    const uint32_t now = packet_counter();
    const Thread& thread = this_thread();
    // The difference is right across a wrap of the 32-bit counter.
    __atomic_fetch_add(&session_state().packets[id_of(thread) - 1], now - thread.counted, __ATOMIC_RELAXED);
}

Waiting::~Waiting() {
    this_thread().counted = packet_counter();
}

// The word is 1 when held, and 2 when a thread may be asleep on it.
Lock::Lock(uint32_t& word) : word_(word) {
    uint32_t free = 0;
    if (!__atomic_compare_exchange_n(&word, &free, 1, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
        const Waiting waiting;
        while (__atomic_exchange_n(&word, 2, __ATOMIC_ACQUIRE) != 0) {
            futex_wait(&word, 2);
        }
    }
}

Lock::~Lock() {
    if (__atomic_exchange_n(&word_, 0, __ATOMIC_RELEASE) == 2) {
        futex_wake(&word_, 1);
    }
}

void* find_thread_function(const char* name) {
    const Export exports[] = {
        offer("qurt_thread_create", create_thread),      offer("qurt_thread_exit", exit_thread),
        offer("qurt_thread_join", join_thread),          offer("qurt_thread_get_id", get_id),
        offer("qurt_thread_get_priority", get_priority),
    };
    return find_export(name, exports);
}

}  // namespace npu::sim::hexagon::guest
