// The rig of the transports' tests.
#include "unit/et/card/rig.h"

#include <array>
#include <cerrno>

namespace npu::test {

Bench::Bench(std::shared_ptr<et::Card> opened)
    : card(std::move(opened)), code(card->allocate(card_kernels_image().size())), data(card->allocate(kDataBytes)) {
    card->write(code, std::as_bytes(card_kernels_image()));
    card->write(data, Message(kDataBytes));
}

et::LaunchReport Bench::launch(Kernel kernel, uint64_t number, uint32_t shire_mask) const {
    const std::array arguments = {data, number};
    return card->launch(code + 256 * static_cast<uint64_t>(kernel), std::as_bytes(std::span(arguments)), shire_mask);
}

std::future<et::LaunchReport> Bench::start(Kernel kernel, uint64_t number) const {
    return std::async(std::launch::async, [this, kernel, number] { return launch(kernel, number); });
}

uint64_t Bench::word(uint64_t line, uint64_t index) const {
    uint64_t value = 0;
    card->read(data + 64 * line + 8 * index, std::as_writable_bytes(std::span(&value, 1)));
    return value;
}

bool abort_until_ended(et::Card& card, const std::future<et::LaunchReport>& launch) {
    bool usable = card.abort();
    while (launch.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) {
        usable = card.abort();
    }
    return usable;
}

std::shared_ptr<et::Card> open_simulated(uint32_t shires) {
    Settings settings;
    settings.et_shires = shires;
    return et::open_card({"ET", 0, {}, "sim"}, settings);
}

TamperedPort::TamperedPort()
    : inner_(et::open_simulator_port(std::make_shared<sim::et::Simulator>(sim::et::Options{1}))) {}

int TamperedPort::control(uint32_t request, void* argument) {
    if (const std::optional<int> result = intercept ? intercept(request, argument) : std::nullopt) {
        return *result;
    }
    const int result = inner_->control(request, argument);
    if (request != et::protocol::kPop || result <= 0 || !edit) {
        return result;
    }
    auto* bytes = static_cast<std::byte*>(static_cast<et::protocol::Pop*>(argument)->message);
    Message reply(bytes, bytes + result);
    edit(reply);
    std::ranges::copy(reply, bytes);
    return reply.empty() ? -EAGAIN : static_cast<int>(reply.size());
}

std::string error_of(const std::function<void()>& action) {
    try {
        action();
    } catch (const Error& error) {
        return error.what();
    }
    return "(nothing was thrown)";
}

Message noise(size_t size, uint64_t seed) {
    Message bytes(size);
    for (std::byte *byte = bytes.data(), *end = byte + size; byte != end; ++byte) {
        seed = seed * 6364136223846793005 + 1442695040888963407;
        *byte = static_cast<std::byte>(seed >> 56);
    }
    return bytes;
}

}  // namespace npu::test
