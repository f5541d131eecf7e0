// The ioctls' arguments are written as plain words, at the offsets of tt-kmd's ioctl.h.
#include "bench/tensix/micro/board.h"

#include <system_error>

namespace npu::micro {
namespace {

using sim::tensix::Card;

enum Number : uint32_t { kReset = 6, kPin = 7, kAllocateWindow = 11, kConfigureWindow = 13 };
constexpr uint64_t kWindowBytes = uint64_t{2} << 20;
constexpr uint32_t kSoftReset = 0xFFB1'21B0;
constexpr uint32_t kResetBits[] = {11, 12, 13, 14, 18};
constexpr uint32_t kStarts[] = {0, 0x6000, 0xA000, 0xE000, 0x1'2000};

}  // namespace

Board::Board(const sim::tensix::Options& options)
    : simulator_(options), blackhole_(options.card == Card::P100a || options.card == Card::P150) {
    if (const int result = simulator_.open(); result != 0) {
        throw std::system_error(-result, std::generic_category(), "open");
    }
    allocate_window();
}

void Board::call(uint32_t number, void* argument) {
    if (const int result = simulator_.ioctl(0xFA00 | number, argument); result != 0) {
        throw std::system_error(-result, std::generic_category(), "ioctl");
    }
}

void Board::allocate_window() {
    uint64_t words[6] = {kWindowBytes};
    call(kAllocateWindow, words);
    window_ = words[2];
    offset_ = words[3];
}

uint32_t Board::core(uint32_t column, uint32_t row) const {
    return blackhole_ ? tile(column + (column < 7 ? 1 : 3), 2 + row) : tile(18 + column, 18 + row);
}

uint64_t Board::aim(uint32_t tile, uint64_t address) {
    uint64_t words[6] = {window_, address - address % kWindowBytes, tile % 64 | tile / 64 << 16};
    call(kConfigureWindow, words);
    return offset_ + address % kWindowBytes;
}

void Board::write(uint32_t tile, uint64_t address, std::span<const uint32_t> words) {
    simulator_.write(aim(tile, address), std::as_bytes(words));
}

std::vector<uint32_t> Board::read(uint32_t tile, uint64_t address, size_t words) {
    std::vector<uint32_t> values(words);
    simulator_.read(aim(tile, address), std::as_writable_bytes(std::span(values)));
    return values;
}

uint64_t Board::pin(std::span<const std::byte> pages) {
    constexpr uint64_t kForNoc = uint64_t{2} << 32;
    uint64_t words[5] = {16 | kForNoc, reinterpret_cast<uintptr_t>(pages.data()), pages.size()};
    call(kPin, words);
    return words[4];
}

void Board::start(const Program& program, Riscv riscv) {
    write(program.home(), kStarts[riscv], program.words());
    const uint32_t held = word(program.home(), kSoftReset) & ~(1U << kResetBits[riscv]);
    write(program.home(), kSoftReset, {&held, 1});
}

void Board::reset() {
    constexpr uint32_t kChip = 4;
    constexpr uint32_t kAfterReset = 6;
    for (const uint32_t kind : {kChip, kAfterReset}) {
        uint32_t words[4] = {8, kind};
        call(kReset, words);
    }
    allocate_window();
}

}  // namespace npu::micro
