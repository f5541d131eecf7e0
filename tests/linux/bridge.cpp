// Puts our model of the NPU into a QEMU machine that has no such device.
//
// Usage: ethosu-bridge u65-256|u65-512 MEMORY QTEST MONITOR
//
// The last three are open descriptors: the guest's RAM, and sockets to QEMU. The NPU's registers are a page of that
// RAM, which we poll. It prints a line for each job's fate, and ends when QEMU does.
#include <sys/mman.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <span>
#include <string>
#include <system_error>
#include <thread>

#include "sim/ethosu/simulator.h"
#include "targets/ethosu/driver/registers.h"

namespace {

using namespace std::chrono_literals;
using namespace npu::ethosu::registers;
using namespace npu::sim::ethosu;
using Clock = std::chrono::steady_clock;

// These agree with guest.py and npu.dtsi.
constexpr uint64_t kRamBase = 0x4000'0000;
constexpr uint64_t kRamBytes = 0x4000'0000;
constexpr uint64_t kRegistersBase = 0x7f00'0000;
/// Sets shared interrupt 112 pending: bit 16 of GICD_ISPENDR4, in the GICv2 of QEMU's `virt`.
constexpr std::string_view kRaiseInterrupt = "writel 0x08000210 0x10000\n";

constexpr uint32_t kProtection = 0x24;
constexpr std::array kReadOnly = {kId, kConfig, kProtection, kQueueRead};
constexpr std::array kJobRegisters = {kQueueBase, kQueueBase + 4, kQueueSize, kRegionConfig,
                                      route(0),   route(1),       route(2),   route(3)};

/// Linux gives up on a command after 100 ms, and the model is far slower than a chip. So the guest is paused while a
/// command is between these two ages. One that outlasts both is left for Linux to find.
constexpr auto kPauseFrom = 20ms;
constexpr auto kPauseUntil = 2s;

class Ram final : public Bus {
public:
    explicit Ram(int descriptor) : start_(mmap(nullptr, kRamBytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)) {
        if (start_ == MAP_FAILED) {
            throw std::system_error(errno, std::generic_category(), "cannot map the guest's RAM");
        }
    }
    ~Ram() override { munmap(start_, kRamBytes); }

    std::byte* map(uint64_t address, uint64_t size, Access /*access*/) override {
        const uint64_t offset = address - kRamBase;
        return offset <= kRamBytes && size <= kRamBytes - offset ? static_cast<std::byte*>(start_) + offset : nullptr;
    }

private:
    void* start_;
};

void tell(int socket, std::string_view command) {
    send(socket, command.data(), command.size(), MSG_NOSIGNAL);  // `is_open` notices a failure
}

/// Discards QEMU's replies.
bool is_open(int socket) {
    std::array<char, 4096> replies{};
    const ssize_t size = recv(socket, replies.data(), replies.size(), MSG_DONTWAIT);
    return size > 0 || (size < 0 && errno == EAGAIN);
}

void log(const std::string& line) {
    std::puts(line.c_str());
    std::fflush(stdout);
}

class Bridge {
public:
    Bridge(Variant variant, int memory, int qtest, int monitor)
        : ram_(memory), npu_(variant, ram_), qtest_(qtest), monitor_(monitor) {
        reset(kResetNonSecure);
        publish();
        tell(monitor_, "cont\n");
    }

    void serve() {
        while (is_open(qtest_) && is_open(monitor_)) {
            // In this order, since a reset that came before a command must not be seen after it.
            const uint32_t command = shared(kCommand).exchange(0);
            if (const uint32_t kind = shared(kReset).exchange(0); kind != 0) {
                reset(kind);
            }
            if ((command & kCommandClearInterrupt) != 0) {
                npu_.write(kCommand, kCommandClearInterrupt);
            }
            if ((command & kCommandRun) != 0) {
                start();
            }

            const bool has_ended = has_job_ && npu_.is_interrupting();
            publish();
            pace_guest();
            if (has_ended) {
                finish();
            }
            std::this_thread::sleep_for(has_job_ ? 200us : 1ms);
        }
        reset(kResetNonSecure);
    }

private:
    std::atomic_ref<uint32_t> shared(uint32_t offset) {
        return std::atomic_ref(*reinterpret_cast<uint32_t*>(ram_.map(kRegistersBase + offset, 4, Access::Write)));
    }

    void reset(uint32_t kind) {
        npu_.write(kReset, kind);
        if (has_job_) {
            log("abandoned");
        }
        has_job_ = false;
    }

    void start() {
        worker_ = {};
        // The guest's write that cleared the last interrupt may have been overwritten before we saw it.
        npu_.write(kCommand, kCommandClearInterrupt);
        for (const uint32_t offset : kJobRegisters) {
            npu_.write(offset, shared(offset));
        }
        for (uint32_t offset = region_base(0); offset < region_base(npu::ethosu::kRegions); offset += 4) {
            npu_.write(offset, shared(offset));
        }
        npu_.write(kCommand, kCommandRun);
        has_job_ = true;
        last_move_ = Clock::now();
        worker_ = std::jthread([this] { npu_.run(); });
    }

    /// The interrupt is an edge. A level would stay up until our next poll, and Linux would take it twice.
    void finish() {
        const std::string fault = npu_.fault();
        log(fault.empty() ? "finished" : "fault: " + fault);
        has_job_ = false;
        tell(qtest_, kRaiseInterrupt);
    }

    void publish() {
        if (shared(kQueueRead) != npu_.read(kQueueRead)) {
            last_move_ = Clock::now();
        }
        for (const uint32_t offset : kReadOnly) {
            shared(offset) = npu_.read(offset);
        }
        // Linux reads this bit only after it asks for a reset. Showing it beforehand makes Linux wait until the model
        // has let go of the job's memory.
        shared(kStatus) = npu_.read(kStatus) | (npu_.is_running() ? kStatusResetting : 0);
    }

    void pace_guest() {
        const Clock::duration age = Clock::now() - last_move_;
        const bool should_pause = npu_.is_running() && age > kPauseFrom && age < kPauseUntil;
        if (should_pause != is_paused_) {
            tell(monitor_, should_pause ? "stop\n" : "cont\n");
        }
        is_paused_ = should_pause;
    }

    Ram ram_;
    Npu npu_;
    int qtest_;
    int monitor_;
    bool has_job_ = false;
    bool is_paused_ = false;
    Clock::time_point last_move_;
    std::jthread worker_;
};

}  // namespace

int main(int count, char** words) try {
    const std::string_view chip = count == 5 ? words[1] : "";
    if (chip != "u65-256" && chip != "u65-512") {
        throw std::invalid_argument("expected u65-256|u65-512 MEMORY QTEST MONITOR");
    }
    const Variant variant = chip == "u65-256" ? Variant::U65With256Macs : Variant::U65With512Macs;
    Bridge(variant, std::stoi(words[2]), std::stoi(words[3]), std::stoi(words[4])).serve();
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "ethosu-bridge: %s\n", error.what());
    return 1;
}
