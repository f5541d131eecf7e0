// Keeps the commands that were registered, and the values that a user gave to one.
#include "runtime/subcommand.h"

#include <algorithm>

#include "runtime/text.h"

namespace npu {
namespace {

constinit const SubcommandRegistration* newest_subcommand = nullptr;

}  // namespace

void Arguments::add(const std::string& name, std::string value) {
    values_[name].push_back(std::move(value));
}

bool Arguments::has(std::string_view name) const {
    return values_.contains(name);
}

std::vector<std::string> Arguments::all(std::string_view name) const {
    const auto found = values_.find(name);
    return found == values_.end() ? std::vector<std::string>() : found->second;
}

std::string Arguments::text(std::string_view name, std::string_view fallback) const {
    return has(name) ? all(name).back() : std::string(fallback);
}

uint32_t Arguments::number(std::string_view name, uint32_t fallback, uint32_t least, uint32_t most) const {
    if (!has(name)) {
        return fallback;
    }
    const std::optional<uint32_t> value = parse_number(text(name));
    if (!value || *value < least || *value > most) {
        throw UsageError("{} is {}; give a whole number from {} to {}", name, npu::quoted(text(name)), least, most);
    }
    return *value;
}

size_t take_remaining(const Subcommand& command, const std::vector<std::string>& words, Arguments& arguments) {
    const auto remaining = std::ranges::find(command.parameters, Parameter::Kind::Remaining, &Parameter::kind);
    if (remaining == command.parameters.end()) {
        return words.size();
    }
    size_t own = 0;
    while (own < words.size() && words[own].starts_with('-') && words[own] != "--") {
        const auto option = std::ranges::find(command.parameters, words[own], &Parameter::name);
        own += option != command.parameters.end() && option->kind != Parameter::Kind::Flag ? 2 : 1;
    }
    for (size_t index = own; index < words.size(); ++index) {
        if (index != own || words[index] != "--") {
            arguments.add(remaining->name, words[index]);
        }
    }
    return std::min(own, words.size());
}

SubcommandRegistration::SubcommandRegistration(Subcommand (*describe)()) noexcept
    : describe(describe), next(newest_subcommand) {
    newest_subcommand = this;
}

std::vector<Subcommand> registered_subcommands() {
    std::vector<Subcommand> all;
    for (const SubcommandRegistration* entry = newest_subcommand; entry != nullptr; entry = entry->next) {
        all.push_back(entry->describe());
    }
    std::ranges::sort(all, {}, &Subcommand::name);
    return all;
}

}  // namespace npu
