// A buffer as the DSP sees it: the host's own pages or, where caches are modelled, a copy that only maintenance moves.
#pragma once

#include "sim/hexagon/guest/linux.h"

namespace npu::sim::hexagon::guest {

inline constexpr uint32_t kLineBytes = 128;

class View {
public:
    /// Every line starts out cached, which is the worst that a chip may do.
    bool open(int file, uint32_t bytes, bool cached);
    void close();

    /// Null unless it is open.
    [[nodiscard]] uint8_t* data() const { return cache_ != nullptr ? cache_ : memory_; }

    /// Acts on every line that the range touches. One thread at a time.
    void maintain(uint32_t offset, uint32_t bytes, bool flush, bool invalidate);

private:
    uint8_t* memory_ = nullptr;
    uint8_t* cache_ = nullptr;
    uint8_t* clean_ = nullptr;  // each line as it last moved, which shows whether the DSP has changed it
    uint32_t bytes_ = 0;
};

}  // namespace npu::sim::hexagon::guest
