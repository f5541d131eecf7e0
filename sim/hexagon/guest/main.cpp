// The guest program: one session's process. It serves the host's requests, each channel on a thread.
#include "sim/hexagon/guest/mappings.h"
#include "sim/hexagon/guest/threads.h"

// QEMU puts the first stack at 1 GiB, where it would cut the addresses in two. So the program brings its own.
asm(R"(
    .bss
    .p2align 3
    .skip 4096
first_stack:
    .text
    .globl start_guest
start_guest:
    r29 = ##first_stack
    jump run_guest
)");

namespace npu::sim::hexagon::guest {
namespace {

/// remote_arg, from FastRPC's inc/remote.h.
union Argument {
    struct {
        uint8_t* data;
        uint32_t bytes;
    } buffer;
    uint64_t handle;
};
using Skeleton = int (*)(uint64_t handle, uint32_t scalars, Argument* arguments);

constexpr uint32_t kMostArguments = 512;
constexpr uint32_t kArgumentAlignment = 128;

class Channel {
public:
    explicit Channel(int socket) : socket_(socket) {}

    [[noreturn]] void serve() {
        tables_ = reinterpret_cast<Tables*>(map_pages(sizeof(Tables)));
        if (tables_ == nullptr) {
            exit_process(1);
        }
        while (true) {
            Request request;
            int file = -1;
            {
                const Waiting waiting;
                receive_all(socket_, &request, sizeof request, &file);
            }
            carry_out(request, file);
        }
    }

private:
    /// Kept off the stack, which is the library's to use.
    struct Tables {
        uint32_t lengths[kMostArguments];
        Argument arguments[kMostArguments];
    };

    void carry_out(const Request& request, int file) {
        switch (request.verb) {
        case Verb::Load: answer(load_library(socket_, request.load)); break;
        case Verb::Invoke: invoke(request.invoke); break;
        case Verb::Map: answer({add_mapping(request.map, file), 0, 0}); break;
        case Verb::Unmap: answer({remove_mapping(request.map.fd), 0, 0}); break;
        case Verb::Unload:
            unload_library(request.unload);
            answer({});
            break;
        case Verb::AttachQueue:
            attach_queue(request.queue, file);
            answer({file >= 0 ? 0 : on_dsp(kNoMemory), 0, 0});
            break;
        }
    }

    void answer(const Reply& reply) const {
        const Waiting waiting;
        send_all(socket_, &reply, sizeof reply);
    }

    void receive_buffers(uint32_t count) {
        receive_all(socket_, tables_->lengths, count * sizeof(uint32_t));
        uint32_t bytes = 0;
        for (uint32_t i = 0; i < count; ++i) {
            bytes += round_up(tables_->lengths[i], kArgumentAlignment);
        }
        if (bytes > arena_bytes_) {
            unmap_pages(arena_, arena_bytes_);
            arena_bytes_ = round_up(bytes, kGuestPageBytes);
            arena_ = map_pages(arena_bytes_);
            if (arena_ == nullptr) {
                exit_process(1);  // the rest of the request has nowhere to go
            }
        }
        const Waiting waiting;
        uint8_t* place = arena_;
        for (uint32_t i = 0; i < count; ++i) {
            const uint32_t length = tables_->lengths[i];
            tables_->arguments[i].buffer = {length != 0 ? place : nullptr, length};
            receive_all(socket_, place, length);
            place += round_up(length, kArgumentAlignment);
        }
    }

    void invoke(const InvokeRequest& request) {
        const uint32_t count = request.scalars.buffers();
        receive_buffers(count);
        Argument* arguments = tables_->arguments;
        arguments[count].handle = request.handle;  // where opening and closing have theirs
        const auto skeleton = reinterpret_cast<Skeleton>(pointer_to<void>(request.entry));
        const int error = skeleton(request.handle, request.scalars.word, arguments);
        answer({error, 0, arguments[count].handle});

        const Waiting waiting;
        const uint8_t* place = arena_;
        for (uint32_t i = 0; error == 0 && i < count; ++i) {
            if (i >= request.scalars.inputs()) {
                send_all(socket_, place, tables_->lengths[i]);
            }
            place += round_up(tables_->lengths[i], kArgumentAlignment);
        }
    }

    int socket_;
    Tables* tables_ = nullptr;
    uint8_t* arena_ = nullptr;
    uint32_t arena_bytes_ = 0;
};

void serve_channel(void* socket) {
    Channel(static_cast<int>(address_of(socket))).serve();
}

/// Leaves the place of a crash for the host's message.
void on_fault(int signal, const uint32_t* information, const uint32_t* context) {
    constexpr uint32_t kAddressWord = 3;          // of siginfo_t
    constexpr uint32_t kProgramCounterWord = 48;  // of the ucontext in QEMU's linux-user/hexagon/signal.c
    SessionState& state = session_state();
    __atomic_store_n(&state.fault_address, information[kAddressWord], __ATOMIC_RELAXED);
    __atomic_store_n(&state.fault_code_address, context[kProgramCounterWord], __ATOMIC_RELAXED);
    __atomic_store_n(&state.fault_signal, signal, __ATOMIC_RELEASE);
    exit_process(1);
}

void catch_faults() {
    constexpr uint32_t kWithInformation = 4;
    constexpr int kFaults[] = {4, 5, 7, 8, 11};  // ILL, TRAP, BUS, FPE and SEGV
    const struct {
        decltype(&on_fault) handler;
        uint32_t flags;
        uint32_t mask[3];
    } action{on_fault, kWithInformation, {}};
    for (const int signal : kFaults) {
        call_linux(Call::SignalAction, signal, &action, nullptr, 8);
    }
}

}  // namespace

extern "C" [[noreturn, gnu::used]] void run_guest() {
    // A running guest notices that its socket has closed. A stopped one needs this.
    constexpr uint32_t kSetParentDeathSignal = 1;
    constexpr uint32_t kKill = 9;
    call_linux(Call::ProcessControl, kSetParentDeathSignal, kKill);

    unmap_all_but_the_program();
    receive_all(kControlDescriptor, &settings, sizeof settings);
    npu_state = reinterpret_cast<NpuState*>(map_pages(sizeof(NpuState), kStateDescriptor));
    if (npu_state == nullptr) {
        exit_process(1);
    }
    adopt_first_thread();
    catch_faults();
    const Reply ready{};
    send_all(kControlDescriptor, &ready, sizeof ready);

    while (true) {
        NewChannel channel{};
        int socket = -1;
        {
            const Waiting waiting;
            receive_all(kControlDescriptor, &channel, sizeof channel, &socket);
        }
        if (start_thread(serve_channel, pointer_to<void>(socket), channel.stack_bytes, channel.priority) == 0) {
            exit_process(1);
        }
    }
}

}  // namespace npu::sim::hexagon::guest
