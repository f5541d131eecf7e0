// A simulated ET-SoC-1 card, seen as a process sees /dev/etN_ops. This is the only header that src/ may include.
//
// Behind these calls stand models of the kernel driver and the firmware (board/), and behind those either our compute
// array (chip/) or the vendor's sys_emu. Any thread may call any function.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace npu::sim::et {

struct Options {
    uint32_t shires = 32;
    uint64_t seed = 0;         ///< Of our array's order of harts.
    bool timing = false;       ///< Runs our array's timing model.
    std::string sysemu = {};   ///< The vendor's simulator, to run in place of our array.
    bool vpurf_check = false;  ///< Adds sys_emu's check for erratum 1.29.
};

class Simulator {
public:
    /// Throws if the options are out of range, or this machine can't run the array.
    explicit Simulator(Options options);
    /// Aborts a running launch.
    ~Simulator();
    Simulator(const Simulator&) = delete;
    Simulator& operator=(const Simulator&) = delete;

    [[nodiscard]] const Options& options() const { return options_; }

    /// The system calls. An int is the result, or minus the errno. As on a card, there is one opener at a time, and
    /// closing stops no launch and drops no reply.
    [[nodiscard]] int open();
    void close();
    [[nodiscard]] int ioctl(uint32_t request, void* argument);
    /// Empty where the driver would have no memory.
    [[nodiscard]] std::span<std::byte> map(size_t size);
    /// Waits until there is a reply to pop.
    void poll(std::optional<std::chrono::milliseconds> limit);
    /// Ends every `poll` until the next `open`.
    void interrupt();

    /// sys_emu starts afresh for each launch, and only memory that is kept passes into it and back.
    void keep(uint64_t address, uint64_t size);
    void forget(uint64_t address);

    /// What a checker had against the last launch. A card would have gone on with wrong data, or hung.
    [[nodiscard]] std::string finding() const;

private:
    struct Board;

    Options options_;
    std::unique_ptr<Board> board_;
};

}  // namespace npu::sim::et
