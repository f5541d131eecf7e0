// A refusal: FastRPC's code, with its reason in words.
#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <utility>

#include "sim/hexagon/errors.h"

namespace npu::sim::hexagon {

class Failure : public std::runtime_error {
public:
    template <class... Arguments>
    Failure(int code, fmt::format_string<Arguments...> format, Arguments&&... arguments)
        : std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...)), code_(code) {}

    [[nodiscard]] int code() const { return code_; }

private:
    int code_;
};

[[noreturn]] inline void refuse(int code, const char* reason) {
    throw Failure(code, "{}", reason);
}

inline void require(bool condition, int code, const char* reason) {
    if (!condition) {
        refuse(code, reason);
    }
}

/// Of this thread. It is cut to fit.
const char* last_error();
void set_last_error(const char* reason) noexcept;

/// The C boundary. The body returns a code, or throws.
template <class Body>
int guarded(Body body) noexcept {
    try {
        return body();
    } catch (const Failure& failure) {
        set_last_error(failure.what());
        return failure.code();
    } catch (const std::exception& exception) {
        set_last_error(exception.what());
        return kFailed;
    }
}

}  // namespace npu::sim::hexagon
