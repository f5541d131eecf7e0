// Finds an NPU in a flattened device tree, by the binding arm,ethos.yaml of Linux 7.3.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "runtime/target.h"
#include "targets/ethosu/chip.h"

namespace npu::ethosu {

/// As the CPU sees it. Its end fits in 64 bits.
struct PhysicalRange {
    uint64_t address = 0;
    uint64_t size = 0;

    bool operator==(const PhysicalRange&) const = default;
};

/// Its interrupt and clocks are checked and not kept, since Linux handles them for UIO.
struct NpuNode {
    std::string path;
    Product product = Product::U65;
    PhysicalRange registers;
    std::optional<PhysicalRange> sram;
    /// From `memory-region`, which Linux's driver has no need of and its binding lacks.
    std::optional<PhysicalRange> reserved_memory;
};

/// The first NPU that is enabled. Throws for a corrupt tree, and names any property that is missing or wrong.
NpuNode find_npu(ConstBytes tree);
NpuNode find_npu(const std::filesystem::path& tree);

}  // namespace npu::ethosu
