// Checks a model against a device, gives its streams their memory, and runs them.
#include "frontends/tflite/runner.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "frontends/tflite/advice.h"
#include "runtime/stats_file.h"

namespace npu::tflite {
namespace {

Destination destination_of(const ethosu::Client& client) {
    return {.chip = client.chip(), .sram_bytes = client.sram_bytes()};
}

void check_chip(const Part& part, const ethosu::Client& client, const std::string& path) {
    const std::optional<ethosu::Chip> needed = chip_that_runs(part.chip);
    if (!needed || needed->product() != client.chip().product() || needed->macs() != client.chip().macs()) {
        ask_to_recompile(fmt::format("the model was compiled for an ethos-{}, and {} is an ethos-{}",
                                     chip_name(part.chip), client.name(), chip_name(client.chip())),
                         path, destination_of(client));
    }
}

/// What the stream reaches decides: outside Dedicated_Sram a model has a fast scratch, and never uses it.
void check_memory(const Part& part, const ethosu::Footprint& footprint, const ethosu::Client& client,
                  const std::string& path) {
    if (const auto misfit = find_misfit(part, footprint)) {
        fail_as_corrupt("{}", *misfit);
    }
    const uint64_t sram_bytes = footprint[ethosu::kSramRegion].bytes;
    if (sram_bytes > client.sram_bytes()) {
        ask_to_recompile(fmt::format("the model needs {} bytes of SRAM, and {} has {}", sram_bytes, client.name(),
                                     client.sram_bytes()),
                         path, destination_of(client));
    }
}

Bytes copy_of(const Placement& placement, const TensorMemory& memory) {
    const Bytes bytes = memory(placement.tensor);
    if (!bytes.empty() && bytes.size() != placement.bytes) {
        throw Error("tensor {} has {} bytes, and the model was compiled for {}. A compiled model can't be resized",
                    placement.tensor, bytes.size(), placement.bytes);
    }
    return bytes;
}

}  // namespace

Accelerator::Accelerator(std::string_view device) {
    const Settings settings = settings_from_environment();
    if (!settings.stats_file.empty()) {
        check_stats_file(settings.stats_file);
        stats_file_ = std::filesystem::absolute(settings.stats_file);
    }
    client_ = ethosu::open_client(device, settings);
}

void Accelerator::write_stats() const {
    const std::optional<DeviceName> name = parse_device_name(client_->name());
    if (name && !stats_file_.empty()) {
        const std::string runs_on = name->transport.empty() ? "chip" : name->transport;
        write_stats_entries(stats_file_, {{.name = name->text(), .runs_on = runs_on, .stats = &stats_}});
    }
}

Runner::Runner(std::shared_ptr<Accelerator> accelerator, const Model& model, const std::string& path)
    : accelerator_(std::move(accelerator)), parts_(unpack_parts(model)) {
    ethosu::Client& client = accelerator_->client();
    if (!is_compiled(model)) {
        ask_to_compile(path, destination_of(client));
    }
    for (const Part& part : parts_) {
        check_chip(part, client, path);
        jobs_.push_back({.stream = std::make_unique<ethosu::Stream>(client, part.stream)});
        check_memory(part, jobs_.back().stream->footprint(), client, path);
    }
    give_memory();
}

/// The fast scratch gets no buffer, and so gets the SRAM.
void Runner::give_memory() {
    uint64_t arena_bytes = 0;
    for (const Part& part : parts_) {
        arena_bytes = std::max(arena_bytes, part.region_bytes[kArenaRegion]);
    }
    const ethosu::SharedBuffer* arena = allocate(arena_bytes);
    std::map<std::pair<const std::byte*, size_t>, const ethosu::SharedBuffer*> copies;  // parts share constants
    for (size_t index = 0; index < parts_.size(); ++index) {
        const ConstBytes constants = parts_[index].constants;
        const ethosu::SharedBuffer*& copy = copies[{constants.data(), constants.size()}];
        if (copy == nullptr) {
            copy = allocate(constants.size());
            std::ranges::copy(constants, copy->bytes().begin());
        }
        jobs_[index].regions[kConstantsRegion] = copy;
        jobs_[index].regions[kArenaRegion] = arena;
    }
}

const ethosu::SharedBuffer* Runner::allocate(uint64_t bytes) {
    // A driver has no empty buffers.
    buffers_.push_back(std::make_unique<ethosu::SharedBuffer>(accelerator_->client(), std::max<uint64_t>(bytes, 1)));
    return buffers_.back().get();
}

void Runner::run(size_t index, const TensorMemory& memory) {
    if (index != 0 && index != next_part_) {
        throw Error("part {} of the model was asked to run before part {}. Use no other delegate", index, index - 1);
    }
    next_part_ = 0;
    const Job& job = jobs_.at(index);
    const Bytes arena = job.regions[kArenaRegion]->bytes();
    Stats& stats = accelerator_->stats();
    for (const Placement& input : parts_[index].inputs) {
        const Bytes source = copy_of(input, memory);
        std::ranges::copy(source, arena.subspan(input.offset).begin());
        stats.bytes_in += source.size();
    }
    accelerator_->client().run(*job.stream, job.regions);
    ++stats.submissions;
    ++stats.ops[kVelaOperator];
    for (const Placement& output : parts_[index].outputs) {
        const Bytes destination = copy_of(output, memory);
        std::ranges::copy(arena.subspan(output.offset, destination.size()), destination.begin());
        stats.bytes_out += destination.size();
    }
    next_part_ = index + 1;
}

}  // namespace npu::tflite
