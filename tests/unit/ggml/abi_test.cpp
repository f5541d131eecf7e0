// What the plugin declares and finds out, against ggml's own headers.
#include <dlfcn.h>
#include <ggml-backend-impl.h>
#include <ggml-impl.h>
#include <gmock/gmock.h>

#include "support/devices.h"
#include "unit/ggml/session.h"

extern "C" void* ggml_backend_init();

namespace npu::test {
namespace {

#define EXPECT_SAME_PLACE(ours, our_field, theirs, their_field) \
    EXPECT_EQ(offsetof(ggml::ours, our_field), offsetof(theirs, their_field))

#define EXPECT_SLOT(table, object, name) \
    EXPECT_EQ(tables.table.slots.at(#name) * sizeof(void*), offsetof(object, iface.name))

TEST(Structs, MatchTheHeaders) {
    EXPECT_EQ(sizeof(ggml::Tensor), sizeof(ggml_tensor));
    EXPECT_SAME_PLACE(Tensor, buffer, ggml_tensor, buffer);
    EXPECT_SAME_PLACE(Tensor, parameters, ggml_tensor, op_params);
    EXPECT_SAME_PLACE(Tensor, name, ggml_tensor, name);
    EXPECT_SAME_PLACE(Tensor, extra, ggml_tensor, extra);
    EXPECT_SAME_PLACE(Graph, keys, ggml_cgraph, visited_hash_set.keys);
    EXPECT_SAME_PLACE(Graph, uid, ggml_cgraph, uid);
    EXPECT_SAME_PLACE(DeviceProperties, id, ggml_backend_dev_props, device_id);
    EXPECT_SAME_PLACE(DeviceProperties, events, ggml_backend_dev_props, caps.events);
    EXPECT_SAME_PLACE(Event, context, ggml_backend_event, context);
    EXPECT_EQ(ggml::tensor_flag::kCompute, GGML_TENSOR_FLAG_COMPUTE);
    EXPECT_EQ(ggml::kGpuDevice, GGML_BACKEND_DEVICE_TYPE_GPU);
    EXPECT_EQ(ggml::kComputeUsage, GGML_BACKEND_BUFFER_USAGE_COMPUTE);
    EXPECT_EQ(static_cast<int>(ggml::Status::Failed), GGML_STATUS_FAILED);
    const ggml::Structs structs = ggml::confirm_structs(linked_ggml());
    EXPECT_TRUE(structs.graphs_have_uid);
    EXPECT_TRUE(structs.flags_nodes_to_compute);
}

TEST(Tables, AreProbedAsTheHeadersDeclareThem) {
    const ggml::Tables tables = ggml::probe_tables(linked_ggml());
    EXPECT_EQ(tables.api_version, GGML_BACKEND_API_VERSION);
    EXPECT_SLOT(registry, ggml_backend_reg, get_proc_address);
    EXPECT_SLOT(device, ggml_backend_device, get_props);
    EXPECT_SLOT(device, ggml_backend_device, supports_op);
    EXPECT_SLOT(device, ggml_backend_device, event_synchronize);
    EXPECT_SLOT(buffer_type, ggml_backend_buffer_type, get_alignment);
    EXPECT_SLOT(buffer_type, ggml_backend_buffer_type, is_host);
    EXPECT_SLOT(buffer, ggml_backend_buffer, free_buffer);
    EXPECT_SLOT(buffer, ggml_backend_buffer, get_tensor_2d);
    EXPECT_SLOT(buffer, ggml_backend_buffer, clear);
    EXPECT_SLOT(backend, ggml_backend, set_tensor_2d_async);
    EXPECT_SLOT(backend, ggml_backend, graph_compute);
    EXPECT_SLOT(backend, ggml_backend, event_wait);
    EXPECT_EQ(tables.registry.end * sizeof(void*), offsetof(ggml_backend_reg, context));
    EXPECT_EQ(tables.device.end * sizeof(void*), offsetof(ggml_backend_device, reg));
    EXPECT_EQ(tables.buffer_type.end * sizeof(void*), offsetof(ggml_backend_buffer_type, device));
    EXPECT_EQ(tables.buffer.end * sizeof(void*), offsetof(ggml_backend_buffer, buft));
    EXPECT_EQ(tables.backend.end * sizeof(void*), offsetof(ggml_backend, device));
}

TEST(Vocabulary, NamesEveryOpAsGgmlDoesAndSurvivesAnyNumber) {
    const ggml::Vocabulary vocabulary(linked_ggml());
    ggml::Tensor node = {};
    for (node.op = -5; node.op < 300; ++node.op) {
        const std::string name = vocabulary.name_of(node);
        if (node.op < 0 || node.op >= GGML_OP_COUNT) {
            EXPECT_EQ(vocabulary.kind_of(node), ggml::NodeKind::Unknown);
        } else if (node.op != GGML_OP_UNARY && node.op != GGML_OP_GLU) {
            EXPECT_EQ(name, ggml_op_name(static_cast<ggml_op>(node.op)));
        }
    }
    node.op = GGML_OP_FLASH_ATTN_EXT;
    EXPECT_EQ(vocabulary.kind_of(node), ggml::NodeKind::Attention);
}

TEST(Plugin, GivesTheSameRegistryEachTimeItIsLoaded) {
    auto* const registry = static_cast<ggml_backend_reg_t>(ggml_backend_init());
    ASSERT_NE(registry, nullptr);
    EXPECT_EQ(ggml_backend_init(), registry);
    ASSERT_EQ(ggml_backend_reg_dev_count(registry), 1);
    ggml_backend_dev_props properties;
    ggml_backend_dev_get_props(ggml_backend_reg_dev_get(registry, 0), &properties);
    EXPECT_STREQ(properties.name, "HOST0");
    EXPECT_STREQ(properties.device_id, "ggml-npu:HOST0");
    EXPECT_GT(properties.memory_total, 0);
}

TEST(Plugin, StaysOutOfAGgmlWhoseLayoutItCannotConfirmAndSaysSoInOneLine) {
    const ggml::Library strange(dlopen(STRANGE_GGML, RTLD_LAZY | RTLD_LOCAL));
    testing::internal::CaptureStderr();
    EXPECT_FALSE(strange.call<bool>("accepts_plugin", ggml_backend_init));
    EXPECT_EQ(
        testing::internal::GetCapturedStderr(),
        "ggml-npu: cannot work with ggml 9.9.9: its backend table has an unknown layout. Use a host with ggml 0.9.5 "
        "to 1.1.1, or a newer ggml-npu\n");
}

}  // namespace
}  // namespace npu::test
