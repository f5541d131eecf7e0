// The seam between our code and a chip: an open /dev/tenstorrent/N, or a simulator in its place.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "runtime/target.h"

namespace npu::sim::tensix {
class Simulator;
}

namespace npu::tensix {

/// Calls take turns. A failure is an Error, unless a function says otherwise.
class Port {
public:
    Port() = default;
    Port(const Port&) = delete;
    Port& operator=(const Port&) = delete;
    virtual ~Port() = default;

    /// "chip", "sim" or "ttsim".
    [[nodiscard]] virtual std::string_view transport() const = 0;

    /// An ioctl of protocol.h. Returns 0 or an errno.
    [[nodiscard]] virtual int control(uint32_t request, void* argument) = 0;

    /// Makes a window's bytes reachable, by their offsets for mmap.
    virtual void map(uint64_t /*offset*/, uint64_t /*size*/) {}
    /// Reads whole, aligned words.
    virtual void read(uint64_t offset, Bytes data) = 0;
    virtual void write(uint64_t offset, ConstBytes data) = 0;

    /// Lets a simulated chip run for some milliseconds. An Error says that it has done something forbidden. Returns
    /// false if it is known that nothing more will happen.
    virtual bool advance() { return true; }
    /// The most cycles that it runs. 0 if time passes by itself.
    [[nodiscard]] virtual uint64_t cycles_per_turn() const { return 0; }
    /// What a chip that has stopped waits for.
    [[nodiscard]] virtual std::string why_still() const { return {}; }

    /// Whether the chip is still in the reset that the driver started.
    virtual bool is_in_reset() { return false; }

    /// Closes the device, which frees its windows, lock and pinned pages, and opens it again, as a reset demands.
    /// Returns false if it is not back yet.
    virtual bool reopen() = 0;

    template <class Request>
    [[nodiscard]] int control(Request& request) {
        return control(Request::kRequest, &request);
    }
};

/// Whether a card's folder in sysfs is gone, or shows the mark that the driver sets and a reset clears.
bool shows_reset(const std::filesystem::path& pci_device);

/// Throws std::system_error, with EBUSY if another process of ours has this node.
std::unique_ptr<Port> open_device_port(const std::filesystem::path& node);

std::unique_ptr<Port> open_simulator_port(std::shared_ptr<sim::tensix::Simulator> simulator);

/// `library` is the vendor's libttsim.so, which is built for one kind of chip.
std::unique_ptr<Port> open_ttsim_port(const std::filesystem::path& library);

}  // namespace npu::tensix
