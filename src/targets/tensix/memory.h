// A card's DRAM, and the allocations in it.
#pragma once

#include <atomic>
#include <memory>

#include "targets/tensix/card/card.h"
#include "targets/tensix/tiling.h"

namespace npu::tensix {

/// What a target shares with its allocations, which may outlive it.
class Dram final : private RawDram {
public:
    explicit Dram(std::shared_ptr<Card> card) : card_(std::move(card)) {}

    [[nodiscard]] Card& card() const { return *card_; }
    [[nodiscard]] TiledRanges& ranges() { return ranges_; }

    /// An Error says how much is wanted, and what to do.
    uint64_t allocate(uint64_t size);
    void release(uint64_t address, uint64_t size) noexcept;
    /// Of a total that is about to be allocated in pieces.
    void expect(uint64_t total) { expected_ = total; }

private:
    void write(uint64_t address, ConstBytes data) override { card_->write(address, data); }
    void read(uint64_t address, Bytes data) override { card_->read(address, data); }

    std::shared_ptr<Card> card_;
    TiledRanges ranges_{*this};
    std::atomic<uint64_t> expected_ = 0;
};

class CardMemory final : public Memory {
public:
    CardMemory(std::shared_ptr<Dram> dram, uint64_t size)
        : Memory(size), dram_(std::move(dram)), address_(dram_->allocate(size)) {}
    CardMemory(const CardMemory&) = delete;
    CardMemory& operator=(const CardMemory&) = delete;
    ~CardMemory() override { dram_->release(address_, size()); }

    [[nodiscard]] uint64_t address() const { return address_; }

    void write(uint64_t offset, ConstBytes data) override { dram_->ranges().write(address_ + offset, data); }
    void read(uint64_t offset, Bytes data) const override { dram_->ranges().read(address_ + offset, data); }

    /// Of a packed weight: where its original lies.
    uint64_t original = 0;

private:
    std::shared_ptr<Dram> dram_;
    uint64_t address_;
};

}  // namespace npu::tensix
