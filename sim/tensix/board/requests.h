// The numbers and byte layouts of tt-kmd's ioctls, as of its version 2.10 (ioctl.h).
//
// Where a request has `answer_bytes`, the driver writes no more than that of what follows the request's own fields.
#pragma once

#include <cstdint>

namespace npu::sim::tensix::requests {

enum Number : uint32_t {
    kDeviceInformation = 0xFA00,
    kDriverInformation = 0xFA05,
    kReset = 0xFA06,
    kPin = 0xFA07,
    kLock = 0xFA08,
    kUnpin = 0xFA0A,
    kAllocateWindow = 0xFA0B,
    kFreeWindow = 0xFA0C,
    kConfigureWindow = 0xFA0D,
    kCleanup = 0xFA0E,
    kPower = 0xFA0F,
};

struct DeviceInformation {
    uint32_t answer_bytes;
    struct Answer {
        uint32_t bytes;
        uint16_t vendor;
        uint16_t device;
        uint16_t subsystem_vendor;
        uint16_t subsystem;
        uint16_t bus_device_function;
        uint16_t log2_largest_buffer;
        uint16_t domain;
        uint16_t unused;
    };
};

struct DriverInformation {
    uint32_t answer_bytes;
    struct Answer {
        uint32_t bytes;
        uint32_t interface_version;
        uint8_t major;
        uint8_t minor;
        uint8_t patch;
        uint8_t unused;
    };
};

struct Reset {
    enum Kind : uint32_t { kRestore, kLink, kByConfiguration, kByUser, kChip, kChipAndBoard, kAfterReset };
    uint32_t answer_bytes;
    uint32_t kind;
    struct Answer {
        uint32_t bytes;
        uint32_t failed;
    };
};

struct Pin {
    enum Flag : uint32_t { kContiguous = 1, kForNoc = 2, kFromTop = 4 };
    uint32_t answer_bytes;
    uint32_t flags;
    uint64_t virtual_address;
    uint64_t bytes;
    struct Answer {
        uint64_t bus_address;
        uint64_t noc_address;
    };
};

struct Lock {
    enum Action : uint32_t { kAcquire, kRelease, kTest };
    uint32_t answer_bytes;
    uint32_t action;
    uint8_t index;
    uint8_t unused[3];
    struct Answer {
        uint8_t value;
        uint8_t unused[3];
    };
};

struct Unpin {
    uint64_t virtual_address;
    uint64_t bytes;
    uint64_t unused;
};

struct AllocateWindow {
    uint64_t bytes;
    uint64_t unused;
    uint32_t id;
    uint32_t padding;
    uint64_t uncached_offset;
    uint64_t combining_offset;
    uint64_t unused_answer;
};

struct FreeWindow {
    uint32_t id;
};

struct ConfigureWindow {
    uint32_t id;
    uint32_t unused;
    uint64_t address;
    uint16_t x;
    uint16_t y;
    uint16_t first_x;
    uint16_t first_y;
    uint8_t noc;
    uint8_t multicast;
    uint8_t ordering;
    uint8_t linked;
    uint8_t static_channel;
    uint8_t padding[11];
};

struct Cleanup {
    uint32_t bytes;
    uint32_t flags;
    uint8_t enabled;
    uint8_t x;
    uint8_t y;
    uint8_t noc;
    uint32_t unused;
    uint64_t address;
    uint64_t value;
};

struct Power {
    uint32_t bytes;
    uint32_t flags;
    uint8_t unused;
    uint8_t counts;  ///< Of valid switches in the low half, and of valid levels in the high.
    uint16_t switches;
    uint16_t levels[14];
};

static_assert(sizeof(DeviceInformation::Answer) == 20 && sizeof(AllocateWindow) == 48 &&
              sizeof(ConfigureWindow) == 40 && sizeof(Cleanup) == 32 && sizeof(Power) == 40);

}  // namespace npu::sim::tensix::requests
