// The front end: each thread's FIFO, replay buffer and wait gate, and the instructions that only set things up.
#include "sim/tensix/coprocessor/coprocessor.h"

#include "sim/tensix/coprocessor/matrix_unit.h"
#include "sim/tensix/coprocessor/packer.h"
#include "sim/tensix/coprocessor/sync_unit.h"
#include "sim/tensix/coprocessor/unpacker.h"
#include "sim/tensix/coprocessor/vector_unit.h"

namespace npu::sim::tensix {
namespace {

constexpr uint32_t kFifoDepth = 32;
constexpr uint32_t kReplayDepth = 32;
/// From a RISC-V's store to the wait gate, and from an idle thread to the load that waits for it. Estimates.
constexpr uint64_t kPushCycles = 3;
constexpr uint64_t kDrainCycles = 3;

/// A thread with what stands before its wait gate.
struct Pipe {
    explicit Pipe(bool blackhole) : thread(blackhole) {}

    struct Entry {
        uint32_t instruction;
        uint64_t time;  ///< When it reaches the gate, and later when it has left.
    };

    [[nodiscard]] bool is_blocked() const { return head != tail; }

    Thread thread;
    WaitGate gate;
    uint64_t head = 0;  ///< Counts of the entries that have left the FIFO, and that have entered.
    uint64_t tail = 0;
    std::array<Entry, kFifoDepth> fifo{};

    // REPLAY.md
    std::array<uint32_t, kReplayDepth> recorded{};
    uint32_t position = 0;
    uint32_t to_record = 0;
    bool runs_while_recording = false;
    uint32_t replayed = 0;  ///< Of the REPLAY at the head of the FIFO.

    uint32_t current = 0;  ///< For messages.
    uint64_t drains_seen = 0;
};

void set_address_counters(Thread& thread, uint32_t instruction) {
    using Adc = AddressCounters;
    const Opcode opcode = opcode_of(instruction);
    const bool sets_pairs = opcode == Opcode::SetAdcXy || opcode == Opcode::SetAdcZw;
    if (field(instruction, 21, 3) == 0 || (sets_pairs && field(instruction, 0, 4) == 0)) {
        refuse("it selects no counter");
    }
    for (unsigned unit = 0; unit < 3; ++unit) {
        if (!flag(instruction, 21 + unit)) {
            continue;
        }
        Adc& adc = thread.adcs[unit];
        if (opcode == Opcode::SetAdc) {
            adc.set(field(instruction, 18, 3), field(instruction, 0, 16));
        } else if (opcode == Opcode::SetAdcXx) {
            adc.set(Adc::kX, field(instruction, 0, 10));
            adc.set(Adc::kLastX, field(instruction, 10, 10));
        }
        const unsigned first = opcode == Opcode::SetAdcXy ? Adc::kX : Adc::kZ;
        for (unsigned i = 0; sets_pairs && i < 4; ++i) {
            if (flag(instruction, i)) {
                adc.set(first + i % 2 + i / 2 * Adc::kLastX, field(instruction, 6 + 3 * i, 3));
            }
        }
    }
}

}  // namespace

class Coprocessor::Frontend {
public:
    Frontend(const Options& options, L1& l1, Counters& counters)
        : forms_(instruction_set(options.blackhole)),
          pipes_{Pipe(options.blackhole), Pipe(options.blackhole), Pipe(options.blackhole)},
          backend_(options, l1, counters) {}

    uint64_t push(unsigned index, uint32_t instruction, uint64_t now) {
        Pipe& pipe = pipes_[index];
        if (pipe.tail - pipe.head == kFifoDepth) {
            return kNever;
        }
        // What one RISC-V has drained, it may have told the others.
        if (pipe.drains_seen != drains_ && !pipe.is_blocked()) {
            pipe.drains_seen = drains_;
            learn(pipe.thread.known, drained_);
        }
        Pipe::Entry& entry = pipe.fifo[pipe.tail++ % kFifoDepth];
        const uint64_t taken = std::max(now, entry.time);
        entry = {instruction, taken + kPushCycles};
        if (pipe.tail - pipe.head == 1) {
            run(pipe);
            while (backend_.released) {
                backend_.released = false;
                for (Pipe& other : pipes_) {
                    run(other);
                }
            }
        }
        return taken;
    }

    uint64_t drain(unsigned index, uint64_t now) {
        Pipe& pipe = pipes_[index];
        Thread& thread = pipe.thread;
        if (pipe.is_blocked() || (pipe.gate.blocks != 0 && !sync_.pass(thread, pipe.gate))) {
            return kNever;
        }
        learn(thread.known, thread.issued);
        learn(drained_, thread.known);
        backend_.l1.retire(for_l1(drained_));
        ++backend_.epoch;
        ++drains_;
        thread.unsettled = 0;
        ++thread.number;
        return std::max(now, std::max(thread.time, *std::ranges::max_element(thread.ends)) + kDrainCycles);
    }

    [[nodiscard]] std::string blocked_on(unsigned index) const {
        const Pipe& pipe = pipes_[index];
        const bool at_gate = !pipe.is_blocked() || (pipe.gate.blocks & form_of(pipe.current).blocked_by) != 0;
        if (at_gate) {
            if (pipe.gate.blocks == 0 || pipe.gate.kind == WaitGate::Kind::Units) {
                return {};
            }
            return fmt::format("Tensix thread {} waits while semaphore {} is {}", index, pipe.gate.semaphore,
                               pipe.gate.kind == WaitGate::Kind::WhileZero ? "zero" : "at its maximum");
        }
        return fmt::format("{} waits for {}", describe(pipe),
                           opcode_of(pipe.current) == Opcode::Unpacr ? "the matrix unit to give back a Src bank"
                                                                     : "an unpacker to hand over a Src bank");
    }

private:
    [[nodiscard]] const InstructionForm& form_of(uint32_t instruction) const { return forms_[instruction >> 24]; }

    [[nodiscard]] std::string describe(const Pipe& pipe) const {
        const char* name = form_of(pipe.current).name;
        return fmt::format("Tensix thread {}, {} ({:#010x})", &pipe - pipes_.data(),
                           name != nullptr ? name : "instruction", pipe.current);
    }

    /// Empties the FIFO, or stops at an instruction that has to wait for another thread.
    void run(Pipe& pipe) {
        try {
            for (; pipe.is_blocked(); ++pipe.head) {
                Pipe::Entry& entry = pipe.fifo[pipe.head % kFifoDepth];
                pipe.thread.stall_until(entry.time);
                if (!expand(pipe, entry.instruction)) {
                    return;
                }
                entry.time = pipe.thread.time;
            }
        } catch (const CoreFault& fault) {
            throw CoreFault(fault.kind, describe(pipe) + ": " + fault.what());
        }
    }

    bool expand(Pipe& pipe, uint32_t instruction) {
        if (pipe.to_record != 0) {
            if (!pipe.runs_while_recording) {
                ++pipe.thread.time;
            } else if (!issue(pipe, instruction)) {
                return false;
            }
            pipe.recorded[pipe.position++ % kReplayDepth] = instruction;
            --pipe.to_record;
            return true;
        }
        return opcode_of(instruction) == Opcode::Replay ? replay(pipe, instruction) : issue(pipe, instruction);
    }

    bool replay(Pipe& pipe, uint32_t instruction) {
        pipe.current = instruction;
        const uint32_t first = field(instruction, 14, 5);
        const uint32_t count = field(instruction, 4, 6);
        if ((instruction & ~form_of(instruction).bits) != 0 || count == 0 || count > kReplayDepth ||
            field(instruction, 0, 2) == 2) {
            refuse("it is modelled for 1 to 32 instructions, with no other bits set");
        }
        if (flag(instruction, 0)) {
            pipe.position = first;
            pipe.to_record = count;
            pipe.runs_while_recording = flag(instruction, 1);
            ++pipe.thread.time;
            return true;
        }
        for (; pipe.replayed < count; ++pipe.replayed) {
            if (!issue(pipe, pipe.recorded[(first + pipe.replayed) % kReplayDepth])) {
                return false;
            }
        }
        pipe.replayed = 0;
        return true;
    }

    /// Takes an instruction through the wait gate. False if it has to be offered again.
    bool issue(Pipe& pipe, uint32_t instruction) {
        pipe.current = instruction;
        const InstructionForm& form = form_of(instruction);
        if (form.name == nullptr) [[unlikely]] {
            refuse("this opcode is not modelled");
        }
        if ((instruction & ~form.bits) != 0) [[unlikely]] {
            refuse("bits {:#x} are reserved or not modelled", instruction & ~form.bits);
        }
        if ((pipe.gate.blocks & form.blocked_by) != 0 && !sync_.pass(pipe.thread, pipe.gate)) {
            return false;
        }
        if (form.blocked_by == block::kVector) {
            vector_.execute(pipe.thread, instruction);
        } else if (!execute(pipe, instruction)) {
            return false;
        }
        ++pipe.thread.time;
        ++pipe.thread.number;
        ++backend_.counters.instructions;
        return true;
    }

    bool execute(Pipe& pipe, uint32_t instruction) {
        Thread& thread = pipe.thread;
        switch (opcode_of(instruction)) {
        case Opcode::MvMul: return matrix_.multiply(thread, instruction);
        case Opcode::MovA2D: return matrix_.move_to_dst(thread, instruction);
        case Opcode::Unpacr: return unpackers_.unpack(thread, instruction);
        case Opcode::Pacr: packers_.pack(thread, instruction); break;
        case Opcode::ZeroAcc: matrix_.clear_dst(thread, instruction); break;
        case Opcode::SetRwc: matrix_.set_counters(thread, instruction); break;
        case Opcode::IncRwc: matrix_.add_to_counters(thread, instruction); break;
        case Opcode::SetAdc:
        case Opcode::SetAdcXx:
        case Opcode::SetAdcXy:
        case Opcode::SetAdcZw: set_address_counters(thread, instruction); break;
        case Opcode::StallWait: sync_.wait_for_units(thread, pipe.gate, instruction); break;
        case Opcode::SemWait: sync_.wait_for_semaphore(thread, pipe.gate, instruction); break;
        case Opcode::SemInit:
        case Opcode::SemPost:
        case Opcode::SemGet: sync_.change(thread, pipe.gate, instruction); break;
        case Opcode::WrCfg: configure(thread, instruction); break;
        case Opcode::SetC16: {
            const uint32_t value = field(instruction, 0, 16);
            thread.registers.write(thread.registers.form_for(field(instruction, 16, 8), value).role, value);
            break;
        }
        case Opcode::SetDmaReg: {
            uint32_t& scalar = thread.scalars[field(instruction, 1, 6)];
            const unsigned shift = 16 * field(instruction, 0, 1);
            scalar = (scalar & ~(0xffffU << shift)) | field(instruction, 8, 16) << shift;
            thread.unsettled |= uint64_t{1} << field(instruction, 1, 6);
            pipe.gate.settles &= ~(uint64_t{1} << field(instruction, 1, 6));
            break;
        }
        case Opcode::Replay: refuse("a replay buffer can't hold it");
        default: break;
        }
        return true;
    }

    void configure(Thread& thread, uint32_t instruction) {
        const uint32_t index = field(instruction, 0, 11);
        const uint32_t scalar = field(instruction, 16, 6);
        const uint32_t count = flag(instruction, 15) ? 4 : 1;
        if ((index | scalar) % count != 0) {
            refuse("128 bits must start at a multiple of four registers");
        }
        thread.registers.require(own::kState);
        thread.configured_at = thread.number;
        thread.configured = 0;
        for (uint32_t i = 0; i < count; ++i) {
            // ScalarUnit.md would let this pass, but the vendor's own kernels always wait.
            if ((thread.unsettled >> (scalar + i) & 1) != 0) {
                hazard("it reads scalar register {}, and nothing has waited for the SETDMAREG that writes it",
                       scalar + i);
            }
            const uint32_t value = thread.scalars[scalar + i];
            const RegisterForm& form = backend_.registers.form_for(index + i, value);
            if (backend_.registers.holds(form.role, value)) {
                continue;
            }
            for (unsigned unit = 0; unit < kUnits; ++unit) {
                if (flag(form.readers, unit) && backend_.used[unit] > thread.known[unit]) {
                    hazard("it changes register {} ({}), which {} may still be using: nothing has waited for it",
                           form.index, form.name, kUnitNames[unit]);
                }
            }
            backend_.registers.write(form.role, value);
            backend_.reconfigured |= form.readers;
            thread.configured |= form.readers;
        }
    }

    const InstructionSet& forms_;
    std::array<Pipe, kThreads> pipes_;
    Epochs drained_{};
    uint64_t drains_ = 0;

    Backend backend_;
    SyncUnit sync_{backend_};
    Unpackers unpackers_{backend_};
    Packers packers_{backend_};
    VectorUnit vector_{backend_};
    MatrixUnit matrix_{backend_};
};

Coprocessor::Coprocessor(const Options& options, L1& l1) : options_(options), l1_(l1) {}

Coprocessor::~Coprocessor() = default;

uint64_t Coprocessor::push(unsigned thread, uint32_t instruction, uint64_t now) {
    if (!frontend_) [[unlikely]] {
        frontend_ = std::make_unique<Frontend>(options_, l1_, counters_);
    }
    return frontend_->push(thread, instruction, now);
}

uint64_t Coprocessor::drain(unsigned thread, uint64_t now) {
    return frontend_ ? frontend_->drain(thread, now) : now;
}

std::string Coprocessor::blocked_on(unsigned thread) const {
    return frontend_ ? frontend_->blocked_on(thread) : std::string();
}

void Coprocessor::reset() {
    if (frontend_) {
        frontend_.reset();
        l1_.forget();
    }
}

}  // namespace npu::sim::tensix
