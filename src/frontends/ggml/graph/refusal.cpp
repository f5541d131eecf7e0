// Lowers the node again, and words the first check that it fails.
#include "frontends/ggml/graph/refusal.h"

#include <algorithm>

#include "frontends/ggml/graph/lowering.h"
#include "runtime/error.h"
#include "runtime/text.h"

namespace npu::ggml {
namespace {

/// ggml aborts if it is asked for the name of a number beyond its table, and every host has those up to BF16.
std::string type_name(const Host& host, const Tensor& tensor) {
    constexpr int32_t kBf16 = 30;
    if (const std::optional<Type> type = host.vocabulary.type_of(tensor)) {
        return traits(*type).name;
    }
    const char* const name = tensor.type >= 0 && tensor.type <= kBf16
                                 ? host.library.call<const char*>("ggml_type_name", tensor.type)
                                 : nullptr;
    return name != nullptr ? name : fmt::format("number {}", tensor.type);
}

/// As in "f32[576,8]".
std::string type_and_shape(const Host& host, const Tensor& tensor) {
    std::vector<std::string> extents(tensor.shape.size());
    std::ranges::transform(tensor.shape, extents.begin(), [](int64_t extent) { return std::to_string(extent); });
    while (extents.size() > 1 && extents.back() == "1") {
        extents.pop_back();
    }
    return fmt::format("{}[{}]", type_name(host, tensor), join(extents, ","));
}

std::string list_operands(const Host& host, const Tensor& node, std::string (*text_of)(const Host&, const Tensor&)) {
    std::vector<std::string> sources;
    for (const Tensor* source : node.source) {
        if (source != nullptr) {
            sources.push_back(text_of(host, *source));
        }
    }
    return fmt::format("{} -> {}", join(sources), text_of(host, node));
}

/// Empty if the device runs it.
std::string objection_to(const Host& host, const Device& device, const Tensor& node) {
    if (host.vocabulary.kind_of(node) == NodeKind::Unknown) {
        return "the plugin has no kernel for this op";
    }
    LoweredNode lowered;
    const Misreading misreading = read_node(host, node, lowered);
    for (const Tensor* operand : std::span(lowered.tensors).first(lowered.operand_count)) {
        if (!host.vocabulary.type_of(*operand)) {
            return fmt::format("the plugin has no kernels for the type {}", type_name(host, *operand));
        }
    }
    if (misreading.parameter != kAbsent) {
        return fmt::format("op_params[{}] is {}: {}", misreading.parameter, node.parameters.at(misreading.parameter),
                           misreading.complaint);
    }
    if (misreading.source != kAbsent) {
        return fmt::format("src[{}]: {}", misreading.source, misreading.complaint);
    }
    if (misreading.complaint != nullptr) {
        return misreading.complaint;
    }
    if (const char* const complaint = check_command(lowered.command, lowered.operands())) {
        return fmt::format("the kernel does not take these operands ({}): {}", list_operands(host, node, type_name),
                           complaint);
    }
    return device.supports(lowered.command, lowered.operands()) ? ""
                                                                : device.objection(lowered.command, lowered.operands());
}

}  // namespace

std::string tensor_name(const Tensor& tensor) {
    return {tensor.name.begin(), std::ranges::find(tensor.name, '\0')};
}

Refusal explain_refusal(const Host& host, const Device& device, const Tensor& node) {
    std::string reason = objection_to(host, device, node);
    if (reason.empty()) {
        const Tensor& root = root_of(node);
        reason = fmt::format("it works in place on the result of a declined {}: {}", host.vocabulary.name_of(root),
                             objection_to(host, device, root));
    }
    return {std::move(reason), list_operands(host, node, type_and_shape), tensor_name(node)};
}

}  // namespace npu::ggml
