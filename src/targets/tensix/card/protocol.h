// The ioctls of the kernel driver, tt-kmd, as its ioctl.h of release 2.10 defines them.
#pragma once

#include <cstdint>

namespace npu::tensix::kmd {

constexpr uint32_t request(uint32_t number) {
    return 0xFAU << 8 | number;
}

inline constexpr uint16_t kVendor = 0x1E52;
inline constexpr uint16_t kGrayskull = 0xFACA;
inline constexpr uint16_t kWormhole = 0x401E;
inline constexpr uint16_t kBlackhole = 0xB140;

/// Where a structure starts with `room`, that is the size of its answer.
struct DeviceInformation {
    static constexpr uint32_t kRequest = request(0);
    uint32_t room = 20;
    uint32_t answered = 0;
    uint16_t vendor = 0;
    uint16_t device = 0;
    uint16_t subsystem[2] = {};
    uint16_t bus_slot_function = 0;  ///< Of 8, 5 and 3 bits.
    uint16_t unused = 0;
    uint16_t domain = 0;
    uint16_t padding = 0;
};

struct DriverInformation {
    static constexpr uint32_t kRequest = request(5);
    uint32_t room = 12;
    uint32_t answered = 0;
    uint32_t interface = 0;
    uint8_t major = 0;
    uint8_t minor = 0;
    uint8_t patch = 0;
    uint8_t unused = 0;
};

struct Reset {
    static constexpr uint32_t kRequest = request(6);
    enum class Step : uint32_t { Restore = 0, Start = 4, Finish = 6 };
    uint32_t room = 8;
    Step step = Step::Start;
    uint32_t answered = 0;
    uint32_t has_failed = 0;
};

struct PinPages {
    static constexpr uint32_t kRequest = request(7);
    static constexpr uint32_t kForNoc = 2;
    uint32_t room = 16;
    uint32_t flags = kForNoc;
    uint64_t address = 0;
    uint64_t size = 0;
    uint64_t bus_address = 0;
    uint64_t noc_address = 0;
};

/// Takes one of a card's 64 locks until the descriptor closes, or fails at once.
struct Lock {
    static constexpr uint32_t kRequest = request(8);
    uint32_t room = 4;
    uint32_t flags = 0;
    uint8_t index = 47;  ///< Ours, by choice. The vendor's software uses those below 16.
    uint8_t padding[3] = {};
    uint8_t is_taken = 0;
    uint8_t unused[3] = {};
};

struct UnpinPages {
    static constexpr uint32_t kRequest = request(10);
    uint64_t address = 0;
    uint64_t size = 0;
    uint64_t unused = 0;
};

struct AllocateWindow {
    static constexpr uint32_t kRequest = request(11);
    uint64_t size = 0;
    uint64_t unused = 0;
    uint32_t id = 0;
    uint32_t padding = 0;
    uint64_t uncached_offset = 0;  ///< These two are for mmap.
    uint64_t combining_offset = 0;
    uint64_t reserved = 0;
};

enum class Ordering : uint8_t {
    Relaxed = 0,  ///< Writes may pass each other, but a read waits for them.
    Strict = 1,
};

struct AimWindow {
    static constexpr uint32_t kRequest = request(13);
    uint32_t id = 0;
    uint32_t padding = 0;
    uint64_t address = 0;
    uint16_t x = 0;
    uint16_t y = 0;
    uint16_t multicast_start[2] = {};
    uint8_t noc = 0;
    uint8_t is_multicast = 0;
    Ordering ordering = Ordering::Relaxed;
    uint8_t unused[13] = {};
    uint64_t reserved = 0;
};

/// A write that the driver makes when the descriptor closes, even if the process was killed.
struct WriteAtClose {
    static constexpr uint32_t kRequest = request(14);
    uint32_t size = 32;
    uint32_t flags = 0;
    uint8_t is_enabled = 0;
    uint8_t x = 0;
    uint8_t y = 0;
    uint8_t noc = 0;
    uint32_t padding = 0;
    uint64_t address = 0;
    uint64_t value = 0;
};

/// Asks for the full clock, the DRAM and the Tensix cores, until the descriptor closes.
struct PowerUp {
    static constexpr uint32_t kRequest = request(15);
    uint32_t size = 40;
    uint32_t flags = 0;
    uint8_t padding = 0;
    uint8_t switch_count = 3;
    uint16_t switches = 0b111;
    uint16_t levels[14] = {};
};

static_assert(sizeof(DeviceInformation) == 24 && sizeof(DriverInformation) == 16 && sizeof(Reset) == 16 &&
              sizeof(PinPages) == 40 && sizeof(AllocateWindow) == 48 && sizeof(AimWindow) == 48 &&
              sizeof(WriteAtClose) == 32 && sizeof(PowerUp) == 40 && sizeof(Lock) == 16 && sizeof(UnpinPages) == 24);

}  // namespace npu::tensix::kmd
