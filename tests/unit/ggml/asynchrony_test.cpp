// ggml's asynchronous interface, on devices that are held still.
#include <ggml-backend-impl.h>
#include <gmock/gmock.h>

#include "support/mock_target.h"
#include "targets/host/target.h"
#include "unit/ggml/session.h"

namespace npu::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsNan;

struct Mocks {
    Mocks() {
        for (uint32_t i = 0; i < mocks.size(); ++i) {
            auto mock = std::make_unique<MockTarget>(
                std::make_unique<host::HostTarget>("HOST" + std::to_string(i), host::choose_instruction_set(""), i, 2),
                true);
            mocks.at(i) = mock.get();
            devices.push_back(std::make_shared<Device>(std::move(mock), Settings{}));
        }
    }

    std::array<MockTarget*, 2> mocks = {};
    std::vector<std::shared_ptr<Device>> devices;
};

class TwoDevices : public testing::Test, public Mocks, public Session {
protected:
    TwoDevices() : Session(devices) {}

    template <class Function>
    Function find(const char* name) {
        return reinterpret_cast<Function>(
            ggml_backend_reg_get_proc_address(ggml_backend_dev_backend_reg(device()), name));
    }
};

TEST_F(TwoDevices, TakeEveryAsynchronousCallWhileHeldAndGiveTheRightResultsWhenStepped) {
    ggml_tensor* const input = tensor({0, 0, 0, 0}, 2);
    ggml_tensor* const doubled = ggml_scale(context(), input, 2);
    ggml_cgraph* const first = graph({doubled});
    ggml_tensor* const arrived = tensor({0, 0, 0, 0}, 2, 1);
    ggml_tensor* const result = ggml_scale(context(), arrived, 10);
    ggml_cgraph* const second = graph({result}, 1);
    const ggml_backend_event_ptr event(ggml_backend_event_new(device(0)));
    mocks[0]->hold();
    mocks[1]->hold();

    std::array<float, 4> sent = {1, 2, 3, 4};
    ggml_backend_tensor_set_async(backend(0), input, sent.data(), 0, sizeof(sent));
    sent = {7, 9};  // ordinary memory may be reused at once
    ggml_backend_tensor_set_2d_async(backend(0), input, sent.data(), 4, 4, 2, 8, 4);
    sent = {};
    EXPECT_EQ(ggml_backend_graph_compute_async(backend(0), first), GGML_STATUS_SUCCESS);
    ggml_backend_tensor_copy_async(backend(0), backend(1), doubled, arrived);
    ggml_backend_event_record(event.get(), backend(0));
    ggml_backend_event_wait(backend(1), event.get());
    EXPECT_EQ(ggml_backend_graph_compute_async(backend(1), second), GGML_STATUS_SUCCESS);
    std::array<float, 4> all = {};
    std::array<float, 2> column = {};
    ggml_backend_tensor_get_async(backend(1), result, all.data(), 0, sizeof(all));
    ggml_backend_tensor_get_2d_async(backend(1), result, column.data(), 0, 4, 2, 8, 4);
    EXPECT_EQ(stats(0).commands + stats(1).submissions, 0);

    for (int step = 0; step < 5; ++step) {  // a write, two rows, the graph and the copy
        mocks[0]->step();
    }
    ggml_backend_event_synchronize(event.get());
    EXPECT_THAT(all, Each(0));
    for (int step = 0; step < 4; ++step) {  // the graph, a read and two rows
        mocks[1]->step();
    }
    ggml_backend_synchronize(backend(1));
    EXPECT_THAT(all, ElementsAre(20, 140, 60, 180));
    EXPECT_THAT(column, ElementsAre(20, 60));
    EXPECT_EQ(stats(0).bytes_sent, sizeof(all));
    EXPECT_EQ(stats(0).bytes_out, 0);
}

TEST_F(TwoDevices, AllReduceWithoutBlockingAndCountAnIdleDeviceAsZero) {
    std::array backends = {backend(0), backend(1)};
    std::array parts = {tensor({1, 2}), tensor({10, 20}, 1, 1)};
    void* const communicator = find<ggml_backend_comm_init_t>("ggml_backend_comm_init")(backends.data(), 2);
    ASSERT_NE(communicator, nullptr);
    const auto all_reduce = find<ggml_backend_comm_allreduce_tensor_t>("ggml_backend_comm_allreduce_tensor");
    parts[0]->flags = parts[1]->flags = GGML_TENSOR_FLAG_COMPUTE;
    mocks[0]->hold();
    EXPECT_TRUE(all_reduce(communicator, parts.data()));
    parts[1]->flags = 0;
    EXPECT_TRUE(all_reduce(communicator, parts.data()));
    find<ggml_backend_comm_free_t>("ggml_backend_comm_free")(communicator);
    mocks[0]->release();
    EXPECT_THAT(values_of(parts[0]), ElementsAre(11, 22));
    EXPECT_THAT(values_of(parts[1]), ElementsAre(11, 22));
}

TEST_F(TwoDevices, SetAndGetManyTensorsInOneCall) {
    std::array tensors = {tensor({1, 2}), tensor({3, 4})};
    const std::array<size_t, 2> offsets = {4, 0};
    const std::array<size_t, 2> sizes = {4, 8};
    const std::array<size_t, 2> places = {0, 4};
    const std::array<float, 3> sent = {5, 6, 7};
    std::array<float, 3> received = {};
    ggml_backend_tensor_set_n(tensors.data(), sent.data(), offsets.data(), sizes.data(), places.data(), 2);
    ggml_backend_tensor_get_n(tensors.data(), received.data(), offsets.data(), sizes.data(), places.data(), 2);
    EXPECT_EQ(received, sent);
    EXPECT_THAT(values_of(tensors[0]), ElementsAre(1, 5));
}

TEST_F(TwoDevices, OfferPinnedBuffersThatMayBeFreedInFlight) {
    ggml_backend_buffer_type_t type = ggml_backend_dev_host_buffer_type(device());
    ggml_backend_buffer_ptr pinned(ggml_backend_buft_alloc_buffer(type, sizeof(float)));
    ASSERT_TRUE(ggml_backend_buffer_is_host(pinned.get()));
    EXPECT_EQ(ggml_backend_buffer_get_type(pinned.get()), type);
    ggml_tensor* const value = tensor({0});
    auto* const memory = static_cast<float*>(ggml_backend_buffer_get_base(pinned.get()));
    *memory = 6;
    mocks[0]->hold();
    ggml_backend_tensor_set_async(backend(), value, memory, 0, sizeof(float));
    pinned = nullptr;
    mocks[0]->release();
    EXPECT_THAT(values_of(value), ElementsAre(6));
}

TEST_F(TwoDevices, FailOnlyTheGuiltyContextAndOnlyItsNextCompute) {
    ggml_tensor* const result = ggml_scale(context(), tensor({1, 2}), 2);
    ggml_cgraph* const whole = graph({result});
    const ggml_backend_ptr other(ggml_backend_dev_init(device(), nullptr));
    mocks[0]->arrange(Mishap::Trap);
    EXPECT_EQ(ggml_backend_graph_compute(backend(), whole), GGML_STATUS_SUCCESS);
    EXPECT_THAT(values_of(result), Each(IsNan()));
    EXPECT_EQ(ggml_backend_graph_compute(other.get(), whole), GGML_STATUS_SUCCESS);
    EXPECT_THAT(values_of(result), ElementsAre(2, 4));
    EXPECT_EQ(ggml_backend_graph_compute(backend(), whole), GGML_STATUS_FAILED);
    EXPECT_EQ(ggml_backend_graph_compute(backend(), whole), GGML_STATUS_SUCCESS);
}

}  // namespace
}  // namespace npu::test
