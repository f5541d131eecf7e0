// RV32IM's encodings, and the register sequences of tt-isa-documentation's NoC/MemoryMap.md.
#include "bench/tensix/micro/program.h"

#include <bit>

namespace npu::micro {
namespace {

enum Register : uint32_t { kAddress = 5, kValue = 6, kSeen = 7, kCount = 8, kStart = 31 };
constexpr uint32_t kNotEqual = 1;
constexpr uint32_t kJumpToSelf = 0x6F;
constexpr uint32_t kWallClock = 0xFFB1'21F0;
constexpr uint32_t kDrain = 0xFFE8'0004;

}  // namespace

std::vector<uint32_t> Program::words() const {
    std::vector<uint32_t> all = words_;
    all.push_back(kJumpToSelf);
    return all;
}

Program& Program::word(uint32_t word) {
    words_.push_back(word);
    return *this;
}

Program& Program::on_registers(uint32_t funct7, uint32_t funct3, uint32_t rd, uint32_t rs1, uint32_t rs2) {
    return on_immediate(0x33, funct3, rd, rs1, funct7 << 5 | rs2);
}

Program& Program::on_immediate(uint32_t opcode, uint32_t funct3, uint32_t rd, uint32_t rs1, uint32_t immediate) {
    return word(immediate << 20 | rs1 << 15 | funct3 << 12 | rd << 7 | opcode);
}

Program& Program::branch(uint32_t funct3, uint32_t rs1, uint32_t rs2, int32_t bytes) {
    const auto offset = static_cast<uint32_t>(bytes);
    return on_immediate(0x63, funct3, (offset & 30) | (offset >> 11 & 1), rs1,
                        (offset >> 12 & 1) << 11 | (offset & 0x7E0) | rs2);
}

Program& Program::set(uint32_t rd, uint32_t value) {
    return word(((value + 0x800) & ~0xFFFU) | rd << 7 | 0x37).on_immediate(0x13, 0, rd, rd, value);
}

Program& Program::load(uint32_t rd, uint32_t address) {
    return set(kAddress, address).on_immediate(0x03, 2, rd, kAddress, 0);
}

Program& Program::store_register(uint32_t address, uint32_t rs) {
    return set(kAddress, address).on_immediate(0x23, 2, 0, kAddress, rs);
}

Program& Program::store(uint32_t address, uint32_t value) {
    return set(kValue, value).store_register(address, kValue);
}

Program& Program::fence() {
    return word(0x0FF0'000F);
}

Program& Program::poll(uint32_t address, uint32_t value, bool fenced) {
    set(kAddress, address).set(kValue, value);
    const size_t start = words_.size();
    if (fenced) {
        fence();
    }
    on_immediate(0x03, 2, kSeen, kAddress, 0);
    return branch(kNotEqual, kSeen, kValue, back_to(start));
}

Program& Program::repeat(uint32_t times, const std::function<void()>& body) {
    set(kCount, times);
    const size_t start = words_.size();
    body();
    on_immediate(0x13, 0, kCount, kCount, ~0U);
    return branch(kNotEqual, kCount, 0, back_to(start));
}

Program& Program::measure(uint32_t address, const std::function<void()>& body) {
    load(kStart, kWallClock);
    body();
    return load(kValue, kWallClock).on_registers(0x20, 0, kValue, kValue, kStart).store_register(address, kValue);
}

Program& Program::tensix(uint32_t instruction) {
    return word(std::rotl(instruction, 2));
}

Program& Program::drain() {
    return load(kSeen, kDrain).on_immediate(0x13, 7, kSeen, kSeen, 0);
}

Program& Program::use_noc(uint32_t noc) {
    niu_ = 0xFFB2'0000 + noc * 0x1'0000;
    return *this;
}

void Program::aim(uint32_t offset, uint32_t coordinates, uint64_t address) {
    const auto high = static_cast<uint32_t>(address >> 32);
    store(niu_ + offset, static_cast<uint32_t>(address));
    if (blackhole_) {
        store(niu_ + offset + 4, high).store(niu_ + offset + 8, coordinates);
    } else {
        store(niu_ + offset + 4, coordinates << 4 | high);
    }
}

Program& Program::prepare(const Request& request) {
    const bool writes = (request.control & 2) != 0;
    aim(writes ? 0x0 : 0xC, home_, request.local);
    aim(writes ? 0xC : 0x0, request.remote, request.address);
    store(niu_ + 0x18, request.id << 10).store(niu_ + 0x1C, request.control);
    if (request.control == kIncrement) {
        return store(niu_ + 0x20, 0x107C).store(niu_ + (blackhole_ ? 0x28 : 0x24), request.bytes);
    }
    return store(niu_ + 0x20, request.bytes);
}

Program& Program::send() {
    return store(send_register(), 1);
}

Program& Program::wait_for_buffer() {
    return poll(send_register(), 0, false);
}

Program& Program::wait_for(uint32_t counter, uint32_t value) {
    return poll(niu_ + 0x200 + 4 * counter, value, false).fence();
}

}  // namespace npu::micro
