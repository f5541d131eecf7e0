// The host's ggml, as functions found by name. The plugin links to none of it, since hosts differ, and Python loads
// ggml with its symbols hidden from other libraries.
#pragma once

#include <string>

namespace npu::ggml {

class Library {
public:
    /// The ggml that the code at this address uses. It stays loaded from then on. Throws if there is none.
    static Library of_caller(const void* address);

    /// `handle` is from dlopen.
    explicit Library(void* handle) : handle_(handle) {}

    /// Null if the host has no such function.
    template <class Function>
    Function* find(const char* name) const {
        return reinterpret_cast<Function*>(symbol(name));
    }

    /// Throws if the host has no such function.
    template <class Function>
    Function* get(const char* name) const {
        return reinterpret_cast<Function*>(required_symbol(name));
    }

    /// The arguments must have the very types that the function takes.
    template <class Result, class... Arguments>
    Result call(const char* name, Arguments... arguments) const {
        return get<Result(Arguments...)>(name)(arguments...);
    }

    [[nodiscard]] bool has(const char* name) const { return symbol(name) != nullptr; }
    [[nodiscard]] bool is_same(const Library& other) const { return handle_ == other.handle_; }
    [[nodiscard]] std::string version() const;

private:
    void* symbol(const char* name) const;
    void* required_symbol(const char* name) const;

    void* handle_;
};

}  // namespace npu::ggml
