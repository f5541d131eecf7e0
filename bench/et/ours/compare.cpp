// Models our products and upstream's at the shapes of Llama-3.2-1B, and prints them as a Markdown table.
#include <CLI/CLI.hpp>

#include "bench/et/ours/model.h"
#include "bench/et/upstream/upstream.h"
#include "runtime/error.h"

namespace npu::et {
namespace {

namespace upstream = bench::upstream;

constexpr std::pair<Type, upstream::Type> kTypes[] = {
    {Type::F16, upstream::Type::F16}, {Type::Q8_0, upstream::Type::Q8_0}, {Type::Q4_0, upstream::Type::Q4_0}};

/// Rows and depth: the queries and the output, the keys and values, the gate and up, down, and the head.
constexpr std::pair<uint32_t, uint32_t> kShapes[] = {
    {2048, 2048}, {512, 2048}, {8192, 2048}, {2048, 8192}, {128'256, 2048}};

void print_row(Type type, upstream::Type theirs, uint32_t rows, uint32_t depth, const std::vector<uint32_t>& batches) {
    fmt::print("| {} | {} x {} |", upstream::name_of(theirs), rows, depth);
    double rate = 0;
    for (const uint32_t columns : batches) {
        const auto ours = static_cast<double>(modelled_cycles({type, rows, depth, columns}));
        const upstream::Matmul peer = {theirs, upstream::Type::F32, rows, depth, columns};
        fmt::print(" {:.0f}k, {:.2f}x{} |", ours / 1e3, static_cast<double>(upstream::matmul_cycles(peer)) / ours,
                   upstream::is_too_large(peer) ? "*" : "");
        rate = 2.0 * rows * depth * columns / ours * sim::et::Chip::cycles_per_second / 1e12;
    }
    fmt::print(" {:.1f} |\n", rate);
    std::fflush(stdout);
}

}  // namespace
}  // namespace npu::et

int main(int argc, char** argv) try {
    using namespace npu::et;
    std::vector<uint32_t> batches = {1, 2, 16, 17, 64, 512};
    uint32_t most_rows = 128'256;
    CLI::App options("Each cell has our cycles, and upstream's as a multiple. A star marks an extrapolated peer.");
    options.add_option("--columns", batches)->check(CLI::Range(1, 4096));
    options.add_option("--most-rows", most_rows, "Leaves out the shapes with more");
    CLI11_PARSE(options, argc, argv);

    fmt::print("| type | rows x depth |");
    for (const uint32_t columns : batches) {
        fmt::print(" N = {} |", columns);
    }
    fmt::print(" TFLOPS at {} |\n|---|---|---|", batches.back());
    for (size_t i = 0; i < batches.size(); ++i) {
        fmt::print("---|");
    }
    fmt::print("\n");
    for (const auto& [ours, theirs] : kTypes) {
        for (const auto& [rows, depth] : kShapes) {
            if (rows <= most_rows) {
                print_row(ours, theirs, rows, depth, batches);
            }
        }
    }
    return 0;
} catch (const std::exception& error) {
    npu::report(error.what());
    return 1;
}
