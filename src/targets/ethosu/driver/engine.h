// Runs one job at a time at the NPU's registers: power, reset, set-up, start, and the watch for a hang.
#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "targets/ethosu/driver/board.h"
#include "targets/ethosu/driver/options.h"
#include "targets/ethosu/driver/staging.h"

namespace npu::ethosu::driver {

/// For one thread. The chip and the sizes never change, and any thread may ask for them.
class Engine {
public:
    /// Identifies the NPU, and leaves it suspended.
    Engine(std::unique_ptr<Board> board, const DriverOptions& options);
    Engine(const Engine&) = delete;
    Engine& operator=(const Engine&) = delete;
    ~Engine();

    [[nodiscard]] const Chip& chip() const { return chip_; }
    [[nodiscard]] uint64_t dram_bytes() const { return dram_.bytes.size(); }
    [[nodiscard]] uint32_t sram_bytes() const { return static_cast<uint32_t>(sram_.bytes.size()); }

    [[nodiscard]] std::chrono::steady_clock::time_point now() const { return board_->now(); }
    [[nodiscard]] bool is_awake() const { return is_awake_; }

    /// Returns why the job failed, or nothing. A job that fails changes no buffer. Whatever a job leaves in the NPU is
    /// gone before one runs for another `owner`, which is never 0.
    std::string run(const Job& job, uint64_t owner, const std::stop_token& stop);

    void suspend() noexcept;

private:
    void resume();
    void reset();
    void check_protection();
    void hand_over(uint64_t owner);
    void start(const Job& job, const Layout& layout);
    void watch(const std::stop_token& stop);
    bool has_stopped();
    void write_address(uint32_t offset, uint64_t address);

    std::unique_ptr<Board> board_;
    DriverOptions options_;
    Window dram_;
    Window sram_;
    Chip chip_;
    bool is_awake_ = false;
    bool was_secure_ = false;    // after the last reset
    uint64_t owner_ = 0;         // of what the NPU and the SRAM hold, or 0 if they need a reset
    uint64_t staged_bytes_ = 0;  // the most that a job has put in the window since it was cleared
};

}  // namespace npu::ethosu::driver
