// Assembles small programs for a Tensix core's RISC-Vs. It shares no table with the simulator or the firmware.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace npu::micro {

/// Coordinates, as the NoC's registers hold them.
constexpr uint32_t tile(uint32_t x, uint32_t y) {
    return x | y << 6;
}
constexpr uint32_t corners(uint32_t start, uint32_t end) {
    return start << 12 | end;
}

/// Values of the NoC's control register, all on static virtual channels.
enum Control : uint32_t {
    kRead = 0x2090,
    kIncrement = 0x2091,
    kWrite = 0x2092,
    kPostedWrite = 0x2082,
    kMulticast = 0x81B2
};
enum Counter : uint32_t { kIncrements = 0, kAcknowledgements = 1, kReads = 2, kOutstanding = 16, kOutgoing = 32 };

struct Request {
    uint32_t control;
    uint32_t local;
    uint32_t remote;  ///< A tile, or a multicast's corners.
    uint64_t address;
    uint32_t bytes;  ///< For an increment, its amount.
    uint32_t id = 0;
};

/// It uses x5 to x8 itself. The others are the caller's.
class Program {
public:
    Program(bool blackhole, uint32_t home) : blackhole_(blackhole), home_(home) {}

    [[nodiscard]] bool blackhole() const { return blackhole_; }
    [[nodiscard]] uint32_t home() const { return home_; }
    /// With an endless loop at its end.
    [[nodiscard]] std::vector<uint32_t> words() const;

    Program& word(uint32_t word);
    Program& on_registers(uint32_t funct7, uint32_t funct3, uint32_t rd, uint32_t rs1, uint32_t rs2);
    Program& on_immediate(uint32_t opcode, uint32_t funct3, uint32_t rd, uint32_t rs1, uint32_t immediate);
    Program& branch(uint32_t funct3, uint32_t rs1, uint32_t rs2, int32_t bytes);
    Program& set(uint32_t rd, uint32_t value);
    Program& load(uint32_t rd, uint32_t address);
    Program& store_register(uint32_t address, uint32_t rs);
    Program& store(uint32_t address, uint32_t value);
    Program& fence();
    Program& poll(uint32_t address, uint32_t value, bool fenced = true);
    /// Not to be nested.
    Program& repeat(uint32_t times, const std::function<void()>& body);
    /// Stores at `address` the cycles that `body` takes. It keeps the start in x31.
    Program& measure(uint32_t address, const std::function<void()>& body);

    Program& tensix(uint32_t instruction);
    Program& drain();

    /// Chooses the NoC for the following, which use its first command buffer.
    Program& use_noc(uint32_t noc);
    Program& prepare(const Request& request);
    Program& send();
    Program& wait_for_buffer();
    Program& request(const Request& request) { return wait_for_buffer().prepare(request).send(); }
    Program& wait_for(uint32_t counter, uint32_t value);

private:
    void aim(uint32_t offset, uint32_t coordinates, uint64_t address);
    [[nodiscard]] uint32_t send_register() const { return niu_ + (blackhole_ ? 0x40 : 0x28); }
    [[nodiscard]] int32_t back_to(size_t index) const { return -4 * static_cast<int32_t>(words_.size() - index); }

    bool blackhole_;
    uint32_t home_;
    uint32_t niu_ = 0xFFB2'0000;
    std::vector<uint32_t> words_;
};

}  // namespace npu::micro
