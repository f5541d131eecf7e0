// Each figure is timed by the cores' own wall clocks.
//
// The published ones are from tt-metal's tech_reports/GEMM_FLOPS, tt-isa-documentation's NoC/README.md and
// DRAMTile/README.md, and the cards' specifications. The p100a's bandwidth is seven eighths of the p150's.
#include "bench/tensix/micro/figures.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <stdexcept>

#include "bench/tensix/micro/board.h"

namespace npu::micro {
namespace {

using sim::tensix::Card;

constexpr uint32_t kResult = 0x2'0000;
constexpr uint32_t kBuffer = 0x4'0000;
constexpr double kDramShare = 0.92;

// The harvested parts are chosen to leave every DRAM channel a working row beside one of its ports.
sim::tensix::Options timed(Card card) {
    sim::tensix::Options options{.card = card, .timing = true};
    if (card == Card::P100a) {
        options.harvested_bank = 7;
    } else if (card != Card::P150) {
        options.harvested_lines = card == Card::N150 ? 1U << 6 : 1U << 6 | 1U << 8;
    }
    return options;
}

double slowest(Board& board, const std::vector<uint32_t>& cores) {
    if (board.run() != sim::tensix::State::Asleep) {
        throw std::runtime_error("a program did not end: " + board.simulator().fault());
    }
    uint32_t cycles = 0;
    for (const uint32_t core : cores) {
        const uint32_t own = board.word(core, kResult);
        if (own == 0) {
            throw std::runtime_error("a program is stuck: " + board.simulator().sleepers());
        }
        cycles = std::max(cycles, own);
    }
    return cycles;
}

// The Tensix instructions that the programs need, by their opcodes.
enum Opcode : uint32_t {
    kReplay = 0x04U << 24,
    kZeroDst = 0x10U << 24,
    kMultiply = 0x26U << 24,
    kSetMatrixCounters = 0x37U << 24,
    kUnpack = 0x42U << 24,
    kSetHalfRegister = 0x45U << 24,
    kSetCountersXy = 0x51U << 24,
    kSetCountersZw = 0x54U << 24,
    kSetCountersX = 0x5EU << 24,
    kScalarNop = 0x60U << 24,
    kVectorMultiplyAdd = 0x84U << 24,
    kVectorEnable = 0x8AU << 24,
    kVectorConfigure = 0x91U << 24,
    kStall = 0xA2U << 24,
    kWriteShared = 0xB0U << 24,
    kWriteOwn = 0xB2U << 24,
};

/// A register's number on each chip.
struct Numbered {
    uint32_t blackhole;
    uint32_t wormhole;
    uint32_t value;
};
constexpr uint32_t kAbsent = 0xFFFF;

constexpr uint32_t kBf16 = 5;
constexpr uint32_t kNextPhase = 1 << 13;
constexpr uint32_t kFirstPhase = 1 << 15;
// Address mode 0 stays, 1 goes to the next fidelity phase and 2 to the first.
constexpr Numbered kOwnRegisters[] = {{0, 0, 0},
                                      {1, 1, 0},
                                      {2, 2, 0},
                                      {3, kAbsent, 0},
                                      {5, 3, 4},
                                      {7, 5, 0},
                                      {kAbsent, 6, 0},
                                      {41, 39, 0},
                                      {12, 7, 0},
                                      {13, 9, 0},
                                      {14, 11, 0},
                                      {28, 23, 0},
                                      {29, 24, kNextPhase},
                                      {30, 25, kFirstPhase},
                                      {47, 48, 0},
                                      {48, 49, 0},
                                      {49, 50, 0}};
// Both unpackers take a whole uncompressed BF16 tile from kBuffer, and Dst is 32 bits wide.
constexpr Numbered kSharedRegisters[] = {{0, 0, 0},
                                         {1, 1, kBf16 << 17 | kBf16 << 21 | 3U << 29},
                                         {2, 2, 0},
                                         {220, kAbsent, 0},
                                         {50, 41, 1 << 8},
                                         {56, 44, 0},
                                         {57, 45, 0},
                                         {59, 47, 0},
                                         {64, 52, kBf16 | 16},
                                         {65, 53, 0x4'0001},
                                         {72, 60, kBf16 | 0x20},
                                         {73, 61, 1},
                                         {76, 64, kBuffer / 16 - 1},
                                         {84, 72, 64},
                                         {86, 74, 256},
                                         {92, 80, 0},
                                         {112, 92, kBf16 | 16 | 256 << 16},
                                         {113, 93, 0x4'0001},
                                         {120, 100, kBf16 | 0x20},
                                         {121, 101, 1},
                                         {124, 104, kBuffer / 16 - 1}};

void unpack_two_tiles(Program& program) {
    for (const Numbered& own : kOwnRegisters) {
        if (const uint32_t index = program.blackhole() ? own.blackhole : own.wormhole; index != kAbsent) {
            program.tensix(kWriteOwn | index << 16 | own.value);
        }
    }
    for (const Numbered& shared : kSharedRegisters) {
        if (const uint32_t index = program.blackhole() ? shared.blackhole : shared.wormhole; index != kAbsent) {
            program.tensix(kSetHalfRegister | (shared.value & 0xFFFF) << 8);
            program.tensix(kSetHalfRegister | shared.value >> 16 << 8 | 1);
            program.tensix(kStall | 0x1FF << 15 | 1).tensix(kWriteShared | index).tensix(kScalarNop);
        }
    }
    constexpr uint32_t kUnpackers = 3 << 21;
    program.tensix(kSetCountersXy | kUnpackers | 15).tensix(kSetCountersZw | kUnpackers | 15);
    program.tensix(kSetCountersX | kUnpackers | 1023 << 10).tensix(kUnpack | 0xC1).tensix(kUnpack | 1 << 23 | 0xC1);
    program.tensix(kSetMatrixCounters | 15).tensix(kZeroDst | 3 << 19).drain();
}

// A phase of a product of two 32 x 32 tiles is 16 MVMULs, which go round the eight groups of Dst rows twice.
double cycles_a_tile_product(Card card, uint32_t phases) {
    constexpr uint32_t kTiles = 128;
    constexpr uint32_t kReplayed = 15;
    Board board(timed(card));
    Program program = board.program(board.core(0, 0));
    unpack_two_tiles(program);
    program.tensix(kReplay | kReplayed << 4 | 1);
    for (uint32_t i = 0; i < kReplayed; ++i) {
        program.tensix(kMultiply | i % 8 * 8);
    }
    program.measure(kResult, [&] {
        program.repeat(kTiles, [&] {
            for (uint32_t phase = 1; phase <= phases; ++phase) {
                const uint32_t mode = phase == phases ? 2 : 1;
                program.tensix(kReplay | kReplayed << 4).tensix(kMultiply | mode << (board.blackhole() ? 14 : 15) | 56);
            }
        });
        program.drain();
    });
    board.start(program, kTrisc1);
    return slowest(board, {program.home()}) / kTiles;
}

// Multiply-adds of the constants 1, 1 and 0, into four registers in turn.
double vector_lanes_a_cycle(Card card) {
    constexpr uint32_t kLanes = 32;
    constexpr uint32_t kReplayed = 32;
    constexpr uint32_t kTimes = 128;
    Board board(timed(card));
    Program program = board.program(board.core(0, 0));
    program.tensix(kVectorEnable | 0x300A).tensix(kVectorConfigure | 0xF1).tensix(kReplay | kReplayed << 4 | 1);
    for (uint32_t i = 0; i < kReplayed; ++i) {
        program.tensix(kVectorMultiplyAdd | 10 << 16 | 10 << 12 | 9 << 8 | i % 4 << 4);
    }
    program.measure(kResult,
                    [&] { program.repeat(kTimes, [&] { program.tensix(kReplay | kReplayed << 4); }).drain(); });
    board.start(program, kTrisc1);
    return kLanes * kReplayed * kTimes / slowest(board, {program.home()});
}

uint32_t packet_bytes(const Board& board) {
    return board.blackhole() ? 16384 : 8192;
}

// Sends a request again and again. Each has its own place in L1, since two in flight must not share a target.
void stream(Program& program, Request request, uint32_t count) {
    program.measure(kResult, [&] {
        for (uint32_t i = 0; i < count; ++i) {
            program.request(request);
            request.local += request.bytes;
            request.address += request.bytes;
        }
        program.wait_for(request.control == kRead ? kReads : kAcknowledgements, count);
    });
}

double link_bytes_a_cycle(Card card) {
    constexpr uint32_t kPackets = 72;
    Board board(timed(card));
    Program program = board.program(board.core(0, 0));
    stream(program, {kWrite, kBuffer, board.core(1, 0), kBuffer, packet_bytes(board)}, kPackets);
    board.start(program);
    return packet_bytes(board) * kPackets / slowest(board, {program.home()});
}

struct Channel {
    uint32_t port;
    uint64_t base;
    uint32_t neighbour;  ///< The core to the right of the port.
};

std::vector<Channel> channels_of(Board& board) {
    std::vector<Channel> channels;
    if (board.blackhole()) {
        constexpr uint32_t kPorts[][2] = {{14, 11}, {15, 2}, {18, 9}, {21, 5}};  // Translated, and the true row.
        for (uint32_t bank = 0; bank < board.simulator().description().banks; ++bank) {
            const uint32_t* port = kPorts[bank % 4];
            channels.push_back({tile(17 + bank / 4, port[0]), 0, tile(bank < 4 ? 1 : 10, port[1])});
        }
        return channels;
    }
    constexpr uint32_t kPorts[][3] = {{0, 1, 11}, {0, 5, 7}, {5, 1, 11}, {5, 2, 9}, {5, 3, 4}, {5, 5, 7}};
    for (const auto& port : kPorts) {
        for (uint32_t half = 0; half < 2; ++half) {
            channels.push_back(
                {tile(port[0], port[1 + half]), uint64_t{half} << 30, tile(port[0] + 1, port[1 + half])});
        }
    }
    return channels;
}

struct Reader {
    uint32_t core;
    uint32_t port;
    uint64_t base;
};

double gigabytes_a_second(Board& board, const std::vector<Reader>& readers, uint32_t noc, uint32_t packets) {
    std::vector<uint32_t> cores;
    for (const Reader& reader : readers) {
        Program program = board.program(reader.core);
        stream(program.use_noc(noc), {kRead, kBuffer, reader.port, reader.base, packet_bytes(board)}, packets);
        board.start(program);
        cores.push_back(reader.core);
    }
    const double seconds = slowest(board, cores) / board.simulator().description().cycles_per_second;
    return static_cast<double>(board.simulator().counters().dram_read_bytes) / seconds / 1e9;
}

double dram_read_by_neighbours(Card card) {
    Board board(timed(card));
    std::vector<Reader> readers;
    for (const Channel& channel : channels_of(board)) {
        readers.push_back({channel.neighbour, channel.port, channel.base});
    }
    return gigabytes_a_second(board, readers, 0, 72);
}

// Wormhole only: four cores for each channel, chosen at random. NoC 1 counts plain coordinates from the other corner.
double dram_read_by_strangers(Card card, uint32_t noc) {
    Board board(timed(card));
    std::vector<uint32_t> cores;
    for (uint32_t i = 0; i < board.simulator().description().cores; ++i) {
        cores.push_back(board.core(i % 8, i / 8));
    }
    std::minstd_rand random(cores.size());
    std::vector<Reader> readers;
    for (const Channel& channel : channels_of(board)) {
        for (int i = 0; i < 4; ++i) {
            std::swap(cores[random() % cores.size()], cores.back());
            readers.push_back({cores.back(), noc == 0 ? channel.port : tile(9, 11) - channel.port, channel.base});
            cores.pop_back();
        }
    }
    return gigabytes_a_second(board, readers, noc, 16);
}

double peak_gigabytes_a_second(Card card) {
    if (card == Card::P150 || card == Card::P100a) {
        return card == Card::P150 ? 512 : 448;
    }
    return 288;
}

}  // namespace

std::vector<Figure> figures(Card card) {
    const bool blackhole = card == Card::P150 || card == Card::P100a;
    std::vector<Figure> all;
    for (uint32_t phases = 1; phases <= 4; ++phases) {
        all.push_back({fmt::format("cycles a tile product, {} of 4 phases", phases), 16.0 * phases,
                       cycles_a_tile_product(card, phases)});
    }
    all.push_back({"vector lanes a cycle", 32, vector_lanes_a_cycle(card)});
    all.push_back({"bytes a cycle on a link", blackhole ? 64.0 : 32.0, link_bytes_a_cycle(card)});
    const double peak = peak_gigabytes_a_second(card);
    all.push_back({fmt::format("GB/s from DRAM to neighbours (92% of {})", peak), kDramShare * peak,
                   dram_read_by_neighbours(card)});
    if (card == Card::N150) {
        all.push_back({"GB/s from DRAM to 48 random cores, NoC 0", 200.3, dram_read_by_strangers(card, 0), false});
        all.push_back({"GB/s from DRAM to 48 random cores, NoC 1", 78.2, dram_read_by_strangers(card, 1), false});
    }
    return all;
}

}  // namespace npu::micro
