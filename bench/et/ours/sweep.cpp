// Models the ET-SoC-1's two ways of multiplying, and prints the table of src/targets/et/tuning.cpp: for each type, the
// fewest columns with which the matrix engine takes less time than the vector units.
#include <CLI/CLI.hpp>
#include <map>

#include "bench/et/ours/model.h"
#include "program/view.h"
#include "runtime/error.h"
#include "targets/et/weights.h"

namespace npu::et {
namespace {

constexpr uint32_t kMostColumns = 32;

uint64_t cycles_on(bool engine, const Product& product) {
    Tuning tuning = {};
    tuning.crossover.fill(engine ? 1 : kMaxExtent);
    return modelled_cycles(product, tuning);
}

uint32_t find_crossover(Product product) {
    for (product.columns = 1; product.columns < kMostColumns; ++product.columns) {
        const uint64_t vectors = cycles_on(false, product);
        const uint64_t engine = cycles_on(true, product);
        fmt::print(stderr, "{} by {}: {} cycles on the vector units, {} on the engine\n", traits(product.type).name,
                   product.columns, vectors, engine);
        if (engine < vectors) {
            break;
        }
    }
    return product.columns;
}

void sweep(Product product) {
    // Types that are packed alike run the very same code.
    std::map<std::tuple<uint8_t, uint8_t, bool, bool>, uint32_t> found;
    for (uint32_t number = 0; is_real(static_cast<Type>(number)); ++number) {
        product.type = static_cast<Type>(number);
        const PanelFormat format = PackedShape({.type = product.type}).format;
        uint32_t& crossover = found[{format.bits, format.group, format.has_offsets, format.has_half_scales}];
        crossover = crossover != 0 ? crossover : find_crossover(product);
        fmt::print("        {},  // {}\n", crossover, traits(product.type).name);
    }
}

}  // namespace
}  // namespace npu::et

int main(int argc, char** argv) try {
    npu::et::Product product = {npu::Type::F32, 2048, 2048, 1};
    CLI::App options("Finds the ET-SoC-1's crossovers on the timing model.");
    options.add_option("--rows", product.rows)->check(CLI::Range(1, 1 << 18));
    options.add_option("--depth", product.depth, "A multiple of 256")->check(CLI::Range(256, 1 << 14));
    CLI11_PARSE(options, argc, argv);
    npu::et::sweep(product);
    return 0;
} catch (const std::exception& error) {
    npu::report(error.what());
    return 1;
}
