// The instruction sequences of the tests' assembler.
#include "unit/et/chip_bench.h"

#include <fmt/core.h>

namespace npu::test::chip {
namespace {

constexpr uint32_t counter = 28;

uint32_t branch(uint32_t funct3, uint32_t rs, ptrdiff_t instructions) {
    const auto offset = static_cast<uint32_t>(4 * instructions);
    return 0x63 | funct3 << 12 | rs << 15 | (offset >> 11 & 1) << 7 | (offset & 0x1e) << 7 | (offset & 0x7e0) << 20 |
           (offset >> 12 & 1) << 31;
}

uint64_t system_register(uint64_t shire, uint64_t offset) {
    return 0x1'0000'0000 + (shire << 22) + offset;
}

}  // namespace

Program::Program() {
    read_csr(id, 0xcd0);
}

void Program::r(uint32_t opcode, uint32_t funct3, uint32_t funct7, uint32_t rd, uint32_t rs1, uint32_t rs2) {
    word(opcode | rd << 7 | funct3 << 12 | rs1 << 15 | rs2 << 20 | funct7 << 25);
}

void Program::i(uint32_t opcode, uint32_t funct3, uint32_t rd, uint32_t rs1, int32_t immediate) {
    word(opcode | rd << 7 | funct3 << 12 | rs1 << 15 | static_cast<uint32_t>(immediate) << 20);
}

void Program::s(uint32_t opcode, uint32_t funct3, uint32_t rs1, uint32_t rs2, int32_t immediate) {
    r(opcode, funct3, immediate >> 5 & 0x7f, immediate & 0x1f, rs1, rs2);
}

void Program::set(uint32_t rd, uint64_t value) {
    uint32_t source = zero;
    for (int shift = 55; shift >= 0; shift -= 11) {
        const auto digit = static_cast<int32_t>(value >> shift & 0x7ff);
        if (source == rd) {
            i(0x13, 1, rd, rd, 11);
        }
        if (digit != 0 || (shift == 0 && source == zero)) {
            add_constant(rd, source, digit);
            source = rd;
        }
    }
}

void Program::set_per_hart(uint32_t rd, uint64_t base, int32_t shift) {
    set(rd, base);
    i(0x13, 1, spare, id, shift);
    add(rd, rd, spare);
}

void Program::load(uint32_t rd, uint64_t address) {
    set(spare, address);
    i(0x03, 3, rd, spare, 0);
}

void Program::store(uint32_t rs, uint64_t address) {
    set(spare, address);
    s(0x23, 3, spare, rs, 0);
}

void Program::load_packed(uint32_t fd, uint64_t address) {
    set(spare, address);
    i(0x0b, 2, fd, spare, 0);
}

void Program::store_packed(uint32_t fs, uint64_t address) {
    set(spare, address);
    s(0x0b, 6, spare, fs, 0);
}

void Program::load_past_l1(uint32_t fd, uint64_t address, bool global) {
    set(spare, address);
    r(0x0b, 7, global ? 0x09 : 0x08, fd, spare, 0);
}

void Program::store_past_l1(uint32_t fs, uint64_t address, bool global) {
    set(spare, address);
    r(0x0b, 7, global ? 0x29 : 0x28, fs, spare, 0);
}

void Program::add_globally(uint32_t rd, uint64_t address, uint32_t rs) {
    set(spare, address);
    r(0x3b, 2, 1, rd, spare, rs);
}

void Program::set_lane_mask(uint32_t mask) {
    r(0x7b, mask & 7, 0x2b, 0, zero, mask >> 3);
}

void Program::write_csr(uint32_t csr, uint64_t value, uint64_t x31) {
    set(stride, x31);
    set(spare, value);
    write_csr_from(csr, spare);
}

void Program::evict(uint64_t address, Level level, uint64_t lines) {
    fence();
    write_csr(evict_lines, level << 58 | address | (lines - 1));
    wait(cache_ops);
}

void Program::drain_stores() {
    set(stride, 0xa01);
    for (uint64_t bank = 0; bank < 4; ++bank) {
        store(stride, system_register(0xff, 0x30'0100 + (bank << 13)));
        i(0x03, 3, spare, spare, 0);
    }
}

void Program::give_credits(uint32_t shire, uint32_t thread, uint32_t minions) {
    set(stride, minions);
    store(stride, system_register(shire, 0x34'00c0 + 16 * thread));
}

void Program::join_barrier(uint32_t rd, uint32_t harts) {
    set(spare, (harts - 1) << 5);
    i(0x73, 1, rd, spare, 0x820);
}

void Program::call(uint64_t number, uint64_t first, uint64_t second, uint64_t third) {
    set(a0, number);
    set(a1, first);
    set(a2, second);
    set(a3, third);
    word(0x73);
}

void Program::if_zero(uint32_t rs, bool is_zero, const Body& body) {
    const size_t start = words.size();
    word(0);
    body();
    ASSERT_LT(words.size() - start, 1024U) << "too far for a branch";
    words[start] = branch(is_zero ? 1 : 0, rs, static_cast<ptrdiff_t>(words.size() - start));
}

void Program::on_hart(uint32_t hart, const Body& body) {
    add_constant(spare, id, -static_cast<int32_t>(hart));
    if_zero(spare, true, body);
}

void Program::dismiss(uint32_t bits) {
    i(0x13, 7, spare, id, static_cast<int32_t>(bits));
    if_zero(spare, false, [&] { finish(); });
}

void Program::repeat(uint32_t times, const Body& body) {
    set(counter, times);
    const size_t start = words.size();
    body();
    add_constant(counter, counter, -1);
    ASSERT_LT(words.size() - start, 1024U) << "too far for a branch";
    word(branch(1, counter, -static_cast<ptrdiff_t>(words.size() - start)));
}

void Program::hand_over(uint32_t from, const Body& first, uint32_t to, const Body& second) {
    on_hart(from, [&] {
        first();
        give_credit(to);
    });
    on_hart(to, [&] {
        take_credit();
        second();
    });
}

LaunchResult Bench::run(Program program, uint32_t shire_mask) {
    program.finish();
    put(code, program.words);
    return chip_.run({code, data, output, shire_mask, stack_base, stack_bytes}, abort);
}

uint64_t Bench::complete(const Program& program, uint32_t shire_mask) {
    const LaunchResult result = run(program, shire_mask);
    EXPECT_EQ(result.kind, Kind::Done) << result.message;
    return result.cycles;
}

void expect_stop(const LaunchResult& result, Kind kind, uint32_t hart, uint64_t pc, uint64_t value,
                 const std::string& text) {
    SCOPED_TRACE(result.message);
    EXPECT_EQ(result.kind, kind);
    EXPECT_EQ(result.hart, hart);
    EXPECT_EQ(result.pc, pc);
    EXPECT_EQ(result.value, value);
    EXPECT_TRUE(result.message.starts_with(fmt::format("hart {} at pc {:#x}: ", hart, pc)));
    EXPECT_NE(result.message.find(text), std::string::npos) << "no mention of: " << text;
}

}  // namespace npu::test::chip
