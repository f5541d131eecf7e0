// Wraps the system calls, and supplies the two functions that the compiler calls by itself.
#include "sim/hexagon/guest/linux.h"

// The number goes in r6. As the seventh argument, it arrives on the stack.
asm(R"(
    .text
    .globl enter_linux
enter_linux:
    r6 = memw(r29 + #0)
    trap0(#1)
    jumpr r31
)");

extern "C" void* memset(void* to, int value, size_t bytes) {
    for (size_t i = 0; i < bytes; ++i) {
        static_cast<uint8_t*>(to)[i] = value;
    }
    return to;
}

extern "C" void* memcpy(void* to, const void* from, size_t bytes) {
    for (size_t i = 0; i < bytes; ++i) {
        static_cast<uint8_t*>(to)[i] = static_cast<const uint8_t*>(from)[i];
    }
    return to;
}

extern "C" char _end[];  // of the program, from the linker

namespace npu::sim::hexagon::guest {
namespace {

// As a hint, this has QEMU take the highest gap that fits, which keeps the free addresses together.
constexpr uint32_t kTopAddress = 0xfffe0000;

enum MapFlag : uint32_t { Shared = 0x1, Private = 0x2, Fixed = 0x10, Anonymous = 0x20, NoReserve = 0x4000 };
enum FutexOperation : uint32_t { WaitPrivate = 128, WakePrivate = 129 };

struct Rights {
    uint32_t bytes, level, type;
    int file;
};

struct Message {
    void* name;
    uint32_t name_bytes;
    const Piece* pieces;
    uint32_t piece_count;
    Rights* control;
    uint32_t control_bytes, flags;
};

bool is_error(uint32_t result) {
    return result > static_cast<uint32_t>(-4096);
}

uint32_t with_guards(uint32_t bytes) {
    return round_up(bytes, kGuestPageBytes) + 2 * kGuestPageBytes;
}

}  // namespace

uint8_t* map_pages(uint32_t bytes, int file) {
    if (bytes == 0 || bytes > UINT32_MAX - 3 * kGuestPageBytes) {
        return nullptr;
    }
    const uint32_t range =
        call_linux(Call::Map, kTopAddress, with_guards(bytes), NoAccess, Private | Anonymous | NoReserve, -1);
    if (is_error(range)) {
        return nullptr;
    }
    auto* pages = pointer_to<uint8_t>(range + kGuestPageBytes);
    const uint32_t flags = Fixed | (file < 0 ? Private | Anonymous | NoReserve : Shared);
    if (is_error(call_linux(Call::Map, pages, round_up(bytes, kGuestPageBytes), ReadWrite, flags, file))) {
        unmap_pages(pages, bytes);
        return nullptr;
    }
    return pages;
}

void unmap_pages(void* pages, uint32_t bytes) {
    if (pages != nullptr) {
        call_linux(Call::Unmap, address_of(pages) - kGuestPageBytes, with_guards(bytes));
    }
}

void unmap_all_but_the_program() {
    const uint32_t start = round_up(address_of(_end), kGuestPageBytes);
    call_linux(Call::Unmap, start, kTopAddress - start);
}

int send_pieces(int socket, const Piece* pieces, uint32_t count, uint32_t flags) {
    const Message message{nullptr, 0, pieces, count, nullptr, 0, 0};
    return call_linux(Call::SendMessage, socket, &message, flags | NoSignal);
}

int receive_pieces(int socket, const Piece* pieces, uint32_t count, uint32_t flags, int* file) {
    Rights rights{0, 0, 0, -1};
    Message message{nullptr, 0, pieces, count, &rights, sizeof rights, 0};
    const int result = call_linux(Call::ReceiveMessage, socket, &message, flags);
    if (file != nullptr) {
        *file = rights.file;
    }
    return result;
}

void send_all(int socket, const void* data, uint32_t bytes) {
    for (uint32_t done = 0; done < bytes;) {
        const Piece rest{static_cast<const uint8_t*>(data) + done, bytes - done};
        const int sent = send_pieces(socket, &rest, 1, 0);
        if (sent <= 0) {
            exit_process(0);
        }
        done += sent;
    }
}

void receive_all(int socket, void* data, uint32_t bytes, int* file) {
    for (uint32_t done = 0; done < bytes;) {
        const Piece rest{static_cast<uint8_t*>(data) + done, bytes - done};
        const int received = receive_pieces(socket, &rest, 1, 0, done == 0 ? file : nullptr);
        if (received <= 0) {
            exit_process(0);
        }
        done += received;
    }
}

int futex_wait(uint32_t* word, uint32_t expected) {
    return call_linux(Call::Futex, word, WaitPrivate, expected);
}

int futex_wake(uint32_t* word, uint32_t count) {
    return call_linux(Call::Futex, word, WakePrivate, count);
}

void exit_process(int status) {
    call_linux(Call::ExitGroup, status);
    __builtin_unreachable();
}

}  // namespace npu::sim::hexagon::guest
