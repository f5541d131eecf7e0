// The transport, which is all that the host can do to the chip. Here a mapping plays its DRAM, and threads its cores.
#pragma once

#include <atomic>
#include <barrier>
#include <thread>

#include "runtime/memory/allocator.h"
#include "runtime/memory/host_memory.h"
#include "targets/example/device/hardware.h"

namespace npu::example {

class Card final : Hardware {
public:
    static constexpr uint64_t kDramBytes = uint64_t{1} << 30;
    Allocator allocator{0, kDramBytes, 128};

    void write(uint64_t address, ConstBytes data) { dram_.write(address, data); }
    void read(uint64_t address, Bytes data) const { dram_.read(address, data); }
    /// An address as the cores see it. The host never follows one.
    [[nodiscard]] uint8_t* on_chip(uint64_t address) const { return dram_.data() + address; }

    /// Starts the cores, and waits for them.
    Outcome launch(const Image& image) {
        stopped_ = false;
        bad_command_ = kAbsent;
        std::jthread second_core([&] { firmware(*this, 1, image); });
        firmware(*this, 0, image);
        second_core.join();
        if (stopped_) {
            return {Outcome::Kind::Broken, kAbsent, "its cores were stopped"};
        }
        return {bad_command_ == kAbsent ? Outcome::Kind::Done : Outcome::Kind::BadIndex, bad_command_};
    }
    void stop() { stopped_ = true; }
    [[nodiscard]] uint64_t beats() const { return beats_; }

private:
    void meet_other_cores() override { barrier_.arrive_and_wait(); }
    bool beat() override {
        ++beats_;
        return !stopped_;
    }
    void flag_bad_index(uint32_t command) override { bad_command_ = command; }

    HostMemory dram_{kDramBytes};
    std::barrier<> barrier_{kCores};
    std::atomic<bool> stopped_ = false;
    std::atomic<uint64_t> beats_ = 0;
    std::atomic<uint32_t> bad_command_ = kAbsent;
};

}  // namespace npu::example
