// One session on a Hexagon NPU as a target. It is the same on a chip and on the simulator, which differ only in the
// library that is loaded.
#pragma once

#include <memory>
#include <mutex>

#include "runtime/target.h"
#include "targets/hexagon/capacity.h"
#include "targets/hexagon/transport/memory.h"

namespace npu::hexagon {

class HexagonTarget final : public Target {
public:
    explicit HexagonTarget(std::shared_ptr<Session> session, CapacityOptions capacity = {});

    [[nodiscard]] Session& session() const { return *session_; }

    [[nodiscard]] Description describe() const override;
    [[nodiscard]] Limits limits(const Settings& settings) const override;
    [[nodiscard]] bool supports(const Command& command, std::span<const View> views) const override;
    std::unique_ptr<Memory> allocate(uint64_t size) override;
    void expect_allocations(uint64_t total) override { capacity_.expect(total); }
    [[nodiscard]] Packing packing(const Command& command, uint32_t slot, std::span<const View> views) const override;
    void pack(const View& weights, Layout layout, Memory& original, Memory& packed) override;
    void read_packed(const View& weights, Layout layout, const Memory& packed, uint64_t offset,
                     Bytes data) const override;
    std::unique_ptr<Executable> prepare(BoundProgram program) override;
    Outcome run(Executable& executable, const RunOptions& options) override;
    [[nodiscard]] uint64_t progress() const override;
    AfterReset reset() override;
    std::shared_ptr<Exchange> open_exchange(std::span<Target* const> ranks, uint64_t bytes) override;

private:
    Outcome submit(const Submission& submission);
    std::unique_ptr<SharedMemory> allocate_shared(uint64_t size);
    std::shared_ptr<SharedMemory> workspace(uint64_t size);

    std::shared_ptr<Session> session_;
    std::shared_ptr<Heap> heap_;
    Capacity capacity_;
    std::mutex workspace_mutex_;
    std::shared_ptr<SharedMemory> workspace_;
};

}  // namespace npu::hexagon
