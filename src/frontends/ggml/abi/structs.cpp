// Checks the tensor and graph structs by example.
#include "frontends/ggml/abi/structs.h"

#include <memory>

#include "frontends/ggml/abi/library.h"
#include "runtime/error.h"

namespace npu::ggml {
namespace {

struct ContextParameters {
    size_t size;
    void* memory;
    bool leaves_data_out;
};

/// The header that ggml puts before each object in a context.
constexpr size_t kObjectBytes = 32;

void require(bool holds, const char* what) {
    if (!holds) {
        throw Error("its {} has an unknown layout", what);
    }
}

}  // namespace

int32_t count_uses(const Graph& graph, const Tensor* tensor) {
    if (graph.use_counts == nullptr || graph.slot_count == 0) {
        return kUnknownUses;
    }
    size_t slot = (reinterpret_cast<uintptr_t>(tensor) >> 4) % graph.slot_count;
    for (size_t tries = 0; tries < graph.slot_count && ((graph.used_slots[slot / 32] >> (slot % 32)) & 1) != 0;
         ++tries) {
        if (graph.keys[slot] == tensor) {
            return graph.use_counts[slot];
        }
        slot = slot + 1 == graph.slot_count ? 0 : slot + 1;
    }
    return kUnknownUses;
}

Structs confirm_structs(const Library& library) {
    require(library.call<size_t>("ggml_tensor_overhead") == kObjectBytes + sizeof(Tensor), "tensor");
    const std::unique_ptr<void, void (*)(void*)> owner(
        library.call<void*>("ggml_init", ContextParameters{size_t{1} << 16, nullptr, false}),
        library.get<void(void*)>("ggml_free"));
    void* const context = owner.get();
    if (context == nullptr) {
        throw Error("ggml_init failed");
    }

    auto* leaf = library.call<Tensor*>("ggml_new_tensor_2d", context, int32_t{0}, int64_t{3}, int64_t{5});
    auto* view = library.call<Tensor*>("ggml_view_1d", context, leaf, int64_t{3}, size_t{24});
    auto* scaled = library.call<Tensor*>("ggml_scale", context, view, 2.0F);
    auto* sum = library.call<Tensor*>("ggml_add", context, scaled, view);
    library.call<void>("ggml_set_input", leaf);
    library.call<void>("ggml_set_output", sum);
    require(leaf->shape == std::array<int64_t, 4>{3, 5, 1, 1} && leaf->stride == std::array<size_t, 4>{4, 12, 60, 60} &&
                leaf->op == 0 && leaf->flags == tensor_flag::kInput && sum->flags == tensor_flag::kOutput &&
                leaf->data == library.call<void*>("ggml_get_data", leaf) && view->view_source == leaf &&
                view->view_offset == 24 && scaled->parameters[0] == 0x40000000 && sum->source[0] == scaled &&
                sum->source[1] == view,
            "tensor");

    auto* graph = library.call<Graph*>("ggml_new_graph_custom", context, size_t{8}, false);
    library.call<void>("ggml_build_forward_expand", graph, sum);
    // The array of nodes follows the struct, and the hash set's arrays follow that.
    auto* const nodes = library.call<Tensor**>("ggml_graph_nodes", graph);
    const auto distance = [&](const void* to) {
        return reinterpret_cast<uintptr_t>(to) - reinterpret_cast<uintptr_t>(graph);
    };
    const auto is_near = [&](const void* pointer) { return distance(pointer) < 4096; };
    require(distance(nodes) == sizeof(Graph) || distance(nodes) == offsetof(Graph, uid), "graph");
    require(graph->node_count == 3 && graph->nodes == nodes && is_near(graph->use_counts) && is_near(graph->keys) &&
                is_near(graph->used_slots) && graph->slot_count < 64 && count_uses(*graph, view) == 2 &&
                count_uses(*graph, scaled) == 1 && count_uses(*graph, sum) == 0,
            "graph");
    return {.graphs_have_uid = distance(nodes) == sizeof(Graph),
            .flags_nodes_to_compute = (sum->flags & tensor_flag::kCompute) != 0};
}

}  // namespace npu::ggml
