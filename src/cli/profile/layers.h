// Tells an op's layer from the names that its host gave, or else from the way its graph repeats itself.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace npu::cli::profile {

struct Layer {
    std::string stack;  // such as "encoder", in a model that has several
    uint32_t number = 0;

    auto operator<=>(const Layer&) const = default;
    [[nodiscard]] std::string text() const;
};

/// Nothing for an op outside all layers. One whose names are ggml's own, such as node_12, stays in the layer of the op
/// before it.
std::optional<Layer> layer_of(std::string_view tensor, std::string_view weights, const std::optional<Layer>& before);

struct Repetition {
    size_t first;
    size_t period;
    size_t count;
};

/// The stretch of a graph's ops that repeats itself and covers most, if that is at least half. Ops that do the same
/// work have the same number.
std::optional<Repetition> find_repetition(std::span<const size_t> ops);

}  // namespace npu::cli::profile
