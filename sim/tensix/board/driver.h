// What tt-kmd does for one process: its ioctls, and the windows and pinned pages that they hand out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "sim/tensix/board/requests.h"
#include "sim/tensix/chip/chip.h"

namespace npu::sim::tensix {

/// The functions are as `Simulator`'s.
class Driver {
public:
    explicit Driver(Chip& chip);

    int open();
    void close();
    int ioctl(uint32_t request, void* argument);
    void read(uint64_t offset, std::span<std::byte> bytes);
    void write(uint64_t offset, std::span<const std::byte> bytes);

private:
    struct Window {
        uint64_t bytes = 0;
        uint64_t offset = 0;  ///< Among the windows' mmap offsets.
        bool allocated = false;
        std::optional<requests::ConfigureWindow> aim = {};
    };

    struct Pin {
        uint64_t virtual_address;
        uint64_t bytes;
        uint64_t noc_address;  ///< 0 if the NoC does not see it.
    };

    struct Spot {
        uint32_t noc;
        uint32_t coordinates;
        uint64_t address;
    };

    template <class Arguments>
    int call(int (Driver::*handler)(Arguments&), void* argument);

    int describe_device(requests::DeviceInformation& arguments);
    int describe_driver(requests::DriverInformation& arguments);
    int reset(requests::Reset& arguments);
    int start_reset(requests::Reset& arguments);
    int lock(requests::Lock& arguments);
    int pin(requests::Pin& arguments);
    int unpin(requests::Unpin& arguments);
    int allocate_window(requests::AllocateWindow& arguments);
    int free_window(requests::FreeWindow& arguments);
    int configure_window(requests::ConfigureWindow& arguments);
    int set_cleanup(requests::Cleanup& arguments);
    int set_power(requests::Power& arguments);

    [[nodiscard]] bool knows(uint32_t request) const;
    void release_all();
    /// Faults the chip, and gives nothing, unless a configured window holds all of the range.
    std::optional<Spot> locate(uint64_t offset, size_t bytes);

    Chip& chip_;
    bool open_ = false;
    bool resetting_ = false;  ///< tt-kmd's needs_hw_init.
    bool restored_ = true;
    bool pinned_at_reset_ = false;
    uint32_t starts_ = 0;
    uint32_t finishes_ = 0;
    uint64_t locks_ = 0;
    std::vector<Window> windows_;
    std::vector<Pin> pins_;
    std::optional<requests::Cleanup> cleanup_;
};

}  // namespace npu::sim::tensix
