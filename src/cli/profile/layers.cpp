// Weights are named as in blk.3.ffn_up.weight, llama.cpp's results as in ffn_up-3, and its caches as in cache_k_l3.
#include "cli/profile/layers.h"

#include <algorithm>

#include "runtime/text.h"

namespace npu::cli::profile {
namespace {

/// Without what ggml adds for a view or a copy, as in "Qcur-3 (reshaped)".
std::string_view stem_of(std::string_view name) {
    return name.substr(0, name.find(" ("));
}

bool is_automatic(std::string_view stem) {
    return stem.empty() || stem.starts_with("node_") || stem.starts_with("leaf_");
}

std::optional<Layer> layer_of_weights(std::string_view name) {
    for (const std::string_view mark : {"blk.", "blocks.", "layers."}) {
        const size_t at = name.find(mark);
        if (at == std::string_view::npos) {
            continue;
        }
        const std::string_view rest = name.substr(at + mark.size());
        if (const std::optional<uint32_t> number = parse_number(rest.substr(0, rest.find('.')))) {
            // A scheduler's copy is named as in ET0#blk.3.ffn_up.weight#0.
            std::string_view stack = name.substr(0, at);
            stack.remove_prefix(stack.rfind('#') + 1);
            stack.remove_suffix(stack.ends_with('.') ? 1 : 0);
            return Layer{std::string(stack), *number};
        }
    }
    return std::nullopt;
}

std::optional<uint32_t> number_in_result(std::string_view stem) {
    const std::string_view mark = stem.starts_with("cache_") ? "_l" : "-";
    const size_t at = stem.rfind(mark);
    return at != std::string_view::npos ? parse_number(stem.substr(at + mark.size())) : std::nullopt;
}

}  // namespace

std::string Layer::text() const {
    return stack + (stack.empty() ? "" : " ") + std::to_string(number);
}

std::optional<Layer> layer_of(std::string_view tensor, std::string_view weights, const std::optional<Layer>& before) {
    if (std::optional<Layer> layer = layer_of_weights(weights)) {
        return layer;
    }
    if (const std::optional<uint32_t> number = number_in_result(stem_of(tensor))) {
        return Layer{before ? before->stack : "", *number};
    }
    return is_automatic(stem_of(tensor)) && is_automatic(stem_of(weights)) ? before : std::nullopt;
}

std::optional<Repetition> find_repetition(std::span<const size_t> ops) {
    constexpr size_t kLongestLayer = 96;
    Repetition best = {};
    for (size_t period = 1; period <= std::min(ops.size() / 2, kLongestLayer); ++period) {
        for (size_t first = 0, end = period; end < ops.size(); ++end) {
            if (ops[end] != ops[end - period]) {
                first = end + 1 - period;
            } else if (const size_t count = (end + 1 - first) / period;
                       count >= 2 && count * period > best.count * best.period) {
                best = {first, period, count};
            }
        }
    }
    return best.count != 0 && 2 * best.count * best.period >= ops.size() ? std::optional(best) : std::nullopt;
}

}  // namespace npu::cli::profile
