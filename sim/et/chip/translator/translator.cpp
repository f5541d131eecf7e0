// Blocks of translated code, and the ways into them, between them and out of them.
//
// While it runs, rbp points to the first decoded instruction, r12 holds the budget and r13 the table of blocks. It
// leaves with the next instruction in rax.
#include "sim/et/chip/translator/translator.h"

#include <utility>

#include "sim/et/chip/translator/forms.h"

namespace npu::sim::et {
namespace {

using namespace x86;
using Kind = Form::Kind;

constexpr size_t memory_bytes = 64 << 20;
constexpr size_t longest_block = 128;
constexpr size_t most_block_bytes = 256 * (longest_block + 1);

bool never_falls_through(const Form* form) {
    return form != nullptr && (form->kind == Kind::Jump || form->kind == Kind::JumpToRegister);
}

}  // namespace

Translator::Translator(Code& code) : code_(code) {
    // NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec): code is added while earlier code runs
    void* mapping = mmap(nullptr, memory_bytes, PROT_READ | PROT_WRITE | PROT_EXEC,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping != MAP_FAILED) {
        out_.next = memory_ = static_cast<uint8_t*>(mapping);
        write_shared_code();
    }
    first_block_ = out_.next;
}

Translator::~Translator() {
    if (memory_ != nullptr) {
        munmap(memory_, memory_bytes);
    }
}

void Translator::forget() {
    out_.next = first_block_;
    blocks_.zero();
    unlinked_.clear();
}

/// No exception can unwind through translated code, so it is kept until that has been left.
const Op* Translator::call_handler(Hart& hart, const Op* op, Translator& translator) noexcept {
    try {
        return op->run(hart, op);
    } catch (...) {
        translator.fault_ = std::current_exception();
        hart.next = op;
        return nullptr;
    }
}

void Translator::write_shared_code() {
    static_assert(sizeof(Op) == 4 * sizeof(uint8_t*));
    write_constants(out_);

    enter_ = reinterpret_cast<Entry>(out_.next);
    out_.bytes({0x53, 0x55, 0x41, 0x54, 0x41, 0x55, 0x52});  // push rbx, rbp, r12, r13, rdx
    out_.load_address(rbx, at(rdi, hart_bias));
    out_.set(rbp, reinterpret_cast<uintptr_t>(code_.first()));
    out_.bytes({0x4c, 0x8b, 0x22, 0x49, 0xbd});  // mov r12, [rdx]; mov r13, ...
    out_.value(&blocks_[0]);
    out_.emit(false, 0xff, 4, direct(rsi));  // jmp rsi

    leave_ = out_.next;
    out_.bytes({0x5a, 0x4c, 0x89, 0x22});              // pop rdx; mov [rdx], r12
    out_.bytes({0x41, 0x5d, 0x41, 0x5c, 0x5d, 0x5b});  // pop r13, r12, rbp, rbx
    out_.bytes({0xc5, 0xf8, 0x77, 0xc3});              // vzeroupper; ret

    dispatch_ = out_.next;
    out_.emit(true, 0x85, rax, direct(rax));
    out_.jump_if(equal, leave_);
    out_.load(rcx, direct(rax));
    out_.emit(true, 0x2b, rcx, direct(rbp));
    out_.shift(true, right, rcx, 2);
    out_.bytes({0x49, 0x8b, 0x4c, 0x0d, 0x00});  // mov rcx, [r13 + rcx]
    out_.emit(true, 0x85, rcx, direct(rcx));
    out_.jump_if(equal, leave_);
    out_.emit(false, 0xff, 4, direct(rcx));

    call_ = out_.next;
    out_.bytes({0xc5, 0xf8, 0x77});
    out_.load_address(rdi, in_hart(0));
    out_.set(rdx, reinterpret_cast<uintptr_t>(this));
    out_.set(rax, reinterpret_cast<uintptr_t>(&call_handler));
    out_.emit(false, 0xff, 4, direct(rax));
}

Operand Translator::pointer_to(const Op* op) const {
    return at(rbp, (op - code_.first()) * static_cast<int64_t>(sizeof(Op)));
}

void Translator::refund(int32_t instructions) {
    if (instructions != 0) {
        out_.bytes({0x49, 0x81, 0xc4});  // add r12, ...
        out_.value(instructions);
    }
}

/// Until the target is translated, the jump leads to a way out.
void Translator::write_link(const Op* target) {
    const uint8_t* block = blocks_[target - code_.first()];
    uint8_t* jump = out_.jump(block);
    if (block == nullptr) {
        unlinked_.emplace(target, jump);
        out_.load_address(rax, pointer_to(target));
        out_.jump(leave_);
    }
}

/// Without `resume`, the code goes on after this.
void Translator::write_call(const Op* op, int32_t unexecuted, const uint8_t* resume) {
    out_.load_address(rsi, pointer_to(op));
    out_.call(call_);
    out_.load_address(rcx, pointer_to(op + 1));
    out_.emit(true, 0x3b, rax, direct(rcx));
    if (resume == nullptr) {
        detours_.push_back({out_.jump_if(not_equal), nullptr, unexecuted, nullptr});
    } else {
        out_.jump_if(equal, resume);
        refund(unexecuted);
        out_.jump(dispatch_);
    }
}

void Translator::write_jump_to_register(const Op* op) {
    out_.set(rax, op->immediate - code_.address_of(code_.first()));
    out_.emit(true, 0x03, rax, x_register(op->rs1));
    out_.bytes({0x48, 0xa9});  // test rax, ...
    out_.value(static_cast<uint32_t>(~(Code::window_bytes - 4)));
    uint8_t* outside = out_.jump_if(not_equal);
    out_.bytes({0x49, 0x8b, 0x4c, 0x45, 0x00});  // mov rcx, [r13 + 2 * rax]
    out_.emit(true, 0x85, rcx, direct(rcx));
    uint8_t* untranslated = out_.jump_if(equal);
    out_.set(rax, code_.address_of(op + 1));
    out_.store(x_register(op->rd), rax);
    out_.emit(false, 0xff, 4, direct(rcx));
    Assembler::aim(outside, out_.next);
    Assembler::aim(untranslated, out_.next);
    write_call(op, 0, dispatch_);
}

void Translator::write_instruction(const Op* op, const Form* form, int32_t unexecuted) {
    if (form == nullptr) {
        write_call(op, unexecuted, nullptr);
    } else if (form->kind == Kind::JumpToRegister) {
        write_jump_to_register(op);
    } else if (form->kind == Kind::Jump) {
        out_.set(rax, code_.address_of(op + 1));
        out_.store(x_register(op->rd), rax);
        write_link(op + op->immediate);
    } else if (form->kind == Kind::Branch) {
        const Op* target = op + op->immediate;
        const uint8_t* block = unexecuted == 0 ? blocks_[target - code_.first()] : nullptr;
        out_.load(rax, x_register(op->rs1));
        out_.emit(true, 0x3b, rax, x_register(op->rs2));
        if (uint8_t* jump = out_.jump_if(static_cast<Condition>(form->code), block); block == nullptr) {
            detours_.push_back({jump, target, unexecuted, nullptr});
        }
    } else if (uint8_t* miss = write_form(out_, memory_, *form, *op, code_.address_of(op))) {
        detours_.push_back({miss, op, unexecuted, out_.next});
    }
}

/// The block is left untouched unless there is budget, and the hart is as the forms assume.
void Translator::write_conditions(const Op* first, const std::vector<const Form*>& forms) {
    uint64_t float_use = 0;
    bool packed = false;
    bool rounds = false;
    for (size_t i = 0; i < forms.size(); ++i) {
        float_use |= first[i].float_use;
        packed = packed || (forms[i] != nullptr && forms[i]->packed);
        rounds = rounds || (forms[i] != nullptr && forms[i]->rounds());
    }
    const uint8_t* refusal = out_.next;
    out_.load_address(rax, pointer_to(first));
    out_.jump(leave_);
    const auto require_byte = [&](size_t offset, uint32_t value) {
        out_.emit(false, 0x80, compare, in_hart(offset));
        out_.bytes({value});
        out_.jump_if(not_equal, refusal);
    };

    blocks_[first - code_.first()] = out_.next;
    out_.bytes({0x4d, 0x85, 0xe4});  // test r12, r12
    out_.jump_if(not_greater, refusal);
    if (float_use != 0) {
        out_.set(rax, float_use);
        out_.emit(true, 0x85, rax, in_hart(offsetof(Hart, owned)));
        out_.jump_if(not_equal, refusal);
    }
    if (packed) {
        require_byte(offsetof(Hart, masks), 0xff);
    }
    if (rounds) {
        require_byte(offsetof(Hart, rounding), static_cast<uint32_t>(Rounding::NearestEven));
    }
    refund(-static_cast<int32_t>(forms.size()));
}

/// A block goes on past forward branches. It ends with a jump or a backward branch, or where its conditions may change.
const uint8_t* Translator::translate(const Op* first) {
    if (memory_ == nullptr || out_.next + most_block_bytes > memory_ + memory_bytes) {
        return nullptr;
    }
    std::vector<const Form*> forms;
    for (const Op* op = first; forms.size() < longest_block && code_.decode_ahead(op); ++op) {
        forms.push_back(find_form(code_.word_of(op)));
        if (ends_block(*op) || never_falls_through(forms.back()) || (op->unit == Unit::Branch && op->immediate <= 0)) {
            break;
        }
    }
    if (forms.empty()) {
        return nullptr;
    }

    write_conditions(first, forms);
    detours_.clear();
    for (size_t i = 0; i < forms.size(); ++i) {
        write_instruction(first + i, forms[i], static_cast<int32_t>(forms.size() - 1 - i));
    }
    if (!never_falls_through(forms.back())) {
        write_link(first + forms.size());
    }
    for (const Detour& detour : detours_) {
        Assembler::aim(detour.jump, out_.next);
        if (detour.resume != nullptr) {
            write_call(detour.op, detour.unexecuted, detour.resume);
            continue;
        }
        refund(detour.unexecuted);
        if (detour.op != nullptr) {
            write_link(detour.op);
        } else {
            out_.jump(dispatch_);
        }
    }

    const uint8_t* block = blocks_[first - code_.first()];
    for (auto [link, end] = unlinked_.equal_range(first); link != end; ++link) {
        Assembler::aim(link->second, block);
    }
    unlinked_.erase(first);
    return block;
}

const Op* Translator::run(Hart& hart, const Op* op, int64_t& budget) {
    const uint8_t* block = blocks_[op - code_.first()];
    if (block == nullptr) {
        block = translate(op);
    }
    op = block != nullptr ? enter_(&hart, block, &budget) : op;
    if (fault_ != nullptr) [[unlikely]] {
        std::rethrow_exception(std::exchange(fault_, nullptr));
    }
    return op;
}

}  // namespace npu::sim::et
