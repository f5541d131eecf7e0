// Moves lines between the DSP's copy of a buffer and the host's.
#include "sim/hexagon/guest/cache.h"

namespace npu::sim::hexagon::guest {
namespace {

constexpr uint32_t kLineWords = kLineBytes / sizeof(uint64_t);

struct Line {
    volatile uint64_t* memory;
    volatile uint64_t* cache;
    uint64_t* clean;

    void flush() const {
        uint64_t changes = 0;
        for (uint32_t i = 0; i < kLineWords; ++i) {
            changes |= cache[i] ^ clean[i];
        }
        for (uint32_t i = 0; changes != 0 && i < kLineWords; ++i) {
            clean[i] = cache[i];
            memory[i] = clean[i];
        }
    }

    void discard() const {
        for (uint32_t i = 0; i < kLineWords; ++i) {
            clean[i] = memory[i];
            cache[i] = clean[i];
        }
    }

    /// A chip flushes and invalidates a line in one step, so what another thread has written since the flush stays.
    void refresh() const {
        for (uint32_t i = 0; i < kLineWords; ++i) {
            const uint64_t fresh = memory[i];
            if (uint64_t stale = clean[i]; fresh != stale) {
                __atomic_compare_exchange_n(&cache[i], &stale, fresh, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
                clean[i] = fresh;
            }
        }
    }
};

uint8_t* copy_of(int file, uint32_t bytes) {
    uint8_t* pages = map_pages(bytes);
    if (pages != nullptr && call_linux(Call::ReadAt, file, pages, bytes) != static_cast<int>(bytes)) {
        unmap_pages(pages, bytes);
        return nullptr;
    }
    return pages;
}

}  // namespace

bool View::open(int file, uint32_t bytes, bool cached) {
    bytes_ = round_up(bytes, kLineBytes);
    memory_ = map_pages(bytes_, file);
    if (cached) {
        clean_ = copy_of(file, bytes_);
        cache_ = map_pages(bytes_);
    }
    if (memory_ == nullptr || (cached && (clean_ == nullptr || cache_ == nullptr))) {
        close();
        return false;
    }
    // Not from the file again, which the host may be writing. Zeros are skipped, so that they take no memory.
    for (uint32_t i = 0; cached && i < bytes_ / sizeof(uint64_t); ++i) {
        if (const uint64_t word = reinterpret_cast<uint64_t*>(clean_)[i]) {
            reinterpret_cast<uint64_t*>(cache_)[i] = word;
        }
    }
    return true;
}

void View::close() {
    unmap_pages(memory_, bytes_);
    unmap_pages(cache_, bytes_);
    unmap_pages(clean_, bytes_);
    *this = {};
}

void View::maintain(uint32_t offset, uint32_t bytes, bool flush, bool invalidate) {
    if (cache_ == nullptr || bytes == 0 || offset >= bytes_) {
        return;
    }
    const uint32_t end = bytes < bytes_ - offset ? offset + bytes : bytes_;
    for (uint32_t at = offset & ~(kLineBytes - 1); at < end; at += kLineBytes) {
        const Line line{reinterpret_cast<uint64_t*>(memory_ + at), reinterpret_cast<uint64_t*>(cache_ + at),
                        reinterpret_cast<uint64_t*>(clean_ + at)};
        if (flush) {
            line.flush();
        }
        if (flush && invalidate) {
            line.refresh();
        } else if (invalidate) {
            line.discard();
        }
    }
}

}  // namespace npu::sim::hexagon::guest
