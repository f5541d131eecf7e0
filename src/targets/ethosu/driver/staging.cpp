// Copies between buffers and a window. On arm64 a window is device memory, where the unaligned accesses of memcpy and
// the cache instructions of memset fault, so every access to it is an aligned and volatile word.
#include "targets/ethosu/driver/staging.h"

#include <cstring>

#include "program/sizes.h"

namespace npu::ethosu::driver {
namespace {

using Word = uint64_t;

/// Of each region's base. The NPU needs 16, and a longer burst of the bus then stays inside one region's place.
constexpr uint64_t kAlignment = 256;

volatile Word* words_at(const Window& window, uint64_t offset) {
    return reinterpret_cast<volatile Word*>(window.bytes.data() + offset);
}

void copy_in(ConstBytes from, volatile Word* to) {
    const std::byte* bytes = from.data();
    const size_t whole = from.size() / sizeof(Word);
    for (size_t index = 0; index < whole; ++index) {
        Word word = 0;
        std::memcpy(&word, bytes + index * sizeof(Word), sizeof(Word));
        to[index] = word;
    }
    if (const size_t rest = from.size() % sizeof(Word); rest != 0) {
        Word word = 0;
        std::memcpy(&word, bytes + whole * sizeof(Word), rest);
        to[whole] = word;
    }
}

void copy_out(const volatile Word* from, Bytes to) {
    std::byte* bytes = to.data();
    const size_t whole = to.size() / sizeof(Word);
    for (size_t index = 0; index < whole; ++index) {
        const Word word = from[index];
        std::memcpy(bytes + index * sizeof(Word), &word, sizeof(Word));
    }
    if (const size_t rest = to.size() % sizeof(Word); rest != 0) {
        const Word word = from[whole];
        std::memcpy(bytes + whole * sizeof(Word), &word, rest);
    }
}

Bytes used_part(const Job& job, uint32_t region) {
    return job.buffers[region]->memory.bytes().first(job.commands->footprint[region].bytes);
}

}  // namespace

Layout lay_out(const Job& job) {
    Layout layout;
    layout.bytes = round_up<uint64_t>(job.commands->bytes.size(), kAlignment);
    for (uint32_t region = 0; region < kRegions; ++region) {
        layout.regions[region] = layout.bytes;
        if (job.buffers[region]) {
            layout.bytes += round_up<uint64_t>(used_part(job, region).size(), kAlignment);
        }
    }
    return layout;
}

void stage(const Job& job, const Layout& layout, const Window& window) {
    copy_in(job.commands->bytes, words_at(window, 0));
    for (uint32_t region = 0; region < kRegions; ++region) {
        if (job.buffers[region]) {
            copy_in(used_part(job, region), words_at(window, layout.regions[region]));
        }
    }
}

void unstage(const Job& job, const Layout& layout, const Window& window) {
    for (uint32_t region = 0; region < kRegions; ++region) {
        if (job.writes_buffer(region)) {
            copy_out(words_at(window, layout.regions[region]), used_part(job, region));
        }
    }
}

void clear(const Window& window, uint64_t bytes) {
    volatile Word* words = words_at(window, 0);
    for (uint64_t index = 0; index < bytes / sizeof(Word); ++index) {
        words[index] = 0;
    }
}

}  // namespace npu::ethosu::driver
