// Executes a RISC-V's instructions, and notices when it only polls.
//
// All cores share one table of decoded instructions. Each is compared with the core's own L1 as it is fetched, so
// that no write has to look for code.
#include <cstring>

#include "sim/tensix/chip/core.h"
#include "sim/tensix/coprocessor/fault.h"
#include "sim/tensix/riscv/hart.h"

namespace npu::sim::tensix {
namespace {

int32_t as_signed(uint32_t value) {
    return static_cast<int32_t>(value);
}
uint32_t high_half(int64_t product) {
    return static_cast<uint32_t>(static_cast<uint64_t>(product) >> 32);
}
uint32_t magnitude(uint32_t value) {
    return as_signed(value) < 0 ? 0 - value : value;
}

// In 64 bits, the one quotient that overflows wraps as RISC-V wants it to.
uint32_t signed_quotient(uint32_t a, uint32_t b) {
    return b == 0 ? ~0U : static_cast<uint32_t>(int64_t{as_signed(a)} / as_signed(b));
}
uint32_t signed_remainder(uint32_t a, uint32_t b) {
    return b == 0 ? a : static_cast<uint32_t>(int64_t{as_signed(a)} % as_signed(b));
}

template <class Value>
Value read_as(const uint8_t* bytes) {
    Value value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
}

// Every member function is inlined into `interpret_as`, so that the members live in the host's registers.
template <bool Timed, bool Cached>
class Interpreter {
public:
    Interpreter(Hart& hart, uint64_t limit)
        : hart_(hart),
          core_(*hart.core),
          l1_(core_.l1().bytes()),
          l1_bytes_(core_.l1().size()),
          code_(core_.code()),
          pc_(hart.pc),
          time_(hart.time),
          limit_(limit),
          idle_(hart.time) {}
    [[gnu::always_inline]] ~Interpreter() {
        hart_.pc = pc_;
        hart_.time = time_;
    }
    Interpreter(const Interpreter&) = delete;
    Interpreter& operator=(const Interpreter&) = delete;

    [[nodiscard]] uint64_t executed() const { return time_ - idle_; }

    /// False when the turn is over.
    [[gnu::always_inline]] bool step() {
        Instruction& in = code_[pc_ / 4];
        if (const auto word = read_as<uint32_t>(l1_ + pc_); in.word != word) [[unlikely]] {
            if (pc_ + 4 == l1_bytes_) {
                refuse("the program has run to the end of L1");  // Nothing else bounds straight code.
            }
            in = decode(word, pc_);
        }
        if constexpr (Timed) {
            stall(hart_.pipeline->issue(in, pc_, time_));
        }
        const uint32_t a = hart_.x[in.rs1];
        const auto b = [&] { return hart_.x[in.rs2]; };

        using enum Operation;
        switch (in.operation) {
        case Add: return set(in, a + b());
        case Sub: return set(in, a - b());
        case Sll: return set(in, a << b() % 32);
        case Slt: return set(in, static_cast<uint32_t>(as_signed(a) < as_signed(b())));
        case Sltu: return set(in, static_cast<uint32_t>(a < b()));
        case Xor: return set(in, a ^ b());
        case Srl: return set(in, a >> b() % 32);
        case Sra: return set(in, as_signed(a) >> b() % 32);
        case Or: return set(in, a | b());
        case And: return set(in, a & b());
        case Addi: return set(in, a + in.immediate);
        case Slli: return set(in, a << in.immediate % 32);
        case Slti: return set(in, static_cast<uint32_t>(as_signed(a) < as_signed(in.immediate)));
        case Sltiu: return set(in, static_cast<uint32_t>(a < in.immediate));
        case Xori: return set(in, a ^ in.immediate);
        case Srli: return set(in, a >> in.immediate % 32);
        case Srai: return set(in, as_signed(a) >> in.immediate % 32);
        case Ori: return set(in, a | in.immediate);
        case Andi: return set(in, a & in.immediate);
        case Mul: return multiply(in, a * b());
        case Mulh: return multiply(in, high_half(int64_t{as_signed(a)} * as_signed(b())));
        case Mulhsu: return multiply(in, high_half(int64_t{as_signed(a)} * b()));
        case Mulhu: return multiply(in, static_cast<uint32_t>(uint64_t{a} * b() >> 32));
        case Div: return divide(in, magnitude(a), signed_quotient(a, b()));
        case Divu: return divide(in, a, b() == 0 ? ~0U : a / b());
        case Rem: return divide(in, magnitude(a), signed_remainder(a, b()));
        case Remu: return divide(in, a, b() == 0 ? a : a % b());
        case Lb: return load<int8_t>(in, a + in.immediate);
        case Lh: return load<int16_t>(in, a + in.immediate);
        case Lw: return load<uint32_t>(in, a + in.immediate);
        case Lbu: return load<uint8_t>(in, a + in.immediate);
        case Lhu: return load<uint16_t>(in, a + in.immediate);
        case Sb: return store(a + in.immediate, static_cast<uint8_t>(b()));
        case Sh: return store(a + in.immediate, static_cast<uint16_t>(b()));
        case Sw: return store(a + in.immediate, b());
        case Beq: return branch(in, a == b());
        case Bne: return branch(in, a != b());
        case Blt: return branch(in, as_signed(a) < as_signed(b()));
        case Bge: return branch(in, as_signed(a) >= as_signed(b()));
        case Bltu: return branch(in, a < b());
        case Bgeu: return branch(in, a >= b());
        case Jal: hart_.x[in.rd] = pc_ + 4; return jump(in, in.immediate);
        case Jalr:
            hart_.x[in.rd] = pc_ + 4;
            mispredict(true);
            return jump(in, (a + in.immediate) & ~1U);
        case Fence: return fence();
        case Tensix: return resume(core_.push(hart_, in.immediate, time_));
        case Illegal: refuse("{:#010x} is not an instruction of RV32IM that a kernel may use", in.word);
        }
        __builtin_unreachable();
    }

private:
    [[gnu::always_inline]] bool next() {
        pc_ += 4;
        ++time_;
        return true;
    }

    [[gnu::always_inline]] void stall(uint64_t until) {
        idle_ += until - time_;
        time_ = until;
    }

    /// After an instruction that the coprocessor may hold up, or send back.
    [[gnu::always_inline]] bool resume(uint64_t until) {
        if (until == Coprocessor::kNever) {
            return false;
        }
        stall(std::max(until, time_));
        return next();
    }

    [[gnu::always_inline]] bool set(const Instruction& in, uint32_t value) {
        hart_.x[in.rd] = value;
        return next();
    }

    [[gnu::always_inline]] bool multiply(const Instruction& in, uint32_t value) {
        if constexpr (Timed) {
            stall(hart_.pipeline->multiply(in.rd, time_));
        }
        return set(in, value);
    }

    [[gnu::always_inline]] bool divide(const Instruction& in, [[maybe_unused]] uint32_t dividend, uint32_t value) {
        if constexpr (Timed) {
            stall(Pipeline::divide(dividend, hart_.x[in.rs2], time_));
        }
        return set(in, value);
    }

    [[gnu::always_inline]] bool fence() {
        if constexpr (Cached) {
            hart_.cache.flush();
        }
        if constexpr (Timed) {
            stall(hart_.pipeline->fence(time_));
        }
        return next();
    }

    [[gnu::always_inline]] bool loaded(const Instruction& in, uint32_t value, [[maybe_unused]] uint32_t latency) {
        if constexpr (Timed) {
            stall(hart_.pipeline->load(in.rd, latency, time_));
        }
        return set(in, value);
    }

    template <class Value>
    [[gnu::always_inline]] bool load(const Instruction& in, uint32_t address) {
        if (address % sizeof(Value) != 0) [[unlikely]] {
            refuse("a load of {} bytes from {:#x} is not aligned", sizeof(Value), address);
        }
        if (address - kPrivateBase < hart_.private_memory.size()) {
            return loaded(in, read_as<Value>(&hart_.private_memory[address - kPrivateBase]), Pipeline::kPrivateLatency);
        }
        hart_.watched[++hart_.last_load % kPollLoads] = address;
        if (address >= l1_bytes_) {
            return load_register(in, address, sizeof(Value));
        }
        core_.l1().check_load(address);
        const auto value = read_as<Value>(l1_ + address);
        const uint8_t* cached = Cached ? hart_.cache.find(l1_, address) : nullptr;
        if (cached != nullptr && read_as<Value>(cached) != value) [[unlikely]] {
            hazard("a load from L1 at {:#x} finds a stale line in the data cache: a fence is missing", address);
        }
        if constexpr (Timed) {
            stall(std::max(time_, core_.stored_at(address)));
        }
        return loaded(in, value, cached != nullptr ? Pipeline::kPrivateLatency : Pipeline::kL1Latency);
    }

    [[gnu::always_inline]] bool load_register(const Instruction& in, uint32_t address, uint32_t bytes) {
        if (bytes != 4) {
            refuse("a load of {} bytes from {:#x} reaches no memory", bytes, address);
        }
        if (address != kDrain) {
            return loaded(in, core_.load_register(address, time_), Pipeline::kRegisterLatency);
        }
        const uint64_t until = core_.drain(hart_, time_);
        if (until == Coprocessor::kNever) {
            return false;
        }
        stall(std::max(until, time_));
        return loaded(in, 0, Pipeline::kDrainLatency);
    }

    template <class Value>
    [[gnu::always_inline]] bool store(uint32_t address, Value value) {
        if (address % sizeof value != 0) [[unlikely]] {
            refuse("a store of {} bytes to {:#x} is not aligned", sizeof value, address);
        }
        if (address - kPrivateBase < hart_.private_memory.size()) {
            std::memcpy(&hart_.private_memory[address - kPrivateBase], &value, sizeof value);
            return next();
        }
        if (address >= l1_bytes_) {
            if (sizeof value != 4) {
                refuse("a store of {} bytes to {:#x} reaches no memory", sizeof value, address);
            }
            hart_.pc = pc_;
            return resume(core_.store_register(hart_, address, value, time_));
        }
        core_.l1().check_store(address);
        std::memcpy(l1_ + address, &value, sizeof value);
        if constexpr (Cached) {
            hart_.cache.drop(address);
        }
        if constexpr (Timed) {
            stall(hart_.pipeline->store_to_l1(address, time_));
            core_.note_store(address, time_);
        }
        core_.changed(address, sizeof value, time_);
        return next();
    }

    [[gnu::always_inline]] void mispredict([[maybe_unused]] bool wrong) {
        if constexpr (Timed) {
            stall(wrong ? hart_.pipeline->mispredict(time_) : time_);
        }
    }

    /// The predictor is not documented. This one expects a branch to be taken if it goes back.
    [[gnu::always_inline]] bool branch(Instruction& in, bool taken) {
        mispredict(taken != (in.immediate <= pc_));
        return taken ? jump(in, in.immediate) : next();
    }

    [[gnu::always_inline]] bool jump(Instruction& in, uint32_t target) {
        if (target >= l1_bytes_ || target % 4 != 0) [[unlikely]] {
            refuse("a jump to {:#x} leaves the instructions in L1", target);
        }
        ++time_;
        if (in.may_poll && falls_asleep(in, target)) [[unlikely]] {
            pc_ = target;
            return false;
        }
        // A turn with any other jump in it is not straight.
        loop_.end = in.may_poll ? loop_.end : kNoLoop;
        pc_ = target;
        return time_ < limit_;
    }

    /// True at the end of a whole, straight turn of a polling loop.
    [[gnu::always_inline]] bool falls_asleep(Instruction& in, uint32_t start) {
        if (loop_.end != pc_ || executed() - loop_.executed != (pc_ - start) / 4 + 1) {
            loop_ = {pc_, executed(), time_};
            return false;
        }
        if (!only_polls(&code_[start / 4], &in)) {
            in.may_poll = false;
            return false;
        }
        if (!core_.sleep(hart_, count_loads(&code_[start / 4], &in))) {
            return false;
        }
        if constexpr (Timed) {
            // What the loop waits for may have happened in this RISC-V's past, so both turns are taken back.
            stall(loop_.time - std::min(time_ - loop_.time, loop_.time));
            hart_.pipeline->rewind();
        }
        return true;
    }

    static constexpr uint32_t kNoLoop = 1;
    struct Loop {
        uint32_t end = kNoLoop;
        uint64_t executed = 0;
        uint64_t time = 0;
    };

    Hart& hart_;
    Core& core_;
    uint8_t* l1_;
    uint32_t l1_bytes_;
    Instruction* code_;
    uint32_t pc_;
    uint64_t time_;
    uint64_t limit_;
    uint64_t idle_;  ///< Cycles up to `time_` in which this turn issued nothing.
    Loop loop_;
};

template <bool Timed, bool Cached>
uint64_t interpret_as(Hart& hart, uint64_t limit) {
    Interpreter<Timed, Cached> interpreter(hart, limit);
    while (interpreter.step()) {
    }
    return interpreter.executed();
}

}  // namespace

uint64_t interpret(Hart& hart, uint64_t limit) {
    if (hart.core->architecture().blackhole) {
        return hart.pipeline ? interpret_as<true, true>(hart, limit) : interpret_as<false, true>(hart, limit);
    }
    return hart.pipeline ? interpret_as<true, false>(hart, limit) : interpret_as<false, false>(hart, limit);
}

}  // namespace npu::sim::tensix
