// Opens a card a layer at a time: the driver, the firmware, and our image.
#include "targets/et/selftest.h"

#include <bit>

#include "runtime/error.h"
#include "targets/et/card/exchange.h"
#include "targets/et/target.h"

namespace npu::et {

std::vector<selftest::Stage> opening_stages(const Machine& machine) {
    using selftest::Subject;
    struct Layers {
        std::unique_ptr<Port> port;
        std::shared_ptr<Card> card;
    };
    const auto layers = std::make_shared<Layers>();
    const auto driver = [layers, machine](Subject& subject) {
        layers->port = open_port(subject.name, subject.settings, machine);
        return subject.name.transport.empty() ? "the card's ops device is open" : "the simulator has started";
    };
    const auto firmware = [layers](Subject& subject) {
        layers->card = std::make_shared<Card>(subject.name.text(), std::move(layers->port));
        const CardInfo info = layers->card->info();
        return fmt::format("its queues answer; shires: {}, {} MHz, {} MiB", std::popcount(info.shire_mask),
                           info.megahertz, info.total_memory >> 20);
    };
    const auto image = [layers](Subject& subject) {
        subject.adopt(std::make_unique<CardTarget>(subject.name.text(), std::move(layers->card)));
        return fmt::format("{} bytes are on the card", device_image().size());
    };
    return {
        {"driver", "open the kernel driver's device",
         "check that et_soc1 is loaded, and that you may read and write /dev/et*_ops; see docs/et.md", driver},
        {"firmware", "ask the firmware for its state and its version", std::string(kResetAdvice), firmware},
        {"image", "load our kernels", "look for DMA errors in dmesg, and use the firmware's default settings", image}};
}

}  // namespace npu::et
