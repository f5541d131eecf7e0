// Asks for the list of domains, else for each by name, else takes the old numbering.
#include "targets/hexagon/transport/domains.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "runtime/error.h"

namespace npu::hexagon {
namespace {

constexpr uint32_t kMostNpus = 16;
/// Of the first two NPUs, from remote.h. The SDK has no fixed id for a third.
constexpr std::array<int, 2> kOldIds = {3, 4};

std::string old_name(uint32_t index) {
    return index == 0 ? "cdsp" : fmt::format("cdsp{}", index);
}

std::optional<int> resolve(const Library& library, const std::string& name) {
    fastrpc::FindDomain request = {name.c_str(), static_cast<uint32_t>(name.size())};
    return library.ask(request) == 0 ? std::optional(static_cast<int>(request.domain)) : std::nullopt;
}

uint32_t architecture_of(const Library& library, int id) {
    const uint32_t digits = library.capability(id, fastrpc::Attribute::Architecture).value_or(0);
    return (digits >> 4 & 0xf) * 10 + (digits & 0xf);
}

/// The old ids resolve whether or not the board has those NPUs. Where the runtime can't say, opening will.
bool may_exist(const Library& library, int id) {
    if (std::ranges::count(kOldIds, id) == 0 || architecture_of(library, id) != 0) {
        return true;
    }
    const std::optional<uint32_t> is_present = library.capability(id, fastrpc::Attribute::IsPresent);
    return is_present ? *is_present != 0 : architecture_of(library, kOldIds.front()) == 0;
}

std::vector<Domain> from_list(const Library& library) {
    fastrpc::ListDomains request;
    if (library.system_request == nullptr || library.system_request(&request) != 0 || request.count <= 0) {
        return {};
    }
    std::vector<fastrpc::ListedDomain> listed(static_cast<size_t>(request.count));
    request = {.domains = listed.data(), .capacity = request.count};
    if (library.system_request(&request) != 0) {
        return {};
    }
    std::erase_if(listed, [](const fastrpc::ListedDomain& entry) { return entry.type != fastrpc::kNpuType; });
    std::ranges::sort(listed, {}, [](const auto& entry) { return std::pair(entry.instance, entry.logical_id); });
    std::vector<Domain> domains;
    for (uint32_t index = 0; index < listed.size(); ++index) {
        const fastrpc::ListedDomain& entry = listed[index];
        const std::string name(entry.name, strnlen(entry.name, sizeof(entry.name)));
        if (entry.is_up != 0 && !name.empty()) {
            domains.push_back({index, name, resolve(library, name).value_or(entry.logical_id)});
        }
    }
    return domains;
}

/// Some runtimes match only the start of a name, and so take "cdsp2" for "cdsp": an id counts once.
std::vector<Domain> by_name(const Library& library, const std::string& prefix) {
    std::vector<Domain> domains;
    for (uint32_t index = 0; index < kMostNpus; ++index) {
        const std::vector<std::string> names = prefix.empty()
                                                   ? std::vector{old_name(index), fmt::format("nsp{}", 1000 + index)}
                                                   : std::vector{fmt::format("{}{}", prefix, index)};
        const size_t before = domains.size();
        for (const std::string& name : names) {
            const std::optional<int> id = resolve(library, name);
            if (id && std::ranges::count(domains, *id, &Domain::id) == 0 && may_exist(library, *id)) {
                domains.push_back({index, name, *id});
                break;
            }
        }
        if (domains.size() == before && index != 0) {
            break;  // "cdsp0" is no name, though "cdsp1" is
        }
    }
    return domains;
}

std::vector<Domain> by_old_number(const Library& library, const std::string& prefix) {
    std::vector<Domain> domains;
    for (uint32_t index = 0; index < kOldIds.size(); ++index) {
        if (may_exist(library, kOldIds[index])) {
            domains.push_back(
                {index, prefix.empty() ? old_name(index) : fmt::format("{}{}", prefix, index), kOldIds[index]});
        }
    }
    return domains;
}

}  // namespace

std::vector<Domain> find_domains(const Library& library, const std::string& prefix) {
    std::vector<Domain> domains = prefix.empty() ? from_list(library) : std::vector<Domain>();
    if (domains.empty()) {
        domains = by_name(library, prefix);
    }
    if (domains.empty() && by_name(library, "").empty()) {
        domains = by_old_number(library, prefix);
    }
    for (Domain& domain : domains) {
        domain.architecture = architecture_of(library, domain.id);
    }
    return domains;
}

}  // namespace npu::hexagon
