// The vendor's simulator, in a child process: it allows one chip a process, and exits at any violation.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <functional>

#include "runtime/target.h"

namespace npu::tensix {

/// The calls of its docs/libttsim_api.md. Once the child has ended, each is an Error with its last words.
class TtsimProcess {
public:
    using HostWrite = std::function<void(uint64_t bus_address, ConstBytes data)>;

    explicit TtsimProcess(const std::filesystem::path& library);
    TtsimProcess(const TtsimProcess&) = delete;
    TtsimProcess& operator=(const TtsimProcess&) = delete;
    ~TtsimProcess();

    uint32_t read_configuration(uint32_t offset);
    void read(uint64_t address, Bytes data);
    void write(uint64_t address, ConstBytes data);
    /// Hands over what the chip wrote to the host in that time.
    void clock(uint32_t cycles, const HostWrite& write_to_host);

private:
    void send(ConstBytes bytes);
    void receive(Bytes bytes);
    [[noreturn]] void fail();
    void stop();

    pid_t child_ = -1;
    int socket_ = -1;
    int output_ = -1;  // a file in memory, with all that the child prints
};

}  // namespace npu::tensix
