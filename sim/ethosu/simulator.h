// An Ethos-U65 as a system sees it: a page of registers, an interrupt line, and a master on the memory bus.
//
// The model has no thread. Its owner calls `run` after a write has started it, and may reach the registers from other
// threads meanwhile. docs/ethos-u-simulator.md says what is modelled.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace npu::sim::ethosu {

enum class Access : uint8_t { Command, Read, Write };

/// Physical memory. The model asks for exactly the bytes that it touches, a run at a time.
class Bus {
public:
    Bus() = default;
    Bus(const Bus&) = delete;
    Bus& operator=(const Bus&) = delete;
    virtual ~Bus() = default;

    /// Where those bytes lie until `run` returns, or null for a bus error.
    virtual std::byte* map(uint64_t address, uint64_t size, Access access) = 0;
};

enum class Variant : uint8_t {
    U65With256Macs,
    U65With512Macs,
    U85With256Macs,  // its registers only: any stream is a fault
};

class Npu {
public:
    Npu(Variant variant, Bus& bus);
    Npu(const Npu&) = delete;
    Npu& operator=(const Npu&) = delete;
    ~Npu();

    [[nodiscard]] uint32_t read(uint32_t offset) const;
    /// A reset returns only when `run` has stopped touching the bus.
    void write(uint32_t offset, uint32_t value);

    [[nodiscard]] bool is_running() const;
    /// The line is a level, which stays up until the interrupt is cleared.
    [[nodiscard]] bool is_interrupting() const;

    /// Executes commands until a stop, a fault or a reset. An operation that would take the stream past `most_work`
    /// multiply-adds, elements or bytes is a fault.
    void run(uint64_t most_work = UINT64_MAX);

    /// Why the last stream ended in a fault, with the command's offset. A chip tells only the bits of its status.
    [[nodiscard]] std::string fault() const;

private:
    class State;
    std::unique_ptr<State> state_;
};

}  // namespace npu::sim::ethosu
