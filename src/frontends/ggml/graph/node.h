// Lowers one ggml node to one command.
#pragma once

#include <array>
#include <optional>

#include "frontends/ggml/abi/host.h"
#include "runtime/device.h"

namespace npu::ggml {

/// The command's operands are indices into `views`, and the destination is first. A view has no buffer yet, and its
/// offset counts from the start of its tensor.
struct LoweredNode {
    Command command;
    uint32_t operand_count = 0;
    std::array<View, kMaxSources + 1> views;
    std::array<const Tensor*, kMaxSources + 1> tensors = {};

    [[nodiscard]] std::span<const View> operands() const { return {views.data(), operand_count}; }
};

/// The first thing about a node that the plugin does not understand.
struct Misreading {
    const char* complaint = nullptr;  // null if there is nothing
    uint32_t parameter = kAbsent;     // the one that it is about, if any
    uint32_t source = kAbsent;        // likewise
};

/// The tensor whose bytes a view shares, or else the tensor itself.
const Tensor& root_of(const Tensor& tensor);

bool is_empty(const Tensor& tensor);

/// False for a leaf, a view, and an op with nothing to write.
bool is_work(const Vocabulary& vocabulary, const Tensor& node);

/// Nothing if the type is unknown or the shape is beyond any view.
std::optional<View> view_of(const Vocabulary& vocabulary, const Tensor& tensor);

/// Lowers the node, and checks no more than that it is understood.
Misreading read_node(const Host& host, const Tensor& node, LoweredNode& lowered);

/// Returns false if the op, a type or a parameter is unknown, or the device can't run it.
bool lower_node(const Host& host, const Device& device, const Tensor& node, LoweredNode& lowered);

}  // namespace npu::ggml
