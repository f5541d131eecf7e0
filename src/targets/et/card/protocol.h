// The ioctls of the card's kernel driver, and the messages of its firmware. All are little-endian.
//
// The layouts are those of driver 0.20 (et-driver/et_ioctl.h) and of the operations API 2.6
// (device-api/include/operations-api) in aifoundry-org/et-platform.
#pragma once

#include <sys/ioctl.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace npu::et::protocol {

// The kernel driver.

struct MemoryRange {
    uint64_t base;
    uint64_t size;
    uint32_t most_node_bytes;
    uint16_t most_nodes;
    uint16_t alignment_bits;  // the vendor's runtime and firmware don't act on it
};

struct Configuration {
    uint32_t l3_kilobytes;  // these three are sums over the shires of the mask
    uint32_t l2_kilobytes;
    uint32_t scratchpad_kilobytes;
    uint32_t megabytes_per_second;
    uint32_t megahertz;
    uint32_t shire_mask;
    uint8_t form_factor;
    uint8_t watts;
    uint8_t line_bytes;
    uint8_t l2_banks;
    uint8_t spare_shire;
    uint8_t architecture;  // 0 is the ET-SoC-1
    uint8_t device_number;
};

enum class Lane : uint8_t {
    Plain = 0,
    Dma = 1,     // the driver translates the host addresses of the message
    Urgent = 4,  // each queue has a twin that overtakes it
};

struct Push {
    const void* message;
    uint16_t size;
    uint16_t queue;
    Lane lane;
};

struct Pop {
    void* message;
    uint16_t capacity;
    uint16_t queue;
};

enum class State : uint32_t { NotReady, Ready, Resetting, NotResponding, CommandsPending };

constexpr uint32_t kMagic = 0xe7;
constexpr uint32_t kGetMemoryRange = _IOR(kMagic, 1, MemoryRange);
constexpr uint32_t kGetQueueCount = _IOR(kMagic, 3, uint16_t);
constexpr uint32_t kGetMessageLimit = _IOR(kMagic, 4, uint16_t);
constexpr uint32_t kGetConfiguration = _IOR(kMagic, 5, Configuration);
constexpr uint32_t kPush = _IOW(kMagic, 6, Push);
constexpr uint32_t kPop = _IOWR(kMagic, 7, Pop);
constexpr uint32_t kGetState = _IOR(kMagic, 13, State);

static_assert(sizeof(MemoryRange) == 24 && sizeof(Configuration) == 32 && sizeof(Push) == 16 && sizeof(Pop) == 16);

// The firmware.

/// Minor versions only add to the protocol.
constexpr uint16_t kMajorVersion = 2;

/// The size of the reply queue, and so of the longest reply.
constexpr size_t kMostReplyBytes = 0x600;

/// A command's reply has the next number.
enum class Id : uint16_t {
    Version = 513,
    VersionReply = 514,
    Abort = 519,
    AbortReply = 520,
    Launch = 521,
    LaunchReply = 522,
    Read = 525,
    ReadReply = 526,
    Write = 527,
    WriteReply = 528,
    FirmwareError = 535,
    TraceFull = 536,
};

struct Header {
    uint16_t size;  // of a whole command, but of a reply without its header
    uint16_t tag;
    Id id;
    uint16_t flags;
};

/// The command waits until the earlier ones of its queue are answered.
constexpr uint16_t kBarrier = 1;

struct VersionCommand {
    Header header = {0, 0, Id::Version, kBarrier};
    uint64_t unused = 0;
};

struct VersionReply {
    Header header;
    uint32_t status;
    std::array<uint16_t, 3> version;
    std::array<uint8_t, 6> padding;
};

/// Sent on an urgent queue, it ends everything that came through the plain queue of that number.
struct AbortCommand {
    Header header = {0, 0, Id::Abort, 0};
    uint64_t unused = 0;
};

struct AbortReply {
    Header header;
    uint32_t status;
    uint32_t padding;
};

/// The firmware copies the arguments from the message to `arguments_address`.
constexpr uint16_t kInlineArguments = 32;

struct LaunchCommand {
    Header header = {0, 0, Id::Launch, kInlineArguments};
    uint64_t entry = 0;
    uint64_t arguments_address = 0;
    uint64_t hart_records = 0;
    uint64_t shire_mask = 0;
    std::array<std::byte, 128> arguments = {};
};

/// A list of one node. Lists may be longer, but one contiguous bounce buffer has no use for that.
struct DmaCommand {
    Header header;
    uint64_t host_address;
    uint64_t bus_address;  // the driver fills it in
    uint64_t device_address;
    uint32_t size;
    uint32_t padding;
};

/// To a launch, a read or a write. That to a failed launch goes on with addresses which the host already has.
struct TimedReply {
    Header header;
    uint64_t start_cycle;
    uint64_t cycles;
    uint64_t waiting_cycles;
    uint32_t status;
    uint32_t padding;
};

enum class LaunchStatus : uint32_t {
    Done,
    Error,
    Exception,
    ShiresNotReady,
    Aborted,
    BadAddress,
    Hang,
    BadArgumentSize,
    HartsDidNotAnswer,
    HartMessageLost,
    ResetFailed,
    BootFailed,
    BadShireMask,
    UserError,
    BadStack,
};

struct FirmwareError {
    enum class Kind : uint32_t { UnsupportedCommand, Exception, Hang };

    Header header;
    uint64_t detail;
    Kind kind;
    uint32_t padding;
};

/// What the firmware saves of a hart that stops early, at the hart's index in the launch's `hart_records`. It leaves
/// the other records as they are. From device-minion-runtime, cm_mm_defines.h.
struct HartRecord {
    enum class Kind : uint64_t { Empty, Trap, Aborted, GaveUp, NegativeResult, TensorError, BusError };

    Kind kind;
    uint64_t cycle;
    uint64_t hart;
    uint64_t pc;  // this and the next three only for Trap, Aborted and GaveUp
    uint64_t status;
    uint64_t value;
    uint64_t cause;
    int64_t result;
    std::array<uint64_t, 31> registers;
    uint64_t padding;
};

constexpr uint32_t kHartsPerShire = 64;

static_assert(sizeof(Header) == 8 && sizeof(VersionCommand) == 16 && sizeof(VersionReply) == 24);
static_assert(sizeof(AbortCommand) == 16 && sizeof(AbortReply) == 16 && sizeof(FirmwareError) == 24);
static_assert(offsetof(LaunchCommand, arguments) == 40 && sizeof(DmaCommand) == 40 && sizeof(TimedReply) == 40);
static_assert(sizeof(HartRecord) == 320);

}  // namespace npu::et::protocol
