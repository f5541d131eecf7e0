// Ties commands to the memory where their tensors lie now, and packs their weights at first use.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/memory/buffer.h"

namespace npu {

class Binding {
public:
    /// The executable for these valid commands, which is made again only if a weight has moved. Every call passes the
    /// same arguments, and the caller holds the device's turn.
    Executable& update(Device& device, std::span<const Command> commands, std::span<const View> views,
                       const Buffers& buffers);

private:
    std::unique_ptr<Executable> executable_;
    std::vector<uint64_t> generations_;
};

}  // namespace npu
