// Where the host expects each function in its tables. The version does not tell: trees between releases differ. So the
// host is asked, by handing its public wrappers a table of numbered thunks and noting which one each calls.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string_view>

#include "frontends/ggml/abi/library.h"

namespace npu::ggml {

/// Room for any of ggml's objects that start with a table.
inline constexpr size_t kObjectWords = 32;
using Words = std::array<void*, kObjectWords>;

/// Places are in words from the start of the object.
struct Table {
    std::map<std::string_view, size_t> slots;  // by ggml's name for the function
    size_t end = 0;                            // where the object's parent stands, and then its context

    /// Does nothing if the host has no such slot.
    template <class Function>
    void set(Words& object, std::string_view name, Function* function) const {
        if (const auto slot = slots.find(name); slot != slots.end()) {
            object[slot->second] = reinterpret_cast<void*>(function);
        }
    }
};

struct Tables {
    int32_t api_version = 0;
    Table registry;
    Table device;
    Table buffer_type;
    Table buffer;
    Table backend;
};

/// Throws unless every slot of every table is accounted for.
Tables probe_tables(const Library& library);

}  // namespace npu::ggml
