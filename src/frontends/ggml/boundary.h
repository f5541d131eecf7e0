// What every function that the host calls has in common.
#pragma once

#include <exception>

#include "frontends/ggml/abi/tables.h"
#include "runtime/error.h"

namespace npu::ggml {

/// One of the objects that ggml lets a back end allocate: the host's fields, and out of its sight, ours.
template <class Owner>
struct Object {
    Words words = {};
    Owner* owner;

    explicit Object(Owner* of) : owner(of) {}

    /// What the host is given.
    void* handle() { return this; }
    static Owner& owner_of(void* handle) { return *static_cast<Object*>(handle)->owner; }
};

/// Runs `body`, and reports what it throws, since no exception may reach the host. Returns whether it ended well.
template <class Body>
bool guarded(Body body) noexcept {
    try {
        body();
        return true;
    } catch (const std::exception& error) {
        report(error.what());
        return false;
    }
}

}  // namespace npu::ggml
