// The gate, and the mishaps.
#include "support/mock_target.h"

#include <algorithm>
#include <utility>

#include "runtime/error.h"
#include "runtime/exchange.h"

namespace npu::test {

class MockTarget::MockMemory final : public Memory {
public:
    MockMemory(MockTarget& target, std::unique_ptr<Memory> inner)
        : Memory(inner->size()), target_(target), inner_(std::move(inner)) {
        const std::scoped_lock lock(target_.mutex_);
        ++target_.allocations_;
        wipes_ = target_.wipes_;
    }
    MockMemory(const MockMemory&) = delete;
    MockMemory& operator=(const MockMemory&) = delete;
    ~MockMemory() override {
        const std::scoped_lock lock(target_.mutex_);
        --target_.allocations_;
    }

    static Memory& inner_of(const Memory& memory) { return *dynamic_cast<const MockMemory&>(memory).inner_; }

    void write(uint64_t offset, ConstBytes data) override {
        target_.pass_gate();
        inner_->write(offset, data);
    }

    void read(uint64_t offset, Bytes data) const override {
        target_.pass_gate();
        inner_->read(offset, data);
        if (is_wiped()) {
            std::ranges::fill(data, std::byte{0});
        }
    }

    bool copy_from(const Memory& source, uint64_t source_offset, uint64_t offset, uint64_t size) override {
        const auto* const peer = dynamic_cast<const MockMemory*>(&source);
        if (peer == nullptr || !target_.copies_directly_ || peer->is_wiped()) {
            return false;
        }
        peer->target_.pass_gate();
        return inner_->copy_from(*peer->inner_, source_offset, offset, size);
    }

private:
    [[nodiscard]] bool is_wiped() const {
        const std::scoped_lock lock(target_.mutex_);
        return wipes_ != target_.wipes_;
    }

    MockTarget& target_;
    std::unique_ptr<Memory> inner_;
    uint64_t wipes_ = 0;
};

class MockTarget::MockExchange final : public Exchange {
public:
    explicit MockExchange(std::shared_ptr<Exchange> inner) : inner_(std::move(inner)) {}

    std::unique_ptr<Executable> prepare(uint32_t rank, const Round& round, Memory& memory, uint64_t offset) override {
        return inner_->prepare(rank, round, MockMemory::inner_of(memory), offset);
    }
    [[nodiscard]] bool can_continue(uint32_t rank, const Round& round) const override {
        return inner_->can_continue(rank, round);
    }
    [[nodiscard]] uint64_t bytes_sent(uint32_t rank, const Round& round) const override {
        return inner_->bytes_sent(rank, round);
    }

private:
    std::shared_ptr<Exchange> inner_;
};

MockTarget::MockTarget(std::unique_ptr<Target> inner, bool copies_directly)
    : inner_(std::move(inner)), copies_directly_(copies_directly) {}

void MockTarget::hold() {
    const std::scoped_lock lock(mutex_);
    is_held_ = true;
}

void MockTarget::step() {
    std::unique_lock lock(mutex_);
    ++steps_;
    changed_.notify_all();
    changed_.wait(lock, [&] { return steps_ == 0; });
}

void MockTarget::release() {
    const std::scoped_lock lock(mutex_);
    is_held_ = false;
    changed_.notify_all();
}

void MockTarget::wait_until_stuck() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return stuck_ != 0; });
}

void MockTarget::arrange(Mishap mishap) {
    const std::scoped_lock lock(mutex_);
    mishap_ = mishap;
}

void MockTarget::show_progress() {
    const std::scoped_lock lock(mutex_);
    ++progress_;
}

size_t MockTarget::live_allocations() const {
    const std::scoped_lock lock(mutex_);
    return allocations_;
}

void MockTarget::pass_gate() {
    std::unique_lock lock(mutex_);
    if (is_held_) {
        ++stuck_;
        changed_.notify_all();
        changed_.wait(lock, [&] { return !is_held_ || steps_ != 0; });
        --stuck_;
        steps_ = 0;
        changed_.notify_all();
    }
}

bool MockTarget::take(Mishap mishap) {
    const std::scoped_lock lock(mutex_);
    return mishap_ == mishap && std::exchange(mishap_, std::nullopt);
}

void MockTarget::wait_for_reset() {
    std::unique_lock lock(mutex_);
    ++stuck_;
    changed_.notify_all();
    changed_.wait(lock, [this, before = resets_] { return resets_ != before; });
    --stuck_;
}

std::unique_ptr<Memory> MockTarget::allocate(uint64_t size) {
    if (take(Mishap::FailedAllocation)) {
        throw Error("the mock is out of memory");
    }
    return std::make_unique<MockMemory>(*this, inner_->allocate(size));
}

void MockTarget::pack(const View& weights, Layout layout, Memory& original, Memory& packed) {
    inner_->pack(weights, layout, MockMemory::inner_of(original), MockMemory::inner_of(packed));
}

void MockTarget::read_packed(const View& weights, Layout layout, const Memory& packed, uint64_t offset,
                             Bytes data) const {
    inner_->read_packed(weights, layout, MockMemory::inner_of(packed), offset, data);
}

std::unique_ptr<Executable> MockTarget::prepare(BoundProgram program) {
    if (take(Mishap::FailedAllocation)) {
        throw Error("the mock is out of memory");
    }
    for (Memory*& memory : program.memories) {
        memory = &MockMemory::inner_of(*memory);
    }
    return inner_->prepare(std::move(program));
}

Outcome MockTarget::run(Executable& executable, const RunOptions& options) {
    pass_gate();
    if (take(Mishap::Hang)) {
        wait_for_reset();
        return {Outcome::Kind::Broken, kAbsent};
    }
    if (take(Mishap::LostDevice)) {
        const std::scoped_lock lock(mutex_);
        is_lost_ = true;
        throw Error("the mock is gone");
    }
    Outcome outcome = inner_->run(executable, options);
    if (take(Mishap::LateCompletion)) {
        wait_for_reset();
    }
    return take(Mishap::Trap) ? Outcome{Outcome::Kind::Broken, 0, "the mock trapped"} : outcome;
}

uint64_t MockTarget::progress() const {
    const std::scoped_lock lock(mutex_);
    return progress_;
}

AfterReset MockTarget::reset() {
    const AfterReset after = (*inner_).reset();
    const std::scoped_lock lock(mutex_);
    ++resets_;
    changed_.notify_all();
    if (!std::exchange(is_lost_, false)) {
        // A hang that is played here never reaches the inner target.
        return after == AfterReset::Needless ? AfterReset::MemoryKept : after;
    }
    ++wipes_;
    return AfterReset::MemoryLost;
}

std::shared_ptr<Exchange> MockTarget::open_exchange(std::span<Target* const> ranks, uint64_t bytes) {
    std::vector<Target*> inner;
    for (Target* rank : ranks) {
        const auto* const mock = dynamic_cast<const MockTarget*>(rank);
        if (mock == nullptr || !mock->copies_directly_) {
            return nullptr;
        }
        inner.push_back(mock->inner_.get());
    }
    std::shared_ptr<Exchange> exchange = inner_->open_exchange(inner, bytes);
    return exchange != nullptr ? std::make_shared<MockExchange>(std::move(exchange)) : nullptr;
}

}  // namespace npu::test
