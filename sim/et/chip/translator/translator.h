// Translates runs of decoded instructions into x86 code, which saves the interpreter's indirect call for each. It is
// used without timing only, and changes no result.
#pragma once

#include <exception>
#include <unordered_map>
#include <vector>

#include "sim/et/chip/code.h"
#include "sim/et/chip/translator/assembler.h"

namespace npu::sim::et {

struct Form;

class Translator {
public:
    /// If the host allows no executable memory, nothing is ever translated.
    explicit Translator(Code& code);
    ~Translator();
    Translator(const Translator&) = delete;
    Translator& operator=(const Translator&) = delete;

    void forget();

    /// Runs whole blocks while `budget` is positive, and takes their instructions off it. Gives what a handler would.
    /// It runs nothing if the first block can't be translated, or if the hart is not in the state that it assumes.
    const Op* run(Hart& hart, const Op* op, int64_t& budget);

    /// After such an instruction the hart's masks, rounding mode or tensor claims may have changed.
    static bool ends_block(const Op& op) { return op.unit == Unit::System || op.target == mask_registers; }

private:
    /// A way out of the straight line, written after it: to the handler of `op` and back to `resume`, or without
    /// `resume` to `op`, or without either to the instruction that a handler gave.
    struct Detour {
        uint8_t* jump;
        const Op* op;
        int32_t unexecuted;
        const uint8_t* resume;
    };

    using Entry = const Op* (*)(Hart* hart, const uint8_t* block, int64_t* budget);

    static const Op* call_handler(Hart& hart, const Op* op, Translator& translator) noexcept;

    void write_shared_code();
    const uint8_t* translate(const Op* first);
    void write_conditions(const Op* first, const std::vector<const Form*>& forms);
    void write_instruction(const Op* op, const Form* form, int32_t unexecuted);
    void write_jump_to_register(const Op* op);
    void write_call(const Op* op, int32_t unexecuted, const uint8_t* resume);
    void write_link(const Op* target);
    void refund(int32_t instructions);
    [[nodiscard]] x86::Operand pointer_to(const Op* op) const;

    Code& code_;
    uint8_t* memory_ = nullptr;
    x86::Assembler out_;
    Entry enter_ = nullptr;
    const uint8_t* leave_ = nullptr;
    const uint8_t* dispatch_ = nullptr;
    const uint8_t* call_ = nullptr;
    uint8_t* first_block_ = nullptr;
    SparseArray<const uint8_t*> blocks_{Code::window_bytes / 4};
    std::unordered_multimap<const Op*, uint8_t*> unlinked_;
    std::vector<Detour> detours_;
    std::exception_ptr fault_;
};

}  // namespace npu::sim::et
