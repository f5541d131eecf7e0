// An allocation on a card.
#pragma once

#include <memory>

#include "runtime/target.h"
#include "targets/et/card/card.h"
#include "targets/et/device/hardware.h"

namespace npu::et {

class CardMemory final : public Memory {
public:
    CardMemory(std::shared_ptr<Card> card, uint64_t size, Contents contents = Contents::Kept)
        : Memory(size), card_(std::move(card)), address_(card_->allocate(size, contents)) {}
    CardMemory(const CardMemory&) = delete;
    CardMemory& operator=(const CardMemory&) = delete;
    ~CardMemory() override { card_->release(address_); }

    [[nodiscard]] Address address() const { return address_; }

    void write(uint64_t offset, ConstBytes data) override { card_->write(address_ + offset, data); }
    void read(uint64_t offset, Bytes data) const override { card_->read(address_ + offset, data); }

    /// Of a packed weight: where its original lies. With no MMU, a hole in a buffer can't be given back anyway.
    Address original = 0;

private:
    std::shared_ptr<Card> card_;
    Address address_;
};

}  // namespace npu::et
