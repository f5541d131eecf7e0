// The boundary of the card's kernel driver. The same `Card` runs above a device node and above the simulators.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "runtime/target.h"

namespace npu::et {

/// An open /dev/etN_ops, or what stands in for it. Any thread may call any function.
class Port {
public:
    Port() = default;
    Port(const Port&) = delete;
    Port& operator=(const Port&) = delete;
    virtual ~Port() = default;

    /// "chip", "sim" or "sysemu".
    [[nodiscard]] virtual std::string transport() const = 0;

    /// An ioctl, which never blocks. Returns its result, or minus its errno.
    [[nodiscard]] virtual int control(uint32_t request, void* argument) = 0;

    /// Memory that the card can reach by DMA, until the port closes. Empty if the driver has not that much in one
    /// piece.
    [[nodiscard]] virtual Bytes map(size_t size) = 0;

    /// Returns when a reply can be popped, the device is gone, the limit has passed or `interrupt` has been called.
    virtual void poll(std::optional<std::chrono::milliseconds> limit) = 0;

    /// Ends the current `poll` and every later one.
    virtual void interrupt() = 0;

    // Only simulators have a use for the rest.

    /// These bytes must pass from one launch to the next, until `forget`.
    virtual void keep(uint64_t /*address*/, uint64_t /*size*/) {}
    virtual void forget(uint64_t /*address*/) {}

    /// Why the last launch failed, in more words than firmware has.
    [[nodiscard]] virtual std::string finding() const { return {}; }
};

}  // namespace npu::et
