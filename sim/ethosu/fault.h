// How a stream ends early.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace npu::sim::ethosu {

/// Decides the bit of STATUS. What a chip would run with wrong results, or the model lacks, counts as a parse error.
enum class Cause : uint8_t { Parse, Bus, Weights };

/// The sequencer adds the command's offset to the text.
class Fault : public std::runtime_error {
public:
    explicit Fault(const std::string& text, Cause cause = Cause::Parse) : std::runtime_error(text), cause_(cause) {}

    [[nodiscard]] Cause cause() const { return cause_; }

private:
    Cause cause_;
};

inline void require(bool condition, const char* otherwise) {
    if (!condition) {
        throw Fault(otherwise);
    }
}

/// Unwinds an operation when the NPU is reset under it.
class Interrupted : public std::exception {};

}  // namespace npu::sim::ethosu
