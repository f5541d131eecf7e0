// The bytes that the firmware exchanges with a host, declared apart from the host's own so that a slip in either shows.
// From the operations API 2.6 (device-api/include/operations-api in aifoundry-org/et-platform).
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

namespace npu::sim::et::wire {

using Message = std::vector<std::byte>;

enum MessageId : uint16_t {
    kVersion = 513,
    kAbort = 519,
    kLaunch = 521,
    kRead = 525,
    kWrite = 527,
    kFirmwareError = 535,
};

enum Flag : uint16_t { kBarrier = 1, kInlineArguments = 32 };

struct Header {
    uint16_t size;  // includes the header in a command, but not in a reply
    uint16_t tag;
    uint16_t id;
    uint16_t flags;
};

// What follows the header.

struct Version {
    uint32_t status;
    uint16_t major = 2;
    uint16_t minor = 6;
    uint64_t patch_and_padding = 0;
};

struct Launch {
    uint64_t entry;
    uint64_t arguments;
    uint64_t exception_buffer;
    uint64_t shire_mask;
};

struct Node {
    uint64_t host_address;
    uint64_t bus_address;
    uint64_t device_address;
    uint32_t size;
    uint32_t padding;
};

struct Completion {
    uint64_t start_cycle;
    uint64_t cycles;
    uint64_t waiting_cycles;
    uint64_t status;
};

struct FailedLaunch {
    Completion completion;
    uint64_t exception_buffer;
    uint64_t trace_buffer;
    uint64_t shires_at_fault;
};

struct FirmwareError {
    uint64_t tag;
    uint64_t kind = 0;  // an unsupported command
};

enum VersionStatus : uint32_t { kVersionAborted = 2 };
enum DmaStatus : uint32_t { kDmaDone = 0, kDmaAborted = 3, kDmaBadAddress = 6, kDmaBadSize = 7 };
enum LaunchStatus : uint32_t {
    kLaunchDone = 0,
    kLaunchError = 1,
    kLaunchException = 2,
    kLaunchShiresNotReady = 3,
    kLaunchAborted = 4,
    kLaunchBadAddress = 5,
    kLaunchBadArgumentSize = 7,
    kLaunchBadShireMask = 12,
};

/// The start of a hart's record in the exception buffer (device-minion-runtime, cm_mm_defines.h). Registers follow.
struct Context {
    enum Type : uint64_t { kException = 1, kSystemAbort = 2, kUserError = 4, kBusError = 6 };

    Type type;
    uint64_t cycle;
    uint64_t hart;
    uint64_t pc;
    uint64_t status;
    uint64_t value;
    uint64_t cause;
    uint64_t user_error;
};
constexpr uint64_t kContextStride = 320;

/// What a kernel finds at a1 (et-common-libs, system/abi.h).
struct Environment {
    uint64_t abi_version;  // major, minor and patch, 16 bits each
    uint64_t shire_mask;
    uint64_t megahertz;
};

// The limits of the firmware's build (device-minion-runtime, MasterMinion).
constexpr uint16_t kQueues = 2;
constexpr size_t kMostArgumentBytes = 128;
constexpr uint16_t kMostNodes = 8;
constexpr uint32_t kMostNodeBytes = uint32_t{128} << 20;
constexpr uint32_t kMegahertz = 600;

static_assert(sizeof(Version) == 16 && sizeof(Node) == 32 && sizeof(Completion) == 32 && sizeof(FailedLaunch) == 56);

/// Bytes beyond the end read as zeros.
template <class T>
[[nodiscard]] T load(std::span<const std::byte> bytes, size_t offset = 0) {
    T value = {};
    if (offset < bytes.size()) {
        std::memcpy(&value, &bytes[offset], std::min(sizeof value, bytes.size() - offset));
    }
    return value;
}

template <class T>
[[nodiscard]] std::span<const std::byte> bytes_of(const T& value) {
    return std::as_bytes(std::span(&value, 1));
}

/// The nodes of a read or a write.
[[nodiscard]] inline std::vector<Node> nodes_of(std::span<const std::byte> command) {
    std::vector<Node> nodes;
    for (size_t offset = sizeof(Header); offset + sizeof(Node) <= command.size(); offset += sizeof(Node)) {
        nodes.push_back(load<Node>(command, offset));
    }
    return nodes;
}

}  // namespace npu::sim::et::wire
