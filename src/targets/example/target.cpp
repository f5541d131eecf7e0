// The host's side of the chip: its memory, its programs, its Target, and the driver that gives it names.
#include <algorithm>

#include "runtime/error.h"
#include "runtime/selftest/stage.h"
#include "targets/example/card.h"

namespace npu::example {
namespace {

struct CardMemory final : Memory {
    CardMemory(std::shared_ptr<Card> card, uint64_t address, uint64_t size)
        : Memory(size), card(std::move(card)), address(address) {}
    ~CardMemory() override { card->allocator.release(address); }
    void write(uint64_t offset, ConstBytes data) override { card->write(address + offset, data); }
    void read(uint64_t offset, Bytes data) const override { card->read(address + offset, data); }

    std::shared_ptr<Card> card;
    uint64_t address;
};

/// A program stays in the chip's memory, so a run sends only its place.
struct CardProgram final : Executable {
    std::vector<std::unique_ptr<Memory>> tables;
    Image image = {};
};

class CardTarget final : public Target {
public:
    explicit CardTarget(const DeviceName& name) : name_(name.text()) {}

    [[nodiscard]] Description describe() const override {
        return {name_, "sim", "An imaginary chip", Card::kDramBytes, card_->allocator.available()};
    }
    /// The portable kernels have every op, but can't write a product over its own input.
    [[nodiscard]] bool supports(const Command& command, std::span<const View> /*views*/) const override {
        return (command.flags & command_flag::kOverwritesInput) == 0;
    }
    std::unique_ptr<Memory> allocate(uint64_t size) override {
        if (const std::optional<uint64_t> address = card_->allocator.allocate(size)) {
            return std::make_unique<CardMemory>(card_, *address, size);
        }
        throw Error("{} has no room for {} bytes; {} are free", name_, size, card_->allocator.available());
    }
    std::unique_ptr<Executable> prepare(BoundProgram bound) override {
        std::vector<uint8_t*> buffers(bound.memories.size());
        std::ranges::transform(bound.memories, buffers.begin(), [&](const Memory* memory) { return on_chip(*memory); });
        auto program = std::make_unique<CardProgram>();
        program->image = {upload(bound.commands, *program), static_cast<uint32_t>(bound.commands.size()),
                          upload(bound.views, *program), upload(buffers, *program)};
        return program;
    }
    Outcome run(Executable& program, const RunOptions& /*options*/) override {
        return card_->launch(dynamic_cast<CardProgram&>(program).image);
    }
    [[nodiscard]] uint64_t progress() const override { return card_->beats(); }
    AfterReset reset() override {
        card_->stop();
        return AfterReset::MemoryKept;
    }

private:
    [[nodiscard]] uint8_t* on_chip(const Memory& memory) const {
        return card_->on_chip(dynamic_cast<const CardMemory&>(memory).address);
    }
    template <class T>
    const T* upload(const std::vector<T>& table, CardProgram& owner) {
        const ConstBytes bytes = std::as_bytes(std::span(table));
        owner.tables.emplace_back(allocate(bytes.size()))->write(0, bytes);
        return reinterpret_cast<const T*>(on_chip(*owner.tables.back()));
    }

    std::string name_;
    std::shared_ptr<Card> card_ = std::make_shared<Card>();
};

bool knows(const DeviceName& name) {
    return name.index < 4 && !name.unit && name.transport == "sim";
}

std::unique_ptr<Target> open(const DeviceName& name, const std::vector<DeviceName>& /*family*/,
                             const Settings& /*settings*/) {
    return std::make_unique<CardTarget>(name);
}

std::vector<selftest::Stage> stages() {
    const auto card = [](selftest::Subject& subject) {
        subject.adopt(std::make_unique<CardTarget>(subject.name));
        return subject.device->summary();
    };
    const auto cores = [](selftest::Subject& subject) {
        Target& target = subject.device->target();
        const Outcome outcome = target.run(*target.prepare({}), {});
        return outcome.kind == Outcome::Kind::Done ? "they start and end" : throw Error("the cores did not end well");
    };
    return {{"card", "map the chip's memory", "raise ulimit -v", card},
            {"cores", "run an empty program", "raise ulimit -u", cores}};
}

const DriverRegistration registration({
    .family = "EXAMPLE",
    .valid_names = "EXAMPLE0@sim to EXAMPLE3@sim",
    .is_last_resort = false,
    .discover = [](const Settings&) { return std::vector<DeviceName>{}; },  // a simulator is never picked unasked
    .knows = knows,
    .open = open,
    .stages = stages,
});

}  // namespace
}  // namespace npu::example
