// Models products at whisper-large's shapes, and prints their share of the matrix units' or DRAM's peak as a Markdown
// table.
#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "runtime/memory/range.h"
#include "runtime/settings.h"
#include "targets/tensix/simulation.h"

namespace npu::tensix {
namespace {

using Model = sim::tensix::Card;

/// A product of one input takes about as long as a few launches, and a graph has hundreds to a launch.
constexpr uint32_t kRepeats = 10;

struct Problem {
    uint32_t columns, depth, rows;
};

/// The encoder's products over 1,500 frames; then the decoder's for one token, and its logits.
constexpr Problem kProblems[] = {{1280, 1280, 1500}, {5120, 1280, 1500}, {1280, 5120, 1500}, {1280, 1280, 1},
                                 {5120, 1280, 1},    {1280, 5120, 1},    {51'866, 1280, 1}};

/// Of one of `repeats` in a program, with a barrier before each. The model's time does not depend on the data.
double modelled_seconds(Target& target, const Problem& problem, uint32_t repeats) {
    BoundProgram program;
    std::vector<std::unique_ptr<Memory>> memories;
    const auto add = [&](Type type, uint32_t width, uint32_t height) {
        View view = {.buffer = static_cast<uint32_t>(memories.size()), .type = type, .shape = {width, height, 1, 1}};
        view.constant = type == Type::F16 ? 1 : 0;
        make_dense(view);
        program.memories.push_back(memories.emplace_back(target.allocate(extent_of(view).size())).get());
        program.views.push_back(view);
        return view.buffer;
    };
    Command command = {.op = Op::MatMul, .flags = command_flag::kBarrier};
    command.source[matmul_slot::kWeights] = add(Type::F16, problem.depth, problem.columns);
    command.source[matmul_slot::kInput] = add(Type::F32, problem.depth, problem.rows);
    command.destination = add(Type::F32, problem.columns, problem.rows);
    program.commands.assign(repeats, command);
    const Outcome outcome = target.run(*target.prepare(std::move(program)), {});
    if (outcome.kind != Outcome::Kind::Done) {
        throw std::runtime_error(outcome.cause);
    }
    return static_cast<double>(outcome.nanoseconds) / 1e9 / repeats;
}

void print_cell(Model card, const Problem& problem) {
    const auto [target, simulator] = simulate({.simulator = {.card = card, .timing = true}});
    const sim::tensix::Description chip = simulator->description();
    const double seconds = modelled_seconds(*target, problem, problem.rows == 1 ? kRepeats : 1);
    const double weights = 1.0 * problem.columns * problem.depth;
    const double peak = target->limits({}).multiply_adds_per_second[static_cast<size_t>(Type::F16)];
    const double at_peak =
        problem.rows == 1 ? weights * sizeof(uint16_t) / chip.dram_bytes_per_second : weights * problem.rows / peak;
    fmt::print(" {:.1f} us, {:.0f}% |", seconds * 1e6, 100 * at_peak / seconds);
    std::fflush(stdout);
}

}  // namespace
}  // namespace npu::tensix

int main(int argc, char** argv) try {
    using namespace npu::tensix;
    const std::map<std::string, Model> known = {
        {"p100a", Model::P100a}, {"p150", Model::P150}, {"n150", Model::N150}, {"n300", Model::N300}};
    std::vector<std::string> cards = {"p150", "n150"};
    std::vector<size_t> only;
    CLI::App options(
        "F16 weights and F32 inputs. For N = 1 the share is of DRAM's peak, and counts the weights alone.");
    options.add_option("--cards", cards)->check(CLI::IsMember(known));
    options.add_option("--only", only, "Rows of the table, from 0");
    CLI11_PARSE(options, argc, argv);

    fmt::print("| rows x depth | N | {} |\n|---|---|", fmt::join(cards, " | "));
    for (size_t i = 0; i < cards.size(); ++i) {
        fmt::print("---|");
    }
    for (size_t i = 0; const Problem& problem : kProblems) {
        if (const size_t row = i++; only.empty() || std::ranges::count(only, row) != 0) {
            fmt::print("\n| {} x {} | {} |", problem.columns, problem.depth, problem.rows);
            for (const std::string& card : cards) {
                print_cell(known.at(card), problem);
            }
        }
    }
    fmt::print("\n");
} catch (const std::exception& error) {
    fmt::print(stderr, "\n{}\n", error.what());
    return 1;
}
