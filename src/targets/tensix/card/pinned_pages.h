// Host memory that the chip can write.
#pragma once

#include <cstddef>
#include <cstdint>

#include "targets/tensix/card/port.h"

namespace npu::tensix {

/// It must outlive the port, whose closing unpins it.
class PinnedPages {
public:
    PinnedPages();
    PinnedPages(const PinnedPages&) = delete;
    PinnedPages& operator=(const PinnedPages&) = delete;
    ~PinnedPages();

    /// Pins as much as the driver will, which may be nothing. Once each time that the port is opened.
    void pin(Port& port);
    /// If the driver refuses, the pages stay pinned until the port closes.
    void unpin(Port& port);

    [[nodiscard]] Bytes bytes() const { return pinned_; }
    [[nodiscard]] uint64_t noc_address() const { return noc_address_; }

private:
    Bytes mapping_;
    Bytes pinned_;
    uint64_t noc_address_ = 0;
};

}  // namespace npu::tensix
