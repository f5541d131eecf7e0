// What the tests of the transports share: tiny kernels, a port that a test can tamper with, and a scratch folder.
#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/error.h"
#include "support/files.h"
#include "targets/et/card/open.h"
#include "targets/et/card/protocol.h"
#include "targets/et/card/simulator_port.h"

namespace npu::test {

using Message = std::vector<std::byte>;

[[nodiscard]] std::span<const unsigned char> card_kernels_image();

/// kernels.S says what they do.
enum class Kernel : uint8_t { Report, Divide, Fail, Count, Starve, Crowd, HandOver };

/// A card with the kernels on it, and a zeroed line of data for each hart of two shires.
class Bench {
public:
    static constexpr uint64_t kDataBytes = uint64_t{128} * 64;

    explicit Bench(std::shared_ptr<et::Card> opened);

    [[nodiscard]] et::LaunchReport launch(Kernel kernel, uint64_t number = 0, uint32_t shire_mask = 1) const;
    [[nodiscard]] std::future<et::LaunchReport> start(Kernel kernel, uint64_t number = 0) const;
    [[nodiscard]] uint64_t word(uint64_t line, uint64_t index = 0) const;

    std::shared_ptr<et::Card> card;
    uint64_t code;
    uint64_t data;
};

/// Aborts until the launch has ended, since it may not have begun yet. Returns whether the card is usable.
bool abort_until_ended(et::Card& card, const std::future<et::LaunchReport>& launch);

[[nodiscard]] std::shared_ptr<et::Card> open_simulated(uint32_t shires = 2);

/// Passes calls on to a simulated card of one shire. The hooks are set while no call is under way.
class TamperedPort final : public et::Port {
public:
    TamperedPort();

    [[nodiscard]] std::string transport() const override { return "chip"; }
    [[nodiscard]] int control(uint32_t request, void* argument) override;
    [[nodiscard]] Bytes map(size_t size) override { return size <= largest_mapping ? inner_->map(size) : Bytes(); }
    void poll(std::optional<std::chrono::milliseconds> limit) override { inner_->poll(limit); }
    void interrupt() override { inner_->interrupt(); }

    /// May answer an ioctl in the card's place.
    std::function<std::optional<int>(uint32_t request, void* argument)> intercept;
    /// May change a reply, or drop it by emptying it.
    std::function<void(Message& reply)> edit;
    size_t largest_mapping = SIZE_MAX;

private:
    std::unique_ptr<et::Port> inner_;
};

/// An `edit` that changes each reply of one kind.
template <class Reply, class Change>
auto editing(et::protocol::Id id, Change change) {
    return [=](Message& bytes) {
        et::protocol::Header header = {};
        std::memcpy(&header, bytes.data(), sizeof header);
        if (header.id == id) {
            Reply reply = {};
            std::memcpy(&reply, bytes.data(), sizeof reply);
            change(reply);
            std::memcpy(bytes.data(), &reply, sizeof reply);
        }
    };
}

/// The message of the Error that `action` throws.
[[nodiscard]] std::string error_of(const std::function<void()>& action);

[[nodiscard]] Message noise(size_t size, uint64_t seed);

}  // namespace npu::test
