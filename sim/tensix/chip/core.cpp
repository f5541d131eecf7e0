// A tile's registers, and the sleeping and waking of its RISC-Vs.
#include "sim/tensix/chip/core.h"

#include <fmt/format.h>

#include "sim/tensix/chip/chip.h"

namespace npu::sim::tensix {
namespace {

constexpr const char* kNames[] = {"BRISC", "TRISC0", "TRISC1", "TRISC2", "NCRISC"};

// TensixTile/SoftReset.md and DebugTimestamper.md.
constexpr uint32_t kSoftReset = 0xFFB1'21B0;
constexpr uint32_t kResetBits[] = {1U << 11, 1U << 12, 1U << 13, 1U << 14, 1U << 18};
constexpr uint32_t kAllHeld = 0x4'7800;
constexpr uint32_t kDefaultStarts[] = {0, 0x6000, 0xA000, 0xE000, 0x1'2000};
constexpr uint32_t kClockLow = 0xFFB1'21F0;
constexpr uint32_t kClockHigh = 0xFFB1'21F4;
constexpr uint32_t kClockHighLatched = 0xFFB1'21F8;
constexpr uint32_t kDstClockGating = 0xFFB1'2240;  // Blackhole.

// Six words on either chip: the TRISCs' starts, their enables, NCRISC's start, and its enable. Wormhole has them in
// the coprocessor's configuration.
constexpr uint32_t kBlackholeStarts = 0xFFB1'2228;
constexpr uint32_t kWormholeStarts = 0xFFEF'0000 + 4 * 158;
enum StartWord : uint32_t { kTriscEnables = 3, kNcriscStart, kNcriscEnable };

// A turn is long, so that the host's caches stay warm. With timing, it is short enough for `note_store` to remember it.
constexpr uint64_t kTurnCycles = 100'000;
constexpr uint64_t kTimedTurnCycles = 256;
constexpr uint64_t kShortestTurn = 64;
constexpr uint32_t kTurnBits = 13;
constexpr uint32_t kDelayBits = 13;

// On average, a polling loop loads a word half a turn after it has changed.
constexpr uint64_t kHalfPoll = 4;
// Registers and private memory start with what was there. This is no address that reaches anything.
constexpr uint8_t kRubbish = 0xA5;

Coprocessor::Options coprocessor_options(const Chip& chip, uint32_t index) {
    Coprocessor::Options options;
    options.blackhole = chip.architecture().blackhole;
    options.broken_matrix = chip.options().defect == Defect::Matrix;
    options.seed = chip.options().seed == 0 ? 0 : (chip.options().seed << 8 | index) | uint64_t{1} << 63;
    return options;
}

uint32_t own_thread(const Hart& hart) {
    if (hart.riscv == kNcrisc) {
        refuse("NCRISC cannot reach the coprocessor");
    }
    return hart.riscv == kBrisc ? 0 : hart.riscv - kTrisc0;
}

}  // namespace

Core::Core(Chip& chip, uint32_t index)
    : chip_(chip),
      index_(index),
      l1_(chip.architecture().l1_bytes),
      coprocessor_(coprocessor_options(chip, index), l1_),
      nius_{Niu(*this, 0), Niu(*this, 1)},
      soft_reset_(kAllHeld) {
    for (uint32_t riscv = 0; riscv < kRiscvs; ++riscv) {
        harts_[riscv].riscv = static_cast<Riscv>(riscv);
        harts_[riscv].core = this;
    }
}

const Architecture& Core::architecture() const {
    return chip_.architecture();
}

Instruction* Core::code() {
    return chip_.code();
}

std::string Core::name() const {
    const uint32_t coordinates = chip_.grid().coordinates_of(index_);
    return fmt::format("core ({},{})", coordinates % 64, coordinates / 64);
}

std::string Core::name(Riscv riscv, uint32_t pc) const {
    return fmt::format("{}, {}, pc {:#x}", name(), kNames[riscv], pc);
}

std::string Core::wait_of(const Hart& hart) const {
    std::string what;
    if (hung_ && hart.state != Hart::State::Held) {
        what = "hangs";
    } else if (hart.state == Hart::State::Blocked) {
        what = "waits for the coprocessor: " + coprocessor_.blocked_on(hart.blocked_thread);
    } else if (hart.state == Hart::State::Polling) {
        what = hart.watches == 0 ? "loops for ever" : fmt::format("polls {:#x}", hart.watch(0));
    } else {
        return {};
    }
    return fmt::format("{} at pc {:#x} {}", kNames[hart.riscv], hart.pc, what);
}

uint64_t Core::run(Hart& hart) {
    hart.on_agenda = false;
    if (hart.state != Hart::State::Ready || hung_) {
        return 0;
    }
    uint64_t turn = chip_.options().timing ? kTimedTurnCycles : kTurnCycles;
    if (chip_.delays().on()) {
        turn = std::min(turn, kShortestTurn + chip_.delays().draw(kTurnBits));
    }
    const uint64_t executed = interpret(hart, hart.time + turn);
    if (hart.state == Hart::State::Ready) {
        schedule(hart);
    }
    return executed;
}

void Core::schedule(Hart& hart) {
    hart.state = Hart::State::Ready;
    if (!hart.on_agenda) {
        hart.on_agenda = true;
        hart.time += chip_.delays().draw(kDelayBits);
        chip_.agenda().add({.time = hart.time, .hart = &hart});
    }
}

void Core::reset() {
    for (Hart& hart : harts_) {
        hart.state = Hart::State::Held;
        hart.on_agenda = false;
    }
    for (Niu& niu : nius_) {
        niu.reset();
    }
    coprocessor_.reset();
    l1_.forget();
    gather_watches();
    hung_ = false;
    soft_reset_ = kAllHeld;
    starts_ = {};
}

uint32_t Core::load_register(uint32_t address, uint64_t time) {
    if (const uint32_t noc = (address - kNiuBase) / kNiuStride; noc < kNocs) {
        return nius_[noc].load(address % kNiuStride);
    }
    return load_control(address, time);
}

uint64_t Core::store_register(Hart& hart, uint32_t address, uint32_t value, uint64_t time) {
    if (address == kInstructionFifo) {
        return push(hart, value, time);
    }
    if (const uint32_t noc = (address - kNiuBase) / kNiuStride; noc < kNocs) {
        nius_[noc].store(address % kNiuStride, value, hart, time);
        return time;
    }
    const uint32_t thread = (address - kInstructionFifo) / kInstructionFifoStride;
    if (hart.riscv == kBrisc && thread < Coprocessor::kThreads && address % kInstructionFifoStride == 0) {
        return push_to(hart, thread, value, time);
    }
    const uint32_t start = (address - kWormholeStarts) / 4;
    if (!architecture().blackhole && hart.riscv != kNcrisc && start < starts_.size()) {
        starts_[start] = value;
    } else if (address == kSoftReset && (value & kResetBits[hart.riscv]) != 0) {
        refuse("a RISC-V that puts itself in reset is not modelled");
    } else if (address != kDrain) {  // A store there only keeps the load behind earlier instructions.
        store_control(address, value, time);
    }
    return time;
}

uint64_t Core::push(Hart& hart, uint32_t instruction, uint64_t time) {
    return push_to(hart, own_thread(hart), instruction, time);
}

uint64_t Core::push_to(Hart& hart, uint32_t thread, uint32_t instruction, uint64_t time) {
    const uint64_t until = coprocessor_.push(thread, instruction, time);
    if (until == Coprocessor::kNever) {
        block(hart, thread);
    } else if (any_blocked_) {
        any_blocked_ = false;
        for (Hart& other : harts_) {
            if (other.state == Hart::State::Blocked) {
                schedule(other);
            }
        }
    }
    return until;
}

uint64_t Core::drain(Hart& hart, uint64_t time) {
    if (hart.riscv == kBrisc) {
        refuse("only a TRISC can wait for its thread to drain");
    }
    const uint64_t until = coprocessor_.drain(own_thread(hart), time);
    if (until == Coprocessor::kNever) {
        block(hart, own_thread(hart));
    }
    return until;
}

void Core::block(Hart& hart, uint32_t thread) {
    hart.state = Hart::State::Blocked;
    hart.blocked_thread = thread;
    any_blocked_ = true;
}

uint32_t Core::load_control(uint32_t address, uint64_t time) {
    const uint32_t start = (address - kBlackholeStarts) / 4;
    if (architecture().blackhole && start < starts_.size()) {
        return starts_[start];
    }
    switch (address) {
    case kSoftReset: return soft_reset_;
    case kClockLow: clock_high_ = static_cast<uint32_t>(time >> 32); return static_cast<uint32_t>(time);
    case kClockHigh: return static_cast<uint32_t>(time >> 32);
    case kClockHighLatched: return clock_high_;
    default: refuse("a load from {:#x} reaches nothing that is modelled", address);
    }
}

void Core::store_control(uint32_t address, uint32_t value, uint64_t time) {
    const uint32_t start = (address - kBlackholeStarts) / 4;
    if (architecture().blackhole && start < starts_.size()) {
        starts_[start] = value;
    } else if (address == kSoftReset && (value & ~kAllHeld) == 0) {
        set_soft_reset(value, time);
    } else if (!architecture().blackhole || address != kDstClockGating || value != 0) {
        refuse("a store of {:#x} to {:#x} reaches nothing that is modelled", value, address);
    }
}

void Core::set_soft_reset(uint32_t value, uint64_t time) {
    soft_reset_ = value;
    for (Hart& hart : harts_) {
        if ((value & kResetBits[hart.riscv]) != 0) {
            hart.state = Hart::State::Held;
        } else if (hart.state == Hart::State::Held && !chip_.has(Defect::Boot, index_)) {
            start(hart, time);
        }
    }
    gather_watches();
    if (value == kAllHeld) {
        for (Niu& niu : nius_) {
            niu.abandon();
        }
    }
}

void Core::start(Hart& hart, uint64_t time) {
    hart.pc = kDefaultStarts[hart.riscv];
    if (hart.riscv == kNcrisc) {
        hart.pc = (starts_[kNcriscEnable] & 1) != 0 ? starts_[kNcriscStart] : hart.pc;
    } else if (hart.riscv != kBrisc && (starts_[kTriscEnables] >> own_thread(hart) & 1) != 0) {
        hart.pc = starts_[own_thread(hart)];
    }
    if (hart.pc >= l1_.size() || hart.pc % 4 != 0) {
        refuse("{} would start at {:#x}, which is no instruction in L1", kNames[hart.riscv], hart.pc);
    }
    hart.x.fill(kRubbish * 0x0101'0101U);
    hart.x[0] = 0;
    hart.private_memory.assign(architecture().private_bytes[hart.riscv], kRubbish);
    hart.cache.flush();
    if (chip_.options().timing) {
        hart.pipeline = std::make_unique<Pipeline>(architecture(), hart.riscv);
    }
    hart.time = time;
    schedule(hart);
}

bool Core::sleep(Hart& hart, uint32_t loads) {
    hart.watches = loads;
    for (uint32_t age = 0; age < loads; ++age) {
        if (hart.watch(age) >= kClockLow && hart.watch(age) <= kClockHighLatched) {
            return false;
        }
    }
    hart.state = Hart::State::Polling;
    gather_watches();
    return true;
}

void Core::register_changed(uint32_t address) {
    if (watches_registers_) {
        wake_pollers(address, 4, chip_.agenda().now());
    }
}

void Core::wake_pollers(uint32_t address, uint32_t bytes, uint64_t time) {
    for (Hart& hart : harts_) {
        for (uint32_t age = 0; hart.state == Hart::State::Polling && age < hart.watches; ++age) {
            const uint32_t word = hart.watch(age) & ~3U;
            if (word < address + bytes && address < word + 4) {
                hart.time = time > hart.time ? time + kHalfPoll : hart.time;
                schedule(hart);
                gather_watches();
            }
        }
    }
}

void Core::gather_watches() {
    watched_start_ = l1_.size();
    watched_end_ = 0;
    watches_registers_ = false;
    for (const Hart& hart : harts_) {
        for (uint32_t age = 0; hart.state == Hart::State::Polling && age < hart.watches; ++age) {
            if (const uint32_t word = hart.watch(age) & ~3U; word < l1_.size()) {
                watched_start_ = std::min(watched_start_, word);
                watched_end_ = std::max(watched_end_, word + 4);
            } else {
                watches_registers_ = true;
            }
        }
    }
}

}  // namespace npu::sim::tensix
