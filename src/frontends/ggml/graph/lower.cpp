// Places each node's views in their buffers, and works out who reads each result.
#include "frontends/ggml/graph/lower.h"

#include <algorithm>
#include <unordered_map>

#include "frontends/ggml/buffer.h"
#include "frontends/ggml/graph/node.h"
#include "frontends/ggml/graph/refusal.h"
#include "runtime/compiler/validator.h"
#include "runtime/error.h"

namespace npu::ggml {
namespace {

class GraphLowering {
public:
    GraphLowering(const Host& host, const Device& device, const Graph& graph, const std::shared_ptr<Fallback>& fallback)
        : host_(host), device_(device), graph_(graph), fallback_(fallback) {}

    Draft run() && {
        const std::span nodes(graph_.nodes, static_cast<size_t>(std::max(graph_.node_count, 0)));
        draft_.steps.reserve(nodes.size());
        draft_.views.reserve(2 * nodes.size());
        producers_.reserve(nodes.size());
        for (const Tensor* node : nodes) {
            if (node != nullptr && is_work(host_.vocabulary, *node) &&
                (!host_.structs.flags_nodes_to_compute || (node->flags & tensor_flag::kCompute) != 0)) {
                add_step(*node);
            }
        }
        return std::move(draft_);
    }

private:
    struct KnownBuffer {
        void* object;
        const BufferContext* context;
    };

    struct Place {
        uint32_t buffer;
        uint64_t offset;
    };

    Place locate(const Tensor& tensor) {
        void* const object = buffer_object_of(tensor);
        auto known = std::ranges::find(buffers_, object, &KnownBuffer::object);
        if (known == buffers_.end()) {
            const BufferContext& context = context_of(tensor);
            draft_.buffers.push_back(context.buffer);
            known = buffers_.insert(known, {object, &context});
        }
        return {static_cast<uint32_t>(known - buffers_.begin()), known->context->offset_of(tensor)};
    }

    uint32_t add_view(View view, const Tensor& tensor) {
        const Place place = locate(tensor);
        view.buffer = place.buffer;
        view.offset += place.offset;
        draft_.views.push_back(view);
        if (device_.trace() != nullptr) {
            draft_.names.push_back(tensor_name(tensor));
        }
        return static_cast<uint32_t>(draft_.views.size() - 1);
    }

    [[nodiscard]] bool is_read_once(const Tensor& tensor) const {
        return (tensor.flags & tensor_flag::kOutput) == 0 && count_uses(graph_, &tensor) == 1;
    }

    /// Finds the step whose result the reader alone takes, straight or through views.
    void note_reader(const Tensor* source, uint32_t reader) {
        // A graph that arrived over a network may even have a cycle.
        constexpr uint32_t kDeepestView = 8;
        for (uint32_t depth = 0; source != nullptr && depth < kDeepestView && is_read_once(*source); ++depth) {
            if (host_.vocabulary.kind_of(*source) != NodeKind::View) {
                // An op that works in place leaves its result where others may look for it.
                const auto producer = producers_.find(source);
                if (producer != producers_.end() && source->view_source == nullptr) {
                    draft_.steps[producer->second].sole_reader = reader;
                    draft_.steps[producer->second].is_output = false;
                }
                return;
            }
            source = source->source[0];
        }
    }

    /// What is written into a leaf, such as a KV cache, lies among data of other graphs, which must survive a fault.
    [[nodiscard]] bool is_result(const Tensor& node) const {
        return (node.flags & tensor_flag::kOutput) != 0 || host_.vocabulary.kind_of(root_of(node)) != NodeKind::Leaf;
    }

    void lower_to_host(const Tensor& node, Step& step) {
        HostCall call = {{}, fallback_->prepare(node, step.name)};
        for (const Tensor* tensor : Fallback::operands_of(node)) {
            const Place place = locate(*tensor);
            call.operands.push_back({{place.offset, place.offset + host_.bytes_of(tensor)}, place.buffer});
        }
        if (device_.trace() != nullptr) {
            call.refusal = explain_refusal(host_, device_, node);
        }
        step.host_call = std::make_shared<HostCall>(std::move(call));
        const std::optional<View> result = view_of(host_.vocabulary, node);
        step.is_output = step.is_output && result && check_view(*result) == nullptr;
        step.command.destination = step.is_output && result ? add_view(*result, node) : kAbsent;
    }

    void add_step(const Tensor& node) {
        Step step = {.name = host_.vocabulary.name_of(node), .is_output = is_result(node)};
        if (lower_node(host_, device_, node, lowered_)) {
            step.command = lowered_.command;
            step.command.destination = add_view(lowered_.views[0], node);
            for (uint32_t& source : step.command.source) {
                source = source != kAbsent ? add_view(lowered_.views[source], *lowered_.tensors[source]) : kAbsent;
            }
        } else {
            lower_to_host(node, step);
        }
        const auto index = static_cast<uint32_t>(draft_.steps.size());
        for (const Tensor* source : node.source) {
            note_reader(source, index);
        }
        draft_.steps.push_back(std::move(step));
        producers_[&node] = index;
    }

    const Host& host_;
    const Device& device_;
    const Graph& graph_;
    const std::shared_ptr<Fallback>& fallback_;
    Draft draft_;
    std::vector<KnownBuffer> buffers_;  // in the order of the draft's
    std::unordered_map<const Tensor*, uint32_t> producers_;
    LoweredNode lowered_;
};

}  // namespace

Draft lower_graph(const Host& host, const Device& device, const Graph& graph,
                  const std::shared_ptr<Fallback>& fallback) {
    return GraphLowering(host, device, graph, fallback).run();
}

}  // namespace npu::ggml
