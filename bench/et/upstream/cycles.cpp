// The modelled cycles of upstream's kernels, extrapolated where a whole launch would take too long to simulate.
//
// Each kernel deals its results out to the minions in equal rounds, so its time is linear in the number of rounds.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>

#include "bench/et/upstream/upstream.h"

namespace npu::bench::upstream {
namespace {

constexpr uint64_t minions = 1024;
constexpr uint64_t tile = 16;
constexpr uint64_t l3_bytes = 32 << 20;

uint64_t divide_up(uint64_t a, uint64_t b) {
    return (a + b - 1) / b;
}

/// The quantised vector kernels take a column at a time, and give each hart its rows.
bool goes_by_column(const Matmul& matmul, Engine engine) {
    return engine == Engine::Vector && matmul.weight >= Type::Q8_0;
}

/// The others give a minion 16 results, or a tile of 16 x 16.
double rounds(const Matmul& matmul, Engine engine) {
    if (goes_by_column(matmul, engine)) {
        return static_cast<double>(matmul.n * matmul.m);
    }
    const uint64_t columns = engine == Engine::Matrix ? divide_up(matmul.n, tile) : matmul.n;
    return static_cast<double>(divide_up(matmul.m * columns, tile * minions));
}

/// The Q4_0 kernel for the matrix engine is the slowest to simulate, and does the same for each block of K.
Matmul shortened(Matmul matmul) {
    if (matmul.weight == Type::Q4_0 && engine_for(matmul) == Engine::Matrix) {
        matmul.k = std::min<uint64_t>(matmul.k, 512);
    }
    return matmul;
}

/// `size` is 1 or 2. Weights that the L3 can't hold come from DRAM in every round, so their samples have fewer rows
/// and read them once. The samples of other weights have fewer columns.
Matmul sample(Matmul matmul, Engine engine, uint64_t size) {
    const uint64_t columns = engine == Engine::Matrix ? tile : 1;
    if (matmul.m * row_bytes(matmul.weight, matmul.k) > l3_bytes && matmul.m > 2 * tile * minions) {
        matmul.m = size * tile * minions;
        matmul.n = columns;
    } else {
        matmul.n = size * (goes_by_column(matmul, engine) ? 2 : columns * std::max(tile * minions / matmul.m, 1UL));
    }
    return matmul;
}

}  // namespace

uint64_t simulated_cycles(const Matmul& matmul, Engine engine) {
    static std::map<std::pair<Matmul, Engine>, uint64_t> known;
    uint64_t& cycles = known[{matmul, engine}];
    if (cycles == 0) {
        const Outcome outcome = run(matmul, engine, {.timing = true, .coherent_memory = true});
        if (!outcome.is_right(matmul.k)) {
            throw std::runtime_error(fmt::format("upstream's {} kernel at {} x {} x {} has an error of {}. {}",
                                                 name_of(matmul.weight), matmul.m, matmul.k, matmul.n, outcome.error,
                                                 outcome.launch.message));
        }
        cycles = outcome.launch.cycles;
    }
    return cycles;
}

namespace {

bool has_many_rounds(const Matmul& matmul) {
    const Engine engine = engine_for(matmul);
    return rounds(matmul, engine) > rounds(sample(matmul, engine, 2), engine);
}

uint64_t cycles_by_rounds(const Matmul& matmul) {
    const Engine engine = engine_for(matmul);
    if (!has_many_rounds(matmul)) {
        return simulated_cycles(matmul, engine);
    }
    const Matmul small = sample(matmul, engine, 1);
    const Matmul large = sample(matmul, engine, 2);
    const double share =
        (rounds(matmul, engine) - rounds(small, engine)) / (rounds(large, engine) - rounds(small, engine));
    return std::llround(std::lerp(static_cast<double>(simulated_cycles(small, engine)),
                                  static_cast<double>(simulated_cycles(large, engine)), share));
}

}  // namespace

bool is_too_large(const Matmul& matmul) {
    return shortened(matmul).k < matmul.k || has_many_rounds(matmul);
}

uint64_t matmul_cycles(const Matmul& matmul) {
    return cycles_by_rounds(shortened(matmul)) * matmul.k / shortened(matmul).k;
}

}  // namespace npu::bench::upstream
