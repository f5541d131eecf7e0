// What passes between the stand-in's host half and its guest program. Both sides read these bytes.
//
// The guest starts with a socket and a page of shared state. Over that socket it is sent one channel for each call
// that may run at once, and serves each on a thread. A queue is a socket too, so a death ends every wait.
#pragma once

#include <stdint.h>

namespace npu::sim::hexagon {

// The guest's first file descriptors.
inline constexpr int kControlDescriptor = 3;
inline constexpr int kStateDescriptor = 4;
inline constexpr int kProgramDescriptor = 5;

inline constexpr uint32_t kGuestPageBytes = 64 << 10;  // QEMU's, for Hexagon
inline constexpr uint32_t kVtcmBytes = 8 << 20;
inline constexpr uint32_t kVectorUnits = 4;
inline constexpr uint32_t kMostThreads = 128;
inline constexpr uint32_t kMostMappings = 4096;
inline constexpr uint32_t kSessions = 4;  // of one NPU: NUM_SESSIONS in FastRPC's inc/fastrpc_common.h

// From FastRPC's inc/dspqueue.h and inc/dspqueue_shared.h.
inline constexpr uint32_t kMostQueues = 64;
inline constexpr uint32_t kMostPacketBuffers = 64;
inline constexpr uint32_t kMostMessageBytes = 65536;
inline constexpr uint32_t kNoTimeout = 0xffffffff;
enum PacketFlag : uint32_t { HasMessage = 1, HasBuffers = 2 };
enum BufferFlag : uint32_t {
    Reference = 0x04,
    Dereference = 0x08,
    FlushSender = 0x10,
    InvalidateSender = 0x20,
    FlushRecipient = 0x40,
    InvalidateRecipient = 0x80,
};
struct QueueBuffer {
    uint32_t fd, size, offset, flags;
    uint64_t address;
};

/// Its buffers follow, and then its message.
struct PacketHeader {
    uint32_t flags, buffers, message_bytes;
};

constexpr bool packet_fits(uint32_t buffers, uint32_t message_bytes, uint32_t queue_bytes) {
    return buffers <= kMostPacketBuffers && message_bytes <= kMostMessageBytes &&
           16 + buffers * sizeof(QueueBuffer) + message_bytes <= queue_bytes;
}

constexpr uint32_t packet_flags(uint32_t flags, uint32_t buffers, uint32_t message_bytes) {
    return (flags & ~(HasMessage | HasBuffers)) | (buffers > 0 ? HasBuffers : 0U) |
           (message_bytes > 0 ? HasMessage : 0U);
}

/// Checks a buffer against its mapping. A size of 0 stands for all of it.
constexpr bool fit_to_mapping(QueueBuffer& buffer, uint32_t mapped_bytes) {
    if (buffer.size == 0) {
        buffer.size = mapped_bytes;
    }
    return buffer.flags <= 0xff && (buffer.flags & (Reference | Dereference)) != (Reference | Dereference) &&
           uint64_t{buffer.offset} + buffer.size <= mapped_bytes;
}

/// The scalars word of a call, from FastRPC's inc/remote.h.
struct Scalars {
    uint32_t word;

    static constexpr Scalars of(uint32_t method, uint32_t inputs, uint32_t handles_in, uint32_t handles_out) {
        return {method << 24 | inputs << 16 | handles_in << 4 | handles_out};
    }
    [[nodiscard]] constexpr uint32_t method() const { return word >> 24 & 0x1f; }
    [[nodiscard]] constexpr uint32_t inputs() const { return word >> 16 & 0xff; }
    [[nodiscard]] constexpr uint32_t buffers() const { return inputs() + (word >> 8 & 0xff); }
    [[nodiscard]] constexpr bool has_handles() const { return (word & 0xff) != 0; }
};
inline constexpr uint32_t kOpenMethod = 0;
inline constexpr uint32_t kCloseMethod = 1;

/// Outlives the session's processes. Every word is accessed atomically.
struct SessionState {
    uint64_t packets[kMostThreads];  // one writer each
    uint32_t imported[kMostQueues];
    uint32_t vtcm_bytes;
    uint32_t fault_signal, fault_address, fault_code_address;
};
struct NpuState {
    SessionState sessions[kSessions];
};
static_assert(sizeof(NpuState) == 5184 && sizeof(NpuState) <= kGuestPageBytes);

/// The first message on the control socket. The guest answers with a Reply.
struct Greeting {
    uint32_t session, has_queues, has_vtcm, has_caches;
};

/// Each later one, with the channel's socket.
struct NewChannel {
    uint32_t stack_bytes, priority;
};

enum class Verb : uint32_t { Load, Unload, Invoke, Map, Unmap, AttachQueue };

/// The library's bytes follow, then its imports, then its fixups.
struct LoadRequest {
    uint32_t bytes;        // in memory
    uint32_t given_bytes;  // the rest are 0
    uint32_t code_bytes;   // the rest are writable
    uint32_t imports, fixups;
    uint32_t constructors, constructor_count;
};
struct Import {
    char name[124];
    uint32_t weak;
};
/// The word at `offset` becomes `addend` plus the address of an import, or of the library.
struct Fixup {
    static constexpr uint32_t kLibrary = 0xffffffff;
    uint32_t offset, addend, import;
};

struct UnloadRequest {
    uint32_t base, bytes;
};
/// The length of each buffer follows, and then the bytes of each. Outputs come back after a reply of success.
struct InvokeRequest {
    uint64_t handle;
    uint32_t entry;
    Scalars scalars;
};
/// With the buffer's file. `fd` is the host's number for it.
struct MapRequest {
    uint32_t fd, bytes, delayed, by_fd;
};
/// With the queue's socket.
struct QueueRequest {
    uint32_t index, response_bytes;
};

struct Request {
    Verb verb;
    union {
        LoadRequest load;
        UnloadRequest unload;
        InvokeRequest invoke;
        MapRequest map;
        QueueRequest queue;
    };
};
static_assert(sizeof(Request) == 40);

struct Reply {
    int32_t error;
    uint32_t value;  // of Load: the library's address, or the index of the import that is missing
    uint64_t handle;
};

}  // namespace npu::sim::hexagon
