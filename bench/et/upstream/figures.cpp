// Prints the tables of docs/et-simulator.md about upstream's kernels. Fails if the model is not within 2x of a card, or
// if an extrapolation is more than 10% off.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>

#include "bench/et/upstream/upstream.h"

namespace npu::bench::upstream {
namespace {

constexpr double clock_rate = sim::et::Chip::cycles_per_second;
/// llama-bench's defaults, which the published figures are taken to use.
constexpr uint64_t prompt = 512;
constexpr uint64_t middle_of_generation = 64;

struct Shape {
    uint64_t m, k;
    uint64_t in_a_layer;
};

constexpr Shape llama_shapes[] = {{2048, 2048, 2}, {512, 2048, 2}, {8192, 2048, 2}, {2048, 8192, 1}, {128256, 2048, 0}};

double cycles_of(Type type, uint64_t m, uint64_t k, uint64_t n) {
    return static_cast<double>(matmul_cycles({type, Type::F32, m, k, n}));
}

/// Only a batch's last token goes through the output matrix.
double qwen_rate(uint64_t tokens, uint64_t position) {
    const double cycles =
        28 * static_cast<double>(qwen_layer_cycles(tokens, position)) + cycles_of(Type::Q8_0, 151936, 1024, 1);
    return static_cast<double>(tokens) * clock_rate / cycles;
}

double llama_matmul_rate(Type type, uint64_t tokens) {
    double cycles = 0;
    for (const Shape& shape : llama_shapes) {
        cycles += shape.in_a_layer == 0
                      ? cycles_of(type, shape.m, shape.k, 1)
                      : 16.0 * static_cast<double>(shape.in_a_layer) * cycles_of(type, shape.m, shape.k, tokens);
    }
    return static_cast<double>(tokens) * clock_rate / cycles;
}

bool compare(const char* what, double modelled, double on_a_card) {
    fmt::print("| {} | {:.1f} | {} | {:.2f} |\n", what, modelled, on_a_card, modelled / on_a_card);
    std::fflush(stdout);
    return modelled <= 2 * on_a_card && on_a_card <= 2 * modelled;
}

bool print_qwen_rates() {
    fmt::print("| tokens/s | modelled | on a card | ratio |\n|---|--:|--:|--:|\n");
    const bool within[] = {
        compare("Qwen3-0.6B Q8_0, decode", qwen_rate(1, middle_of_generation), 19.1),
        compare("Qwen3-0.6B Q8_0, prompt", qwen_rate(prompt, prompt), 87),
    };
    return std::ranges::all_of(within, std::identity());
}

bool print_llama_rates() {
    fmt::print("| tokens/s | modelled | on a card | ratio |\n|---|--:|--:|--:|\n");
    const bool within[] = {
        compare("Llama-3.2-1B Q8_0, prompt, matmuls only", llama_matmul_rate(Type::Q8_0, prompt), 95),
        compare("Llama-3.2-1B Q4_0, prompt, matmuls only", llama_matmul_rate(Type::Q4_0, prompt), 234),
        compare("Llama-3.2-1B F16, decode, matmuls only", llama_matmul_rate(Type::F16, 1), 4.2),
    };
    return std::ranges::all_of(within, std::identity());
}

bool print_shapes() {
    fmt::print("| weights | M x K | N = 1 | 2 | 16 | 17 | 64 | 512 |\n|---|---|--:|--:|--:|--:|--:|--:|\n");
    for (const Type type : {Type::F16, Type::Q8_0, Type::Q4_0}) {
        for (const Shape& shape : llama_shapes) {
            fmt::print("| {} | {} x {} |", name_of(type), shape.m, shape.k);
            for (const uint64_t n : {1, 2, 16, 17, 64, 512}) {
                const char* mark = is_too_large({type, Type::F32, shape.m, shape.k, n}) ? "*" : "";
                fmt::print(" {1}{0:.0f}{1} |", cycles_of(type, shape.m, shape.k, n) / 1000, mark);
            }
            fmt::print("\n");
            std::fflush(stdout);
        }
    }
    return true;
}

bool print_extrapolations() {
    constexpr Matmul cases[] = {
        {Type::F16, Type::F32, 2048, 2048, 33},  {Type::F16, Type::F32, 128256, 2048, 1},
        {Type::Q8_0, Type::F32, 2048, 2048, 17}, {Type::Q8_0, Type::F32, 128256, 2048, 1},
        {Type::Q4_0, Type::F32, 512, 2048, 52},  {Type::Q4_0, Type::F32, 2048, 2048, 384},
    };
    fmt::print("| weights | M x K x N | simulated | extrapolated | error |\n|---|---|--:|--:|--:|\n");
    bool close = true;
    for (const Matmul& matmul : cases) {
        const auto simulated = static_cast<double>(simulated_cycles(matmul, engine_for(matmul)));
        const auto extrapolated = static_cast<double>(matmul_cycles(matmul));
        const double error = extrapolated / simulated - 1;
        fmt::print("| {} | {} x {} x {} | {:.0f} | {:.0f} | {:+.1f}% |\n", name_of(matmul.weight), matmul.m, matmul.k,
                   matmul.n, simulated / 1000, extrapolated / 1000, 100 * error);
        std::fflush(stdout);
        close = close && std::abs(error) <= 0.1;
    }
    return close;
}

int print_tables(int argc, char** argv) {
    CLI::App app("Upstream's ET kernels on our simulator. Cycles are modelled, and in thousands.");
    const std::map<std::string, bool (*)()> printers{{"qwen", print_qwen_rates},
                                                     {"llama", print_llama_rates},
                                                     {"shapes", print_shapes},
                                                     {"extrapolations", print_extrapolations}};
    std::vector<std::string> tables;
    app.add_option("tables", tables, "Which to print")->required()->check(CLI::IsMember(printers));
    CLI11_PARSE(app, argc, argv);
    bool good = true;
    for (const std::string& table : tables) {
        good = printers.at(table)() && good;
        fmt::print("\n");
    }
    return good ? 0 : 1;
}

}  // namespace
}  // namespace npu::bench::upstream

int main(int argc, char** argv) {
    try {
        return npu::bench::upstream::print_tables(argc, argv);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}
