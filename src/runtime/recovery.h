// Lets a target say what became of the reset that follows a broken run, for the message to the user.
#pragma once

#include <cstdint>

namespace npu {

enum class Recovery : uint8_t {
    Reset,
    Needless,  // the run failed before the device started it
    Failed,
};

/// A second base of a `Target`. One that lacks it is taken to have been reset.
class TellsRecovery {
public:
    virtual ~TellsRecovery() = default;

    /// Of the last call of `Target::reset`.
    [[nodiscard]] virtual Recovery last_recovery() const = 0;
};

}  // namespace npu
