// Prints the published figures of each Tenstorrent card beside the timing model's, as a Markdown table.
#include <fmt/format.h>

#include <cstdio>
#include <exception>
#include <utility>

#include "bench/tensix/micro/figures.h"

int main() {
    using npu::sim::tensix::Card;
    constexpr std::pair<Card, const char*> kCards[] = {
        {Card::P100a, "p100a"}, {Card::P150, "p150"}, {Card::N150, "n150"}, {Card::N300, "n300, one chip"}};
    try {
        fmt::print("| card | figure | published | modelled |\n|---|---|--:|--:|\n");
        for (const auto& [card, name] : kCards) {
            for (const npu::micro::Figure& figure : npu::micro::figures(card)) {
                fmt::print("| {} | {} | {:.1f} | {:.1f} |\n", name, figure.name, figure.published, figure.modelled);
            }
        }
    } catch (const std::exception& error) {
        std::fprintf(stderr, "npu-tensix-micro: %s\n", error.what());
        return 1;
    }
    return 0;
}
