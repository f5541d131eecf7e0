// Puts questions to the validator, for its tests. In their names, a label such as F3 or O8 is a fault that Linux's
// validator has had, or still has; docs/ethos-u-validator.md lists them. Each refusal stands beside an accepted twin.
#pragma once

#include <algorithm>
#include <iterator>
#include <string>

#include "targets/ethosu/stream/reader.h"
#include "targets/ethosu/stream/validator.h"
#include "unit/ethosu/stream/samples.h"

namespace npu::ethosu::samples {

inline constexpr const char* kAccepted = "accepted";
inline constexpr auto kAdd = static_cast<uint32_t>(ElementwiseMode::Add);

inline std::string verdict(const Chip& chip, ConstBytes stream) {
    try {
        validate(stream, chip);
        return kAccepted;
    } catch (const Refusal& refusal) {
        return refusal.what();
    }
}

/// Settings for one chip. Every question is put to a copy of them, followed by one operation and the stop.
struct Draft {
    explicit Draft(const Chip& npu) : chip(npu), writer(set_up(npu)) {}
    Draft(const Chip& npu, Writer settings) : chip(npu), writer(std::move(settings)) {}

    [[nodiscard]] Draft with(Code code, uint64_t value) const {
        Draft draft = *this;
        has_payload(code) ? draft.writer.address(code, value) : draft.writer.set(code, static_cast<int64_t>(value));
        return draft;
    }
    [[nodiscard]] Draft scaled(uint32_t more_precision = 0) const {
        Draft draft = *this;
        global_scale(draft.writer, more_precision);
        return draft;
    }
    [[nodiscard]] Draft without(Code code) const {
        Stream kept;
        const ConstBytes stream = writer.bytes();
        for (size_t offset = 0; offset < stream.size(); offset += read_command(stream, offset).bytes()) {
            if (const Command command = read_command(stream, offset); command.code != code) {
                std::ranges::copy(stream.subspan(offset, command.bytes()), std::back_inserter(kept));
            }
        }
        return {chip, Writer(kept)};
    }

    [[nodiscard]] Stream stream(Code code, uint32_t mode = 0) const { return with(code, mode).writer.stop().bytes(); }
    [[nodiscard]] std::string on(Code code, uint32_t mode = 0) const { return verdict(chip, stream(code, mode)); }
    [[nodiscard]] uint64_t bytes(uint32_t region, Code code, uint32_t mode = 0) const {
        return validate(stream(code, mode), chip)[region].bytes;
    }

    Chip chip;
    Writer writer;
};

}  // namespace npu::ethosu::samples
