// Models the ET-SoC-1's two ways of multiplying, and prints the table of src/targets/et/tuning.cpp: for each type, the
// fewest columns with which the matrix engine takes less time than the vector units.
#include <map>

#include "bench/et/ours/model.h"
#include "program/view.h"
#include "runtime/error.h"
#include "targets/et/weights.h"

namespace npu::et {
namespace {

constexpr uint32_t kMostColumns = 32;

/// Rows and depth: a product of attention and one of the feed-forward, in Llama-3.2-1B.
constexpr std::pair<uint32_t, uint32_t> kShapes[] = {{2048, 2048}, {8192, 2048}};

uint64_t cycles_on(bool engine, Type type, uint32_t columns) {
    Tuning tuning = {};
    tuning.crossover.fill(engine ? 1 : kMaxExtent);
    uint64_t cycles = 0;
    for (const auto& [rows, depth] : kShapes) {
        cycles += modelled_cycles({type, rows, depth, columns}, tuning);
    }
    return cycles;
}

/// One column stays on the vector units. It is bound by DRAM either way, and they leave the input exact.
uint32_t find_crossover(Type type) {
    uint32_t columns = 2;
    for (; columns < kMostColumns; ++columns) {
        const uint64_t vectors = cycles_on(false, type, columns);
        const uint64_t engine = cycles_on(true, type, columns);
        fmt::print(stderr, "{} by {}: {} cycles on the vector units, {} on the engine\n", traits(type).name, columns,
                   vectors, engine);
        if (engine < vectors) {
            break;
        }
    }
    return columns;
}

void sweep() {
    // Types that are packed alike run the very same code.
    std::map<std::tuple<uint8_t, uint8_t, bool, bool>, uint32_t> found;
    for (uint32_t number = 0; is_real(static_cast<Type>(number)); ++number) {
        const auto type = static_cast<Type>(number);
        const PanelFormat format = PackedShape({.type = type}).format;
        uint32_t& crossover = found[{format.bits, format.group, format.has_offsets, format.has_half_scales}];
        crossover = crossover != 0 ? crossover : find_crossover(type);
        fmt::print("        {},  // {}\n", crossover, traits(type).name);
    }
}

}  // namespace
}  // namespace npu::et

int main() try {
    npu::et::sweep();
    return 0;
} catch (const std::exception& error) {
    npu::report(error.what());
    return 1;
}
