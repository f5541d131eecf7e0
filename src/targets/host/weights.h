// Packs whole weights into panels, and reads them back.
#pragma once

#include "runtime/memory/host_memory.h"
#include "targets/host/cpu.h"

namespace npu::host {

Packing choose_packing(const InstructionSet& set, const Command& command, uint32_t slot, std::span<const View> views);

/// Releases the original as it goes, so that even the largest weight is never held twice.
void pack_weights(const Kernels& kernels, const View& weights, Layout layout, HostMemory& original, uint8_t* packed,
                  uint32_t threads);

void read_packed_weights(const Kernels& kernels, const View& weights, Layout layout, const uint8_t* packed,
                         uint64_t offset, Bytes data);

}  // namespace npu::host
