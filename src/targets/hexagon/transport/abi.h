// The host's side of FastRPC's ABI, so that building needs no SDK.
//
// The numbers and layouts are those of remote.h, rpcmem.h, dspqueue.h and AEEStdErr.h in qualcomm/fastrpc. The list of
// domains is only in the Hexagon SDK's remote.h.
#pragma once

#include <cstddef>
#include <cstdint>

namespace npu::hexagon::fastrpc {

using Handle = uint64_t;
struct Queue;

inline constexpr int kSystemHeap = 25;
inline constexpr uint32_t kCached = 1;
/// Mapped at once, cached, and found on the DSP by its descriptor. The caller maintains the caches.
inline constexpr int kMapByDescriptor = 2;

/// The DSP adds this to most of its codes.
inline constexpr uint32_t kDspErrors = 0x80000400;
/// AEE_EBADSTATE from the DSP, which a call gives if its process has had an exception.
inline constexpr uint32_t kProcessException = kDspErrors + 0x0d;
enum class Code : uint32_t {
    UnableToLoad = 0x06,
    Expired = 0x0c,
    NoSuchProcess = 39,
    Interrupted = 46,
    InvalidSignature = 0x38,
    InvalidDevice = 0x3b,
    NoSuchSymbol = 0x42,
    NoSuchFile = 0x45,
    BadPermissions = 0x4e,
    ConnectionReset = 104,
    NotInitialised = 0x6b,
    UnsignedModule = 0x81,
    InvalidHash = 0x82,
    NotOpen = 0x200,  // AEE_ERPC
};

constexpr Code code_of(int error) {
    const auto bits = static_cast<uint32_t>(error);
    return static_cast<Code>(bits >= kDspErrors ? bits - kDspErrors : bits);
}

/// Only the buffer of the union, which is its largest member.
struct Argument {
    void* data;
    size_t size;
};

constexpr uint32_t scalars(uint32_t method, uint32_t input_buffers, uint32_t output_buffers) {
    return method << 24 | input_buffers << 16 | output_buffers << 8;
}

// The requests of remote_handle_control and remote_handle64_control.

struct Latency {
    static constexpr uint32_t kRequest = 1;
    uint32_t mode = 1;  // keeps the CPU out of deep sleep while calls come
    uint32_t microseconds = 100;
};

enum class Attribute : uint32_t { IsPresent = 0, AllowsUnsigned = 1, Architecture = 6 };

struct Capability {
    static constexpr uint32_t kRequest = 2;
    uint32_t domain;
    Attribute attribute;
    uint32_t value = 0;
};

// The requests of remote_session_control. `domain` is always an effective id, which names one session of one DSP.

struct AllowUnsigned {
    static constexpr uint32_t kRequest = 2;
    int domain;
    int is_allowed = 1;
};

struct KillProcess {
    static constexpr uint32_t kRequest = 6;
    int domain;
};

struct RaiseException {
    static constexpr uint32_t kRequest = 9;
    int domain;
};

struct ReserveSession {
    static constexpr uint32_t kRequest = 13;
    const char* domain_name;
    uint32_t domain_name_length;
    const char* session_name;
    uint32_t session_name_length;
    uint32_t domain = 0;
    uint32_t session = 0;
};

struct FindDomain {
    static constexpr uint32_t kRequest = 14;
    const char* domain_name;
    uint32_t domain_name_length;
    uint32_t session = 0;
    uint32_t domain = 0;
};

struct MakeUri {
    static constexpr uint32_t kRequest = 15;
    const char* domain_name;
    uint32_t domain_name_length;
    uint32_t session;
    const char* module;
    uint32_t module_length;
    char* uri;
    uint32_t uri_capacity;
};

// The request of remote_system_request.

inline constexpr int kNpuType = 1;

struct ListedDomain {
    int logical_id;  // no effective id
    int instance;
    char name[30];
    int type;
    int is_up;
    uint32_t reserved[12];
};
static_assert(sizeof(ListedDomain) == 96);

struct ListDomains {
    int request = 0;
    alignas(8) ListedDomain* domains = nullptr;
    int capacity = 0;
    int count = 0;
    uint64_t type = kNpuType;
    uint64_t rest_of_union[2] = {};
};

}  // namespace npu::hexagon::fastrpc
