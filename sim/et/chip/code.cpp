// The decoder. Whatever a decoded instruction can fall or jump to has a handler, so the interpreter checks no pc.
#include "sim/et/chip/code.h"

#include <algorithm>
#include <cstring>

#include "sim/et/chip/encoding.h"
#include "sim/et/chip/engine.h"
#include "sim/et/chip/fault.h"

namespace npu::sim::et {
namespace {

const Encoding& find_encoding(uint32_t word) {
    for (const auto family : {integer_encodings(), transfer_encodings(), float_encodings(), system_encodings()}) {
        for (const Encoding& encoding : family) {
            if ((word & encoding.pattern.mask) == encoding.pattern.match) {
                return encoding;
            }
        }
    }
    if (field(word, 0, 2) != 3 && field(word, 0, 16) != 0) {
        not_modelled("compressed instructions", word);
    }
    trap(Cause::IllegalInstruction, word);
}

/// The low 12 bits repeat the last digit of the upper 20, rounded, so that thirds and fifths come out well.
uint32_t upper_float(uint32_t word) {
    const uint32_t digit = field(word, 12, 4);
    return (word & 0xffff'f000) | digit << 8 | digit << 4 | (digit + digit / 8);
}

int64_t immediate_of(uint32_t word, Immediate kind) {
    const auto bits = [word](uint32_t first, uint32_t count, uint32_t to) { return field(word, first, count) << to; };
    switch (kind) {
    case Immediate::Word: return word;
    case Immediate::I: return sign_extend(bits(20, 12, 0), 12);
    case Immediate::S: return sign_extend(bits(7, 5, 0) | bits(25, 7, 5), 12);
    case Immediate::B: return sign_extend(bits(8, 4, 1) | bits(25, 6, 5) | bits(7, 1, 11) | bits(31, 1, 12), 13);
    case Immediate::U: return bits(12, 20, 12);
    case Immediate::J: return sign_extend(bits(21, 10, 1) | bits(20, 1, 11) | bits(12, 8, 12) | bits(31, 1, 20), 21);
    case Immediate::Packed: return sign_extend(bits(20, 5, 0) | bits(27, 5, 5), 10);
    case Immediate::Byte: return bits(12, 3, 0) | bits(20, 5, 3);
    case Immediate::UpperInteger: return sign_extend(bits(12, 20, 0), 20);
    case Immediate::UpperFloat: return upper_float(word);
    }
    return 0;
}

void describe_operands(Op& op, const char* operands, uint32_t word) {
    const uint8_t numbers[] = {op.rd, op.rs1, op.rs2, op.rs3};
    uint32_t sources = 0;
    op.target = discarded_register;
    for (uint32_t place = 0; operands[place] != 0; ++place) {
        const char file = operands[place];
        const bool written = place == 0 && file != 's';
        uint8_t number = numbers[place];
        if (file == '-') {
            continue;
        }
        if (file == 'm') {
            if (number >= 8) {
                trap(Cause::IllegalInstruction, word);
            }
            number = mask_registers;
        } else if (file != 'x') {
            op.float_use |= any_use(1U << number) | (written ? writes_to(1U << number) : 0);
            number += first_float_register;
        } else if (written && number == 0) {
            op.rd = number = discarded_register;
        }
        (written ? op.target : op.sources[sources++]) = number;
    }
}

}  // namespace

uint32_t Code::fetch(uint64_t address) const {
    uint32_t word = 0;
    std::memcpy(&word, dram_.bytes(address, 4).data(), 4);
    return word;
}

bool Code::refresh(uint64_t entry) {
    const uint64_t origin = entry / 4 * 4 - window_bytes / 2;
    const auto is_current = [&](uint64_t index) {
        return ops_[index].run == decode_first || words_[index] == fetch(origin + 4 * index);
    };
    if (origin == origin_ && std::ranges::all_of(reached_, is_current)) {
        return false;
    }
    for (const uint32_t index : reached_) {
        ops_[index] = {};
    }
    reached_.clear();
    origin_ = origin;
    return true;
}

const Op* Code::reach(uint64_t address) {
    if (!Dram::contains(address, 4)) {
        trap(Cause::FetchFault, address);
    }
    if (address % 4 != 0) {
        not_modelled("compressed instructions", address);
    }
    if (address - origin_ >= window_bytes) {
        not_modelled("code more than 8 MB from the entry point", address);
    }
    const auto index = static_cast<uint32_t>((address - origin_) / 4);
    if (ops_[index].run == nullptr) {
        reached_.push_back(index);
        ops_[index].run = decode_first;
    }
    return &ops_[index];
}

const Op* Code::decode_first(Hart& hart, const Op* op) {
    Code& code = hart.engine->code;
    code.decode(code.address_of(op));
    hart.engine->uncount_instruction();
    return op;
}

bool Code::decode_ahead(const Op* op) {
    try {
        if (op->run == decode_first) {
            decode(address_of(op));
        }
        return true;
    } catch (const Fault&) {
        return false;
    }
}

void Code::decode(uint64_t address) {
    const uint32_t word = fetch(address);
    const Encoding& encoding = find_encoding(word);

    Op op{};
    op.run = encoding.run;
    op.unit = encoding.unit;
    op.rd = field(word, 7, 5);
    op.funct3 = field(word, 12, 3);
    op.rs1 = field(word, 15, 5);
    op.rs2 = field(word, 20, 5);
    op.rs3 = field(word, 27, 5);
    op.immediate = static_cast<int32_t>(immediate_of(word, encoding.immediate));
    describe_operands(op, encoding.operands, word);
    if (encoding.immediate == Immediate::B || encoding.immediate == Immediate::J) {
        reach(address + op.immediate);
        op.immediate /= 4;
    }
    reach(address + 4);
    ops_[(address - origin_) / 4] = op;
    words_[(address - origin_) / 4] = word;
}

}  // namespace npu::sim::et
