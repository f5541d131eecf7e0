// Drives the NPU's registers. Every wait for the hardware has a bound.
#include "targets/ethosu/driver/engine.h"

#include <algorithm>
#include <span>
#include <thread>

#include "targets/ethosu/driver/registers.h"

namespace npu::ethosu::driver {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kLongestReset{1000};
constexpr std::chrono::microseconds kResetPause{50};

/// QREAD is read this often, which also bounds how long a request to stop waits.
constexpr milliseconds kLongestLook{100};

void check_window(const Window& window, std::string_view name, uint64_t most_bytes) {
    const uint64_t size = window.bytes.size();
    if ((window.address | size | reinterpret_cast<uintptr_t>(window.bytes.data())) % 16 != 0 || size > most_bytes ||
        window.address > registers::kAddressLimit - size) {
        throw Error("the NPU cannot use {} bytes of {} at {:#x}: it needs multiples of 16, within 40 bits of address",
                    size, name, window.address);
    }
}

}  // namespace

Engine::Engine(std::unique_ptr<Board> board, const DriverOptions& options)
    : board_(std::move(board)), options_(options), dram_(board_->dram()), sram_(board_->sram()) {
    check_window(dram_, "DRAM", registers::kAddressLimit);
    check_window(sram_, "SRAM", UINT32_MAX);
    try {
        resume();
        reset();
        chip_ = {.id = board_->read(registers::kId), .config = board_->read(registers::kConfig)};
    } catch (...) {
        suspend();
        throw;
    }
    suspend();
    if (chip_.product() != Product::U65 && chip_.product() != Product::U85) {
        throw Error("the NPU is neither an Ethos-U65 nor an Ethos-U85: its ID is {:#010x} and its CONFIG {:#010x}",
                    chip_.id, chip_.config);
    }
    if (board_->declared_product().value_or(chip_.product()) != chip_.product()) {
        throw Error(
            "the NPU is an Ethos-U{}, with ID {:#010x} and CONFIG {:#010x}, and the device tree names the other; "
            "correct its node's 'compatible' or 'reg'",
            chip_.product() == Product::U65 ? 65 : 85, chip_.id, chip_.config);
    }
}

Engine::~Engine() {
    suspend();
}

std::string Engine::run(const Job& job, uint64_t owner, const std::stop_token& stop) {
    std::string failure;
    try {
        resume();
        if (owner != owner_) {
            hand_over(owner);
        }
        const Layout layout = lay_out(job);
        staged_bytes_ = std::max(staged_bytes_, layout.bytes);
        stage(job, layout, dram_);
        start(job, layout);
        watch(stop);
        unstage(job, layout, dram_);
        return {};
    } catch (const std::exception& error) {
        failure = error.what();
    }

    // The NPU may still be running. A cycle of its power follows, in case a reset is not enough.
    try {
        if (is_awake_) {
            reset();
        }
    } catch (const std::exception& error) {
        failure += fmt::format("; then {}", error.what());
    }
    suspend();
    return failure;
}

void Engine::resume() {
    if (!is_awake_) {
        board_->set_power(true);
        is_awake_ = true;
    }
}

void Engine::suspend() noexcept {
    owner_ = 0;
    try {
        if (std::exchange(is_awake_, false)) {
            board_->set_power(false);
        }
    } catch (const std::exception& error) {
        report(error.what());
    }
}

void Engine::reset() {
    board_->write(registers::kReset, registers::kResetNonSecure);
    const auto deadline = now() + kLongestReset;
    for (;;) {
        const bool is_late = now() > deadline;
        if ((board_->read(registers::kStatus) & registers::kStatusResetting) == 0) {
            check_protection();
            return;
        }
        if (is_late) {
            throw Error("the NPU did not come out of reset in {} ms; check its power and clocks",
                        kLongestReset.count());
        }
        std::this_thread::sleep_for(kResetPause);
    }
}

/// Only a warning, as in Linux's driver: the system may fix the NPU's level, and jobs still run.
void Engine::check_protection() {
    const uint32_t levels = board_->read(registers::kProtection);
    const bool is_secure = (levels & registers::kProtectionNonSecure) == 0;
    if (is_secure && !was_secure_) {
        report(
            fmt::format("the Ethos-U is still a secure bus master after a reset (PROT is {:#x}); "
                        "see that the firmware gives it to the non-secure world",
                        levels));
    }
    was_secure_ = is_secure;
}

void Engine::hand_over(uint64_t owner) {
    reset();
    using Setup = std::span<const registers::Setting>;
    for (const auto& setting :
         chip_.product() == Product::U65 ? Setup(registers::kU65Setup) : Setup(registers::kU85Setup)) {
        board_->write(setting.offset, setting.value);
    }
    clear(sram_, sram_bytes());
    // The validator keeps a stream from the rest of the window. Should it ever err, there is nothing to find.
    clear(dram_, std::exchange(staged_bytes_, 0));
    owner_ = owner;
}

void Engine::start(const Job& job, const Layout& layout) {
    for (uint32_t region = 0; region < kRegions; ++region) {
        const bool is_sram = !job.buffers[region] && job.commands->footprint[region].bytes != 0;
        write_address(registers::region_base(region), is_sram ? sram_.address : dram_.address + layout.regions[region]);
    }
    write_address(registers::kQueueBase, dram_.address);
    board_->write(registers::kQueueSize, static_cast<uint32_t>(job.commands->bytes.size()));
    board_->write(registers::kCommand, registers::kCommandRun);
}

void Engine::watch(const std::stop_token& stop) {
    const milliseconds look = std::clamp(options_.timeout / 5, milliseconds{1}, kLongestLook);
    const auto deadline = now() + options_.longest_job;
    uint32_t position = 0;  // only ever compared and printed, since the NPU may say anything
    milliseconds still{0};
    for (;;) {
        const bool was_interrupted = board_->wait_for_interrupt(look);
        if (has_stopped()) {
            return;
        }
        const uint32_t before = std::exchange(position, board_->read(registers::kQueueRead));
        if (position != before) {
            still = {};
        } else if (!was_interrupted) {
            still += look;
        }
        if (still > options_.timeout) {
            throw Error("the job timed out: the NPU stood at byte {} of its stream for over {} ms, and was reset",
                        position, options_.timeout.count());
        }
        if (now() > deadline) {
            throw Error("the job passed the limit of {} ms at byte {} of its stream; split it into shorter jobs",
                        options_.longest_job.count(), position);
        }
        if (stop.stop_requested()) {
            throw Error("the driver was closed");
        }
    }
}

/// Throws if it was a fault that stopped it.
bool Engine::has_stopped() {
    const uint32_t status = board_->read(registers::kStatus);
    for (const registers::Fault& fault : registers::kFaults) {
        if ((status & fault.bit) != 0) {
            const std::string detail = board_->fault();
            throw Error("the NPU stopped on {}, with status {:#x} at byte {} of the stream{}{}", fault.name, status,
                        board_->read(registers::kQueueRead), detail.empty() ? "" : ": ", detail);
        }
    }
    if ((status & (registers::kStatusRunning | registers::kStatusInterrupt)) != registers::kStatusInterrupt) {
        return false;
    }
    board_->write(registers::kCommand, registers::kCommandClearInterrupt);
    return true;
}

void Engine::write_address(uint32_t offset, uint64_t address) {
    board_->write(offset, static_cast<uint32_t>(address));
    board_->write(offset + 4, static_cast<uint32_t>(address >> 32));
}

}  // namespace npu::ethosu::driver
