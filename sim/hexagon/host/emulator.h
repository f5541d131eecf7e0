// One qemu-hexagon that runs the guest program, from its start until it is reaped.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "sim/hexagon/host/descriptor.h"

namespace npu::sim::hexagon {

/// The ELF file, which the build embeds.
std::span<const unsigned char> guest_program();

class Emulator {
public:
    /// `on_death` runs on a thread of the emulator's own, before anybody learns of the death from `alive` or `end`.
    /// `after_death` runs there next, and may outlive this object.
    Emulator(const Descriptor& control, const Descriptor& state, std::function<void()> on_death,
             std::function<void()> after_death);
    ~Emulator();
    Emulator(const Emulator&) = delete;
    Emulator& operator=(const Emulator&) = delete;

    /// Returns false if it is dead already.
    bool signal(int number);
    [[nodiscard]] bool alive() const;
    /// Kills it if need be, and waits until it is reaped.
    void end();
    /// How it ended, in words.
    [[nodiscard]] std::string ending() const;

private:
    struct Life;
    std::shared_ptr<Life> life_;
};

}  // namespace npu::sim::hexagon
