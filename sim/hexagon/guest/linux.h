// The Linux system calls that the guest makes of QEMU. Numbers and structs are those of asm-generic, on 32 bits.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "sim/hexagon/errors.h"
#include "sim/hexagon/protocol.h"

namespace npu::sim::hexagon::guest {

enum class Call : uint32_t {
    EventFd = 19,
    EpollCreate = 20,
    EpollControl = 21,
    EpollWait = 22,
    Close = 57,
    Write = 64,
    ReadAt = 67,
    Poll = 73,
    Exit = 93,
    ExitGroup = 94,
    Futex = 98,
    Sleep = 101,
    SignalAction = 134,
    ProcessControl = 167,
    SendMessage = 211,
    ReceiveMessage = 212,
    Unmap = 215,
    Clone = 220,
    Map = 222,
    Protect = 226,
};

inline constexpr int kTryAgain = -11;
enum Protection : uint32_t { NoAccess = 0, ReadWrite = 3, ReadExecute = 5 };
enum MessageFlag : uint32_t { Peek = 0x2, DoNotWait = 0x40, NoSignal = 0x4000 };

extern "C" int enter_linux(uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, Call call);

inline uint32_t address_of(const void* pointer) {
    return reinterpret_cast<uint32_t>(pointer);
}

template <class T>
uint32_t word_of(T value) {
    if constexpr (requires { address_of(value); }) {
        return address_of(value);
    } else {
        return value;
    }
}

/// Returns the result, or minus the errno.
template <class... Arguments>
int call_linux(Call call, Arguments... arguments) {
    const uint32_t words[6] = {word_of(arguments)...};
    return enter_linux(words[0], words[1], words[2], words[3], words[4], words[5], call);
}

template <class T>
T* pointer_to(uint32_t address) {
    return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

constexpr uint32_t round_up(uint32_t value, uint32_t power_of_two) {
    return (value + power_of_two - 1) & ~(power_of_two - 1);
}

struct Duration {
    explicit Duration(uint32_t microseconds)
        : seconds(microseconds / 1000000), nanoseconds(microseconds % 1000000 * 1000) {}
    uint32_t seconds, nanoseconds;
};

struct Piece {
    const void* data;
    uint32_t bytes;
};

/// Zeroed pages with a guard page on each side, or null. Given a file, they are a shared mapping of it.
uint8_t* map_pages(uint32_t bytes, int file = -1);
void unmap_pages(void* pages, uint32_t bytes);
void unmap_all_but_the_program();

/// One system call each. `file` gets the descriptor that came along, or -1.
int send_pieces(int socket, const Piece* pieces, uint32_t count, uint32_t flags);
int receive_pieces(int socket, const Piece* pieces, uint32_t count, uint32_t flags, int* file = nullptr);

/// These move all of the bytes. They end the process if the host is gone.
void send_all(int socket, const void* data, uint32_t bytes);
void receive_all(int socket, void* data, uint32_t bytes, int* file = nullptr);

/// Returns 0 if it slept and was woken.
int futex_wait(uint32_t* word, uint32_t expected);
int futex_wake(uint32_t* word, uint32_t count = INT32_MAX);

[[noreturn]] void exit_process(int status);

}  // namespace npu::sim::hexagon::guest
