// Looks up, patches and evicts programs.
#include "runtime/compiler/cache.h"

#include <algorithm>

namespace npu {
namespace {

constexpr size_t kCapacity = 16;

bool is_same_command(const Command& a, const Command& b) {
    return a.op == b.op && a.flags == b.flags && a.destination == b.destination &&
           std::ranges::equal(a.source, b.source) && std::ranges::equal(a.parameters.words, b.parameters.words);
}

bool is_same_step(const Step& a, const Step& b) {
    return a.name == b.name && a.sole_reader == b.sole_reader && a.is_output == b.is_output &&
           (a.host_call == nullptr) == (b.host_call == nullptr) && is_same_command(a.command, b.command);
}

/// A host call holds its own shapes and parameters, so two that look alike here may differ.
bool is_exactly(const Program& program, const Draft& draft) {
    return program.views == draft.views &&
           std::ranges::equal(program.buffers, draft.buffers, {}, &std::weak_ptr<Buffer>::lock) &&
           std::ranges::none_of(draft.steps, [](const Step& step) { return step.host_call != nullptr; });
}

}  // namespace

ProgramCache::Result ProgramCache::get(const Draft& draft) {
    const auto entry = std::ranges::find_if(
        entries_, [&](const Entry& each) { return std::ranges::equal(each.steps, draft.steps, is_same_step); });
    if (entry == entries_.end()) {
        entries_.push_front({draft.steps, draft.names, build_program(device_, draft)});
        entries_.resize(std::min(entries_.size(), kCapacity));
        return {entries_.front().program, false};
    }
    entries_.splice(entries_.begin(), entries_, entry);
    // Two layers' graphs may differ in nothing but the names that a trace gives.
    const bool is_replay = is_exactly(*entry->program, draft) && entry->names == draft.names;
    if (!is_replay) {
        entry->program = patch_program(*entry->program, draft);
        entry->names = draft.names;
    }
    return {entry->program, is_replay};
}

}  // namespace npu
