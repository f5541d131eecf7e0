// Buffers, streams and jobs on any `Port`. Failures are exceptions that name the device.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/registry.h"
#include "targets/ethosu/driver/abi.h"
#include "targets/ethosu/driver/port.h"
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
    friend class Client;
    const Client* client_;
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
    const Client* client_;
    Footprint footprint_;
    uint32_t proof_region_;
    Handle handle_;

    // What Linux's driver has found too small for it, and the larger buffers that stand in. Runs share no copies.
    using Copies = std::array<std::unique_ptr<SharedBuffer>, kRegions>;
    mutable std::atomic<bool> overflows_buffers_ = false;
    mutable std::atomic<bool> overflows_sram_ = false;
    mutable std::mutex mutex_;
    mutable Copies idle_copies_;
};

/// Those that the stream does not use are ignored. If it uses `kSramRegion` and that is null, it gets the SRAM.
using Regions = std::array<const SharedBuffer*, kRegions>;

/// Drivers end a job that hangs, so this only has to outlast a queue of other clients' jobs.
inline constexpr std::chrono::minutes kJobPatience{10};

/// Any thread may use it. `patience` bounds the wait for one job.
class Client {
public:
    Client(std::unique_ptr<Port> port, std::string name, std::chrono::milliseconds patience = kJobPatience);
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

    /// What the driver found too small, in which case the job did not run.
    enum class Shortage : uint8_t { None, Buffer, Sram };

    void control(unsigned long request, void* argument, std::string_view purpose);
    uint32_t create_buffer(uint64_t size);
    uint32_t create_stream(ConstBytes commands);
    [[nodiscard]] abi::Job job_for(const Stream& stream, const Regions& regions) const;
    Shortage try_to_run(const Stream& stream, const Regions& regions);
    Shortage try_in_copies(const Stream& stream, const Regions& regions, bool of_buffers, bool of_sram);
    std::unique_ptr<SharedBuffer> take_proof_buffer();

    std::unique_ptr<Port> port_;
    std::string name_;
    std::chrono::milliseconds patience_;
    Chip chip_;
    uint32_t sram_bytes_ = 0;

    std::atomic<uint64_t> jobs_ = 0;
    std::mutex mutex_;
    std::vector<std::unique_ptr<SharedBuffer>> idle_proof_buffers_;
};

/// Those that Linux's driver offers.
std::vector<DeviceName> discover(const Settings& settings);

/// ETHOSUn is the nth /dev/accel device of that driver; the other transports are @server and @sim.
bool is_known(const DeviceName& name);
std::unique_ptr<Port> open_port(const DeviceName& name, const Settings& settings);

/// From what a user typed. Empty text means the first Ethos-U in GGML_NPU_DEVICES, or else ETHOSU0.
std::unique_ptr<Client> open_client(std::string_view device, const Settings& settings);

}  // namespace npu::ethosu
