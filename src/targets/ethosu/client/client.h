// Buffers, streams and jobs on any `Port`. Failures are exceptions that name the device.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "runtime/registry.h"
#include "targets/ethosu/client/port.h"
#include "targets/ethosu/stream/validator.h"

namespace npu::ethosu {

class Client;

/// A handle of the driver's, which is closed with it. It must not outlive its client.
class Handle {
public:
    Handle(Port& port, uint32_t number) : port_(port), number_(number) {}
    Handle(const Handle&) = delete;
    Handle& operator=(const Handle&) = delete;
    ~Handle();

    [[nodiscard]] uint32_t number() const { return number_; }

private:
    Port& port_;
    uint32_t number_;
};

/// Memory that both the host and the NPU reach. It starts as zeros.
class SharedBuffer {
public:
    SharedBuffer(Client& client, uint64_t size);
    SharedBuffer(const SharedBuffer&) = delete;
    SharedBuffer& operator=(const SharedBuffer&) = delete;
    ~SharedBuffer();

    [[nodiscard]] Bytes bytes() const { return bytes_; }
    [[nodiscard]] uint32_t handle() const { return handle_.number(); }

private:
    Handle handle_;
    Bytes bytes_;
};

/// A stream that our validator and the driver's have accepted. It has been extended to prove that it ran to its end,
/// which takes a region that it does not use.
class Stream {
public:
    Stream(Client& client, ConstBytes commands);

    /// Of the commands as they were given.
    [[nodiscard]] const Footprint& footprint() const { return footprint_; }

private:
    friend class Client;
    Footprint footprint_;
    uint32_t proof_region_;
    Handle handle_;
};

/// Those that the stream does not use are ignored. If it uses `kSramRegion` and that is null, it gets the SRAM.
using Regions = std::array<const SharedBuffer*, kRegions>;

class Client {
public:
    Client(std::unique_ptr<Port> port, std::string name);
    Client(const Client&) = delete;
    Client& operator=(const Client&) = delete;
    ~Client();

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] const Chip& chip() const { return chip_; }
    [[nodiscard]] uint32_t sram_bytes() const { return sram_bytes_; }

    /// Runs one job and waits for it, for a bounded time. Throws unless it has proof that the job finished.
    void run(const Stream& stream, const Regions& regions);

private:
    friend class SharedBuffer;
    friend class Stream;

    std::unique_ptr<Port> port_;
    std::string name_;
    Chip chip_;
    uint32_t sram_bytes_ = 0;
};

/// Those that Linux's driver offers.
std::vector<DeviceName> discover(const Settings& settings);

/// ETHOSUn is the nth /dev/accel device of that driver; the other transports are @server and @sim.
bool is_known(const DeviceName& name);
std::unique_ptr<Port> open_port(const DeviceName& name, const Settings& settings);

/// From what a user typed. Empty text means the first Ethos-U in GGML_NPU_DEVICES, or else ETHOSU0.
std::unique_ptr<Client> open_client(std::string_view device, const Settings& settings);

}  // namespace npu::ethosu
